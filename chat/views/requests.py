from django.http import HttpRequest, HttpResponse


def user_id(request: HttpRequest) -> int:
    """For views behind sign-in, where there always is a user."""
    assert request.user.pk is not None
    return request.user.pk


def refused(reason: object, status: int = 400) -> HttpResponse:
    """A refusal as plain text, for script to show."""
    return HttpResponse(str(reason), status=status, content_type="text/plain; charset=utf-8")
