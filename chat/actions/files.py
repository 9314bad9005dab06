"""Taking a file in. It belongs to no conversation until a prompt or a project refers to it."""

from django.core.files.uploadedfile import UploadedFile

from chat import attachments
from chat.models import Attachment
from chat.refusal import Refusal


def upload(user_id: int, files: list[UploadedFile]) -> Attachment:
    if len(files) != 1:
        raise Refusal("Send one file at a time, in the field “file”.")
    attachments.check_size(files[0].size or 0)
    return attachments.store(user_id, files[0].name or "", files[0].read())
