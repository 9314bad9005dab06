import pytest

from chat import attachments
from chat.actions import projects
from chat.models import Project, SavedPrompt
from tests.library.samples import conversation


@pytest.fixture
def project(owner):
    return projects.create(owner.pk, "Garden")


def test_a_project_is_made_renamed_and_given_instructions(signed_in):
    url = signed_in.post("/projects/", {"name": "Garden"}).url
    signed_in.post(url, {"name": "<Orchard>", "instructions": "Be brief.\r\nUse metres."})
    project = Project.objects.get()
    assert (project.name, project.instructions) == ("<Orchard>", "Be brief.\nUse metres.")
    assert "&lt;Orchard&gt;" in signed_in.get("/projects/").text
    assert f'href="/?project={project.pk}"' in signed_in.get(url).text


def test_a_refused_change_keeps_what_was_typed(signed_in, project):
    page = signed_in.post(project.get_absolute_url(), {"name": " ", "instructions": "Long work"})
    assert "required" in page.text
    assert "Long work" in page.text
    assert Project.objects.get().name == "Garden"


def test_it_lists_only_its_lasting_conversations(signed_in, owner, project):
    conversation(owner, title="Roses", project=project)
    conversation(owner, title="Weeds", project=project, is_temporary=True)
    conversation(owner, title="Weeds", project=project, deleted_at=project.created_at)
    conversation(owner, title="Weeds")
    page = signed_in.get(project.get_absolute_url())
    assert [each["title"] for each in page.context["project_conversations"]] == ["Roses"]
    assert "1 conversation<" in signed_in.get("/projects/").text


def test_deleting_a_project_keeps_its_conversations(signed_in, owner, project):
    chat = conversation(owner, "Hi", project=project)
    signed_in.post(f"{project.get_absolute_url()}delete/")
    chat.refresh_from_db()
    assert (chat.project, Project.objects.count()) == (None, 0)


def test_files_are_added_once_up_to_the_limit_and_removed(signed_in, upload, project, monkeypatch):
    monkeypatch.setattr(projects, "FILE_LIMIT", 1)
    first, again, other = (
        f"{project.get_absolute_url()}files/{upload(name, b'text').json()['id']}/"
        for name in ("a.txt", "a.txt", "b.txt")
    )
    assert "a.txt" in signed_in.post(first).text
    assert signed_in.post(again).status_code == 200
    assert "up to 1 files" in signed_in.post(other).json()["error"]
    assert "a.txt" not in signed_in.delete(first).text
    assert not project.files.exists()


def test_other_peoples_projects_files_and_prompts_are_missing(
    client, owner, stranger, project, disk
):
    file = attachments.store(owner.pk, "a.txt", b"private")
    prompt = SavedPrompt.objects.create(owner=owner, name="mine", text="private")
    url, theirs = project.get_absolute_url(), projects.create(stranger.pk, "Theirs")
    client.force_login(stranger)
    for path in (
        url,
        f"{url}delete/",
        f"{url}files/{file.pk}/",
        f"{theirs.get_absolute_url()}files/{file.pk}/",
        f"/prompts/{prompt.pk}/",
        f"/prompts/{prompt.pk}/delete/",
    ):
        assert client.post(path, {"name": "x", "text": "x"}).status_code == 404
    assert "Garden" not in client.get("/projects/").text
    assert client.get("/prompts/menu/").json() == {"prompts": []}


def test_a_prompt_is_saved_edited_and_deleted(signed_in):
    signed_in.post("/prompts/", {"name": "/review", "text": "Review:\r\n"})
    expected = [{"name": "review", "text": "Review:\n"}]
    assert signed_in.get("/prompts/menu/").json()["prompts"] == expected
    twin = signed_in.post("/prompts/", {"name": "review", "text": "Typed with care"}).text
    assert "already have a prompt" in twin
    assert "Typed with care" in twin

    url = f"/prompts/{SavedPrompt.objects.get().pk}/"
    signed_in.post(url, {"name": "review", "text": "Check:"})
    assert SavedPrompt.objects.get().text == "Check:"
    signed_in.post(f"{url}delete/")
    assert not SavedPrompt.objects.exists()
