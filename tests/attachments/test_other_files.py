"""Files that only the sandbox can open."""

import pytest
from django.test import Client
from django.urls import reverse

from chat import attachments, connections
from chat.actions import projects
from chat.connections.learning import learn
from chat.imports.importing import import_files
from chat.models import Project, SiteSettings
from tests.attachments import made_files

DATABASE = b"SQLite format 3\0" + bytes(500)
SANDBOX = ["code_execution"]


@pytest.fixture
def file(tab, disk):
    return attachments.store(tab.user.pk, 'sales: "Q1"?.db', DATABASE)


def sent(simulator):
    request = [r for r in simulator.requests if r.path == "/v1/messages" and not r.side][-1]
    assert request.status == 200
    return request.body["messages"]


def uploads_in(messages):
    return [b for m in messages for b in m["content"] if b["type"] == "container_upload"]


def test_any_file_goes_to_the_sandbox_under_a_name_that_the_api_takes(tab, simulator, file):
    reply = tab.say("Plot it", tools=SANDBOX, files=[file.pk]).last
    assert "only in the sandbox" in sent(simulator)[0]["content"][0]["text"]
    assert len(uploads_in(sent(simulator))) == 1
    assert "sales_ _Q1__.db" in str(reply.blocks)


def test_the_conversation_goes_on_when_code_execution_is_switched_off_and_on(tab, simulator, file):
    tab.say("Look", tools=SANDBOX, files=[file.pk])
    for tools in ([], SANDBOX):
        tab.ask("choose", conversation=tab.id, tools=tools)
        assert not tab.say("And now?").last.failure
        assert len(uploads_in(sent(simulator))) == len(tools)


def test_without_code_execution_the_reply_says_that_claude_could_not_open_it(tab, file):
    first = tab.say("Look", files=[file.pk]).last
    assert (first.failure, first.notices) == (None, [{"kind": "needs_sandbox", "name": file.name}])
    assert tab.say("Something else").last.notices == []


def test_a_site_without_code_execution_refuses_it_at_upload(upload):
    SiteSettings.objects.update_or_create(pk=1, defaults={"code_execution": False})
    assert "code execution is switched off" in upload("a.db", DATABASE).json()["error"]


def test_the_conversation_goes_on_when_the_sandbox_is_withdrawn(tab, simulator, file):
    tab.say("Look", tools=SANDBOX, files=[file.pk])
    SiteSettings.objects.update_or_create(pk=1, defaults={"code_execution": False})
    assert not tab.say("And now?").last.failure
    assert uploads_in(sent(simulator)) == []


def test_the_conversation_goes_on_with_a_model_that_lacks_the_sandbox(tab, simulator, file):
    model = tab.say("Look", tools=SANDBOX, files=[file.pk]).last.model
    learn(connections.current(), model, "code_execution")
    assert not tab.say("And now?").last.failure
    assert uploads_in(sent(simulator)) == []


def test_it_survives_an_export_and_an_import_and_so_does_a_zip(tab, file, stranger, tmp_path):
    folder = attachments.store(tab.user.pk, "app.zip", made_files.archive({"a.py": "A = 1"}))
    tab.say("Look", files=[file.pk, folder.pk])
    client = Client()
    client.force_login(tab.user)
    response = client.get(reverse("export_all"))
    (tmp_path / "export.zip").write_bytes(response.getvalue())
    import_files(stranger.pk, [tmp_path / "export.zip"])
    assert {each.sha256 for each in stranger.attachments.all()} == {file.sha256, folder.sha256}


def test_a_projects_file_goes_to_the_sandbox_too(tab, simulator, file):
    project = Project.objects.create(owner=tab.user, name="Shop")
    projects.add_file(tab.user.pk, project.pk, file.pk)
    tab.say("Look", tools=SANDBOX, project=project.pk)
    assert len(uploads_in(sent(simulator))) == 1


def test_a_reply_says_when_its_files_found_no_room(tab, disk):
    SiteSettings.objects.update_or_create(pk=1, defaults={"storage_quota": 0})
    reply = tab.say("Plot something", tools=SANDBOX).last
    assert (reply.notices, disk()) == ([{"kind": "no_room", "count": 2}], [])
