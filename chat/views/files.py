from pathlib import PurePath
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.utils.cache import get_conditional_response
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST, require_safe

from chat import access, attachments
from chat.actions import files
from chat.models import Attachment
from chat.refusal import Refusal
from chat.views.requests import user_id

# The only types that a browser is ever told. Everything else is bytes to save.
SHOWN_IN_PLACE = {
    "image/jpeg": (".jpg", ".jpeg"),
    "image/png": (".png",),
    "image/gif": (".gif",),
    "image/webp": (".webp",),
}
INERT = {
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    # The browser asks each time, so its copy is of no use after signing out or deleting.
    "Cache-Control": "private, no-cache",
}


@require_POST
def upload(request: HttpRequest) -> HttpResponse:
    try:
        file = files.upload(user_id(request), request.FILES.getlist("file"))
    except Refusal as refusal:
        return JsonResponse({"error": str(refusal)}, status=400)
    fields = {name: getattr(file, name) for name in ("id", "name", "kind", "size", "pages", "note")}
    return JsonResponse(fields | {"url": file.get_absolute_url()}, status=201)


@require_safe
def download(request: HttpRequest, attachment_id: UUID) -> HttpResponse:
    file = access.attachment(user_id(request), attachment_id)
    if not attachments.exists(file.owner_id, file.sha256):
        raise Http404
    etag = f'"{file.sha256}"'
    response = get_conditional_response(request, etag) or _content(file, "preview" in request.GET)
    for name, value in (INERT | {"ETag": etag}).items():
        response[name] = value
    return response


def _content(file: Attachment, wants_preview: bool) -> HttpResponse:
    is_image = file.kind == Attachment.Kind.IMAGE and file.media_type in SHOWN_IN_PLACE
    if (
        is_image
        and wants_preview
        and (small := attachments.read_preview(file.owner_id, file.sha256))
    ):
        return HttpResponse(small, content_type="image/webp")
    try:
        content = attachments.read(file.owner_id, file.original_sha256 or file.sha256)
    except FileNotFoundError:
        raise Http404 from None
    name = file.name
    if is_image and not name.lower().endswith(SHOWN_IN_PLACE[file.media_type]):
        name = PurePath(name).stem + SHOWN_IN_PLACE[file.media_type][0]  # It was converted.
    return HttpResponse(
        content,
        content_type=file.media_type if is_image else "application/octet-stream",
        headers={"Content-Disposition": content_disposition_header(not is_image, name)},
    )


urlpatterns = [
    path("files/", upload, name="upload"),
    path("files/<uuid:attachment_id>/", download, name="file"),
]
