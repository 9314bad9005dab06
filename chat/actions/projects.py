"""Changes to projects. Their conversations pick them up with the next prompt."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction

from chat import access, attachments, events, search
from chat.models import Project
from chat.refusal import Refusal

FILE_LIMIT = 100
# A reply that is just starting may have read the project's files, and not yet referred to them.
RELEASE_DELAY = timedelta(minutes=1)


@transaction.atomic
def create(user_id: int, name: str) -> Project:
    events.list_changed(user_id)
    return Project.objects.create(owner_id=user_id, name=name)


@transaction.atomic
def change(user_id: int, project_id: UUID, name: str, instructions: str) -> None:
    project = access.project(user_id, project_id)
    project.name, project.instructions = name, instructions
    project.save(update_fields=["name", "instructions"])
    events.list_changed(user_id)


@transaction.atomic
def delete(user_id: int, project_id: UUID) -> None:
    """Its conversations stay, and so do the files that they were sent."""
    project = access.project(user_id, project_id)
    attachments.release(project.files.all(), after=RELEASE_DELAY)
    project.delete()
    events.list_changed(user_id)


@transaction.atomic
def add_file(user_id: int, project_id: UUID, attachment_id: UUID) -> None:
    project = access.project(user_id, project_id)
    file = access.attachment(user_id, attachment_id)
    if project.files.filter(name=file.name, sha256=file.sha256).exists():
        return
    if project.files.count() >= FILE_LIMIT:
        raise Refusal(f"A project holds up to {FILE_LIMIT} files. Remove one first.")
    project.files.add(file)
    search.index_files(project.files.filter(pk=file.pk))


@transaction.atomic
def remove_file(user_id: int, project_id: UUID, attachment_id: UUID) -> None:
    project = access.project(user_id, project_id)
    attachments.release(project.files.filter(pk=attachment_id), after=RELEASE_DELAY)
    project.files.remove(*project.files.filter(pk=attachment_id))
