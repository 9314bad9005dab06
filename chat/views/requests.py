from django.http import HttpRequest


def user_id(request: HttpRequest) -> int:
    """For views behind sign-in, where there always is a user."""
    assert request.user.pk is not None
    return request.user.pk
