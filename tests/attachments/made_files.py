"""Files and conversations to test with."""

import io
import zipfile

import docx
import openpyxl
import pypdf
from PIL import Image

from chat import search
from chat.models import Conversation, Message


def saved(save, *args, **options):
    output = io.BytesIO()
    save(output, *args, **options)
    return output.getvalue()


def picture(size=(40, 30), file_format="PNG", mode="RGB", colour="teal", **options):
    return saved(Image.new(mode, size, colour).save, file_format, **options)


def phone_photo(size=(4032, 3024), file_format="JPEG"):
    """Taken upright and stored on its side, with a place. Red is its top, blue its bottom."""
    image = Image.new("RGB", size, "blue")
    image.paste("red", (0, 0, size[0] // 2, size[1]))
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "Phonemaker"
    exif.get_ifd(0x8825)[2] = (52.0, 31.0, 12.0)
    return saved(image.save, file_format, exif=exif.tobytes())


def pdf(pages=1, **encryption):
    writer = pypdf.PdfWriter()
    for _ in range(pages):
        writer.add_blank_page(595, 842)
    if encryption:
        writer.encrypt(**encryption)
    return saved(writer.write)


def word(*paragraphs):
    document = docx.Document()
    for text in paragraphs:
        document.add_paragraph(text)
    return saved(document.save)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def archive(parts):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        for name, content in parts.items():
            file.writestr(name, content)
    return output.getvalue()


def unpacked(content):
    with zipfile.ZipFile(io.BytesIO(content)) as file:
        return {name: file.read(name) for name in file.namelist()}


def edited(content, part, old, new):
    parts = unpacked(content)
    assert old.encode() in parts[part]
    return archive(parts | {part: parts[part].replace(old.encode(), new.encode())})


def conversation(owner, *texts, title="A chat", files=(), **fields):
    """An indexed conversation. Each text is a message, as a string or as its blocks."""
    made = Conversation.objects.create(owner=owner, title=title, **fields)
    messages = []
    for position, text in enumerate(texts):
        blocks = [{"type": "text", "text": text}] if isinstance(text, str) else text
        made.leaf = made.messages.create(
            parent=made.leaf,
            position=position,
            role=Message.Role.ASSISTANT if position % 2 else Message.Role.USER,
            blocks=[*(file.as_block() for file in files if not position), *blocks],
        )
        messages.append(made.leaf)
    made.save()
    if files:
        messages[0].files.add(*files)
    search.index_messages(owner.pk, messages)
    search.index_title(made)
    search.catch_up()
    return made
