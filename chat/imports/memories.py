"""Imported memories. They are written last, because their projects may come after them."""

from chat import access, memories
from chat.claude.blocks import storable
from chat.imports.identity import by_identity
from chat.imports.parsed import ParsedMemory
from chat.imports.report import Report
from chat.models import Memory, Preferences, Project
from chat.refusal import Refusal


def add_memories(found: list[ParsedMemory], owner_id: int, report: Report) -> None:
    keys = list({each.project_key for each in found if each.project_key})
    projects = by_identity(Project.objects.all(), owner_id, keys)
    held: set[tuple[object, str]] = set(access.memories(owner_id).values_list("project", "text"))
    for each in found:
        text, project = storable(each.text).strip(), projects.get(each.project_key)
        memory = Memory(owner_id=owner_id, project=project)
        if each.project_key and not project:
            report.leave_out("Memories of projects that are not here; import those first", text)
        elif text and (memory.project_id, text) not in held:
            try:
                memories.write(memory, text, storable(each.author[:40]) or "an import")
            except Refusal:
                report.leave_out("Memories that do not fit", text)
            else:
                held.add((memory.project_id, text))
                report.memories += 1
    if report.memories and not Preferences.of(owner_id).memory:
        report.warnings.append("Claude gets your memories once you switch on Memory in Settings.")
