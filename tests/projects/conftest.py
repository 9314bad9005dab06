import pytest

from chat import attachments, search
from chat.actions import projects
from chat.simulator import Script
from tests.tools.helpers import call, calling


@pytest.fixture
def project(owner):
    return projects.create(owner.pk, "Garden")


@pytest.fixture
def add(project):
    def add(name, content):
        content = content.encode() if isinstance(content, str) else content
        file = attachments.store(project.owner_id, name, content)
        projects.add_file(project.owner_id, project.pk, file.pk)
        search.catch_up()
        return file

    return add


@pytest.fixture
def grow(add, monkeypatch):
    """Adds a file that is too long to be sent whole."""
    monkeypatch.setattr("chat.projects.MOST_WHOLE_TOKENS", 1000)
    return lambda: add("almanac.txt", "Rain, and then more rain.\n\n" * 800)


@pytest.fixture
def use(app, simulator, project):
    """Has Claude make one call in the project, and returns the block that answered it."""

    def use(tab, tool, /, **arguments):
        simulator.script(calling(call(tool, **arguments)), Script(text="Done."))
        tab.say("Look it up", project=project.pk)
        assert tab.answer == "Done."
        return next(block for block in tab.last.blocks if block["type"] == "tool_result")

    return use
