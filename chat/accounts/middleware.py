from collections.abc import Awaitable, Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.utils.decorators import async_only_middleware

Handler = Callable[[HttpRequest], Awaitable[HttpResponseBase]]


@async_only_middleware
def keep_newer_session_cookie(get_response: Handler) -> Handler:
    """Stop Django from deleting the session cookie of a page load whose session has ended.

    A new password gives the browser a new session and makes its other tabs reload. One of them may
    still send the old cookie, and deleting it in the answer would delete the new one.
    """

    async def middleware(request: HttpRequest) -> HttpResponseBase:
        response = await get_response(request)
        if request.method == "GET":
            request.COOKIES.pop(settings.SESSION_COOKIE_NAME, None)
        return response

    return middleware
