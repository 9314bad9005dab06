"""Images, upright and small enough that no later request can be refused for them."""

import contextlib
import io
from collections.abc import Iterator

from PIL import Image, ImageCms, ImageFile, ImageOps

from chat.refusal import Refusal

from . import Converted

LONGEST_SIDE = 2000  # The API's limit once a request holds more than 20 images.
BYTE_LIMIT = 3_700_000  # As base64 this stays under 5 MB, the lowest limit of any provider.
PIXEL_LIMIT = 110_000_000
PREVIEW_SIDE = 480
LEGIBLE_SIDE = 600
FORMATS = ["JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF"]
PHOTO_FORMATS = ("JPEG", "MPO", "HEIF", "AVIF", "WEBP")

Image.MAX_IMAGE_PIXELS = None  # `_open` counts the pixels that will really be decoded.


def convert(content: bytes) -> Converted:
    source = _open(content)
    # A phone's photo may hold further frames too, but those are depth and brightness maps.
    has_frames = source.format not in ("MPO", "HEIF") and getattr(source, "is_animated", False)
    if has_frames and source.format == "TIFF":
        raise Refusal("This TIFF has several pages. Save it as a PDF, so that Claude gets all.")
    shortest_side = min(source.size)
    image = _plain(source, LONGEST_SIDE)
    encodings = _encodings(image, is_photo=source.format in PHOTO_FORMATS)
    media_type, encoded = next(each for each in encodings if len(each[1]) < BYTE_LIMIT)
    note = ""
    if has_frames:
        note = "Claude gets only the first frame."
    elif min(image.size) < min(shortest_side, LEGIBLE_SIDE):
        note = f"Shrunk to {image.width} × {image.height} pixels, so small print may be lost."
    return Converted("image", media_type, encoded, note=note, preview=_preview(image))


def describe(content: bytes) -> Converted:
    """The image as it is, with its type and a preview."""
    source = _open(content)
    media_type = "image/jpeg" if source.format == "MPO" else Image.MIME[str(source.format)]
    return Converted("image", media_type, content, preview=_preview(_plain(source, PREVIEW_SIDE)))


def _open(content: bytes) -> Image.Image:
    formats = FORMATS
    if content[4:8] == b"ftyp":
        import pi_heif

        pi_heif.register_heif_opener()
        formats = [*FORMATS, "HEIF"]
    # Like browsers, overlook a wrong checksum on a PNG's optional parts. Pixels are read later.
    ImageFile.LOAD_TRUNCATED_IMAGES = content.startswith(b"\x89PNG")
    try:
        image = Image.open(io.BytesIO(content), formats=formats)
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = False
    width, height = image.size
    # A JPEG can be decoded at a fraction of its size, which lets the largest phone photos in.
    scale = min(1, LONGEST_SIDE / max(image.size))
    if width * height <= 2 * PIXEL_LIMIT:
        image.draft(None, (max(1, int(width * scale)), max(1, int(height * scale))))
    if image.width * image.height > PIXEL_LIMIT:
        raise Refusal(
            f"This image is too large to open, at {width:,} × {height:,} pixels. Save it at "
            f"less than {PIXEL_LIMIT // 10**6} megapixels."
        )
    return image


def _plain(image: Image.Image, side: int) -> Image.Image:
    """Upright, in sRGB, no longer than `side`, and with nothing but its pixels."""
    ImageOps.exif_transpose(image, in_place=True)
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I;16"):  # Converting would clip these to white.
        image = image.convert("I").point(lambda value: value / 257).convert("L")
    mode = "RGBA" if image.has_transparency_data else "RGB"
    if image.mode not in (mode, "CMYK"):
        image = image.convert(mode)
    image.thumbnail((side, side), Image.Resampling.LANCZOS)
    if profile:
        with contextlib.suppress(ImageCms.PyCMSError):  # Viewers ignore a broken profile too.
            srgb = ImageCms.createProfile("sRGB")
            image = (
                ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode=mode)
                or image
            )
    if mode == "RGBA" and image.getchannel("A").getextrema() == (255, 255):
        mode = "RGB"
    image = image.convert(mode)
    image.info = {}
    return image


def _encodings(image: Image.Image, *, is_photo: bool) -> Iterator[tuple[str, bytes]]:
    """From the best to the smallest. Screenshots and drawings stay lossless if they fit."""
    if not is_photo:
        yield "image/png", _encode(image, "PNG")
    lossy = "WEBP" if image.mode == "RGBA" else "JPEG"
    for quality in (88, 75, 50, 20):
        encoded = _encode(image, lossy, quality=quality, alpha_quality=quality)
        yield f"image/{lossy.lower()}", encoded


def _preview(image: Image.Image) -> bytes:
    image.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
    return _encode(image, "WEBP", quality=75, method=2)


def _encode(image: Image.Image, file_format: str, **options: int) -> bytes:
    output = io.BytesIO()
    image.save(output, file_format, **options)
    return output.getvalue()
