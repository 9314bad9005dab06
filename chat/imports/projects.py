"""Stores imported projects and settings. What the person has set here wins over them."""

from django.db import transaction
from django.utils import timezone

from chat import search
from chat.actions.conversations import LONGEST_INSTRUCTIONS
from chat.attachments.storage import digest
from chat.attachments.uploads import clean_path
from chat.claude.blocks import storable
from chat.claude.tools import BUILT_IN
from chat.imports.files import FileKeeper
from chat.imports.identity import by_identity
from chat.imports.parsed import File, ParsedProject, ParsedSettings, fingerprint
from chat.imports.report import Report
from chat.json_fields import items, text
from chat.models import Attachment, Preferences, Project, SavedPrompt
from chat.projects import MOST_FILES, MOST_WHOLE_FILES
from chat.tools import artifacts


def add_project(parsed: ParsedProject, keeper: FileKeeper) -> Project:
    owner_id, report = keeper.owner_id, keeper.report
    key = parsed.key or fingerprint(parsed.name)
    project = by_identity(Project.objects.all(), owner_id, [key]).get(key)
    held = project.files.values_list("name", "sha256", "original_sha256") if project else ()
    marks = {mark for file in held for mark in file}
    new = [f for f in parsed.files if (digest(f.content) if f.content else f.name) not in marks]
    room = max(MOST_FILES - len(held), 0)
    for file in new[room:]:
        report.leave_out(f"Files past the {MOST_FILES:,} that a project holds", file.name)
    files = {kept: file for file in new[:room] if (kept := _keep(file, keeper))}
    instructions = kept_instructions(parsed.instructions, parsed.name, report)
    with transaction.atomic():
        if project is None:
            project = Project.objects.create(
                owner_id=owner_id,
                name=storable(parsed.name.strip()[:200]) or "Imported project",
                instructions=instructions,
                import_key=key,
                created_at=parsed.created_at or timezone.now(),
            )
            report.projects += 1
            if parsed.description:
                report.leave_out("Descriptions of projects, which have none here", parsed.name)
        elif instructions not in ("", project.instructions):
            report.leave_out("Instructions of projects that have others here", parsed.name)
        project.files.add(*files)
        pinned = [kept for kept, file in files.items() if file.is_pinned]
        room = max(MOST_WHOLE_FILES - project.pinned_files.count(), 0)
        project.pinned_files.add(*pinned[:room])
        for kept in pinned[room:]:
            report.leave_out(f"Pins past the {MOST_WHOLE_FILES} that a project holds", kept.name)
        search.index_files(project.files.all())
    return project


def _keep(file: File, keeper: FileKeeper) -> Attachment | None:
    """Stores a file. In a project, its name keeps the folders that it came in."""
    kept = keeper.keep(file, [])
    if kept and "/" in file.name:
        kept.name = clean_path(f"{file.name.rpartition('/')[0]}/{kept.name}")
        kept.save(update_fields=["name"])
    return kept


def add_settings(settings: ParsedSettings, owner_id: int, report: Report) -> None:
    for name, words in settings.prompts.items():
        if (name := storable(name[:60])) and words:
            prompt, created = SavedPrompt.objects.get_or_create(
                owner_id=owner_id, name=name, defaults={"text": storable(words)}
            )
            report.saved_prompts += created
            if prompt.text != storable(words):
                report.leave_out("Saved prompts whose names you use for others here", name)
    given, own = settings.preferences, Preferences.of(owner_id)
    instructions = kept_instructions(text(given.get("instructions")), "your own", report)
    if own.instructions and instructions not in ("", own.instructions):
        report.leave_out("Standing instructions, because you have others here")
    own.instructions = own.instructions or instructions
    own.tools = own.tools or built_in(items(given.get("tools")))
    if not own.theme and given.get("theme") in Preferences.Theme.values:
        own.theme = given["theme"]
    strips = given.get("strip_thinking_on_error")
    if own.strip_thinking_on_error is None and isinstance(strips, bool):
        own.strip_thinking_on_error = strips
    own.save()


def kept_instructions(instructions: str, name: str, report: Report) -> str:
    if len(instructions) > LONGEST_INSTRUCTIONS:
        report.leave_out(f"Instructions past their first {LONGEST_INSTRUCTIONS:,} characters", name)
    return storable(instructions[:LONGEST_INSTRUCTIONS])


def built_in(switches: list[str]) -> list[str]:
    """Keeps only built-in tools, since a file may not switch on this site's MCP servers."""
    return [str(key) for key in (*BUILT_IN, artifacts.KEY) if key in switches]
