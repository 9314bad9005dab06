"""Anthropic's Skills, which teach Claude to make documents in the sandbox.

The API writes them into the system prompt. So a conversation gets them only where it has no
thinking to lose, and keeps the same ones, in the same versions, from there on.
"""

import re

from chat import json_fields
from chat.claude.blocks import Block
from chat.claude.catalog import Feature

Skills = dict[str, str]  # The version of each, by its id.

LATEST = "latest"
DOCUMENT_SKILLS: Skills = dict.fromkeys(("pptx", "xlsx", "docx", "pdf"), LATEST)


def runs_code(tools: list[Block]) -> bool:
    return any(tool.get("name") == Feature.CODE_EXECUTION for tool in tools)


def container_with(skills: Skills, container_id: str) -> Block:
    listed = [
        {"type": "anthropic", "skill_id": name, "version": version}
        for name, version in sorted(skills.items())  # PostgreSQL keeps no order of keys.
    ]
    return ({"id": container_id} if container_id else {}) | {"skills": listed}


def pinned(skills: Skills, loaded: object) -> Skills:
    """Return the skills with the versions that a response's container says the latest were."""
    versions = {
        json_fields.text(skill.get("skill_id")): version
        for skill in json_fields.records(loaded)
        if re.fullmatch(r"[\w.-]{1,100}", version := json_fields.text(skill.get("version")))
    }
    return {
        name: versions.get(name, LATEST) if version == LATEST else version
        for name, version in skills.items()
    }
