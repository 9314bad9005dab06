from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods, require_POST

from chat import access
from chat.actions import projects
from chat.actions.conversations import LONGEST_INSTRUCTIONS
from chat.claude.estimates import block_tokens
from chat.models import Project
from chat.refusal import Refusal
from chat.views.requests import user_id

CONVERSATIONS_PER_PAGE = 50


class NewProjectForm(forms.Form):
    name = forms.CharField(
        label="New project",
        max_length=200,
        widget=forms.TextInput({"placeholder": "Name of a new project", "autocomplete": "off"}),
    )


class ProjectForm(forms.Form):
    name = forms.CharField(max_length=200, label_suffix="")
    instructions = forms.CharField(
        required=False,
        max_length=LONGEST_INSTRUCTIONS,
        label_suffix="",
        widget=forms.Textarea({"rows": 6, "dir": "auto"}),
        help_text="Claude follows these in every conversation of the project. Older conversations "
        "get a change with their next prompt.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # The browser would cut a longer paste short without a word.
        del self.fields["instructions"].widget.attrs["maxlength"]

    def clean_instructions(self) -> str:
        return str(self.cleaned_data["instructions"]).replace("\r\n", "\n")


@require_http_methods(["GET", "HEAD", "POST"])
def project_list(request: HttpRequest) -> HttpResponse:
    form = NewProjectForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        return redirect(projects.create(user_id(request), form.cleaned_data["name"]))
    listed = Q(conversations__deleted_at=None, conversations__is_temporary=False)
    owned = access.projects(user_id(request)).annotate(chats=Count("conversations", filter=listed))
    return render(request, "projects/list.html", {"form": form, "projects": owned.order_by("name")})


@require_http_methods(["GET", "HEAD", "POST"])
def project_page(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project = access.project(user_id(request), project_id)
    form = ProjectForm(request.POST if request.method == "POST" else None, initial=vars(project))
    if form.is_valid():
        projects.change(project.owner_id, project.pk, **form.cleaned_data)
        messages.success(request, "Project saved.")
        return redirect(project)
    conversations = (
        access.conversations(project.owner_id)
        .filter(project=project, is_temporary=False)
        .order_by("-updated_at")
        .values("pk", "title", "updated_at", "is_archived")
    )
    page = Paginator(conversations, CONVERSATIONS_PER_PAGE).get_page(request.GET.get("page"))
    context = {"form": form, "project_conversations": page, **_files(project)}
    return render(request, "projects/project.html", context)


@require_POST
def change_project(request: HttpRequest, project_id: UUID) -> HttpResponse:
    """Saves only the fields that are posted. For script: a refusal comes as plain text."""
    project = access.project(user_id(request), project_id)
    form = ProjectForm(vars(project) | request.POST.dict())
    if not form.is_valid():
        reason = " ".join(f"{field.label}: {error}" for field in form for error in field.errors)
        return HttpResponse(reason, status=400, content_type="text/plain; charset=utf-8")
    projects.change(user_id(request), project.pk, **form.cleaned_data)
    return HttpResponse(status=204)


@require_POST
def delete_project(request: HttpRequest, project_id: UUID) -> HttpResponse:
    projects.delete(user_id(request), project_id)
    messages.success(request, "Project deleted. Its conversations are still in your list.")
    return redirect("projects")


@require_http_methods(["POST", "DELETE"])
def project_file(request: HttpRequest, project_id: UUID, attachment_id: UUID) -> HttpResponse:
    """Answers with the new list of files."""
    action = projects.add_file if request.method == "POST" else projects.remove_file
    try:
        action(user_id(request), project_id, attachment_id)
    except Refusal as refusal:
        return JsonResponse({"error": str(refusal)}, status=400)
    project = access.project(user_id(request), project_id)
    return render(request, "projects/files.html", _files(project))


def _files(project: Project) -> dict[str, object]:
    files = [file.as_block() for file in project.files.order_by("created_at")]
    return {"project": project, "files": files, "tokens": int(float(f"{block_tokens(files):.2g}"))}


urlpatterns = [
    path("projects/", project_list, name="projects"),
    path("projects/<uuid:project_id>/", project_page, name="project"),
    path("projects/<uuid:project_id>/change/", change_project, name="change_project"),
    path("projects/<uuid:project_id>/delete/", delete_project, name="delete_project"),
    path(
        "projects/<uuid:project_id>/files/<uuid:attachment_id>/", project_file, name="project_file"
    ),
]
