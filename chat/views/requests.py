from django.http import HttpRequest, HttpResponse


def user_id(request: HttpRequest) -> int:
    """Return the signed-in person's id, for views that require one."""
    assert request.user.pk is not None
    return request.user.pk


def refused(reason: object, status: int = 400) -> HttpResponse:
    """A refusal as plain text, for script to show."""
    return HttpResponse(str(reason), status=status, content_type="text/plain; charset=utf-8")
