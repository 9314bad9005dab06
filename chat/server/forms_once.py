"""Makes a form act once, however often a browser sends it.

A form that has acted redirects. When the same form arrives again, as after a double click, it waits
for the first and gets the same redirect. Django masks the CSRF token anew for each page, so equal
bodies come from one showing of one form.
"""

import asyncio
from dataclasses import dataclass
from http.cookies import SimpleCookie

from django.conf import settings
from django.core.cache import caches
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.utils.crypto import salted_hmac
from django.utils.decorators import async_only_middleware

from chat.server.middleware import Handler

REMEMBERED_SECONDS = 60
UNDER_WAY = "under way"


@dataclass(frozen=True)
class Redirect:
    location: str
    cookies: SimpleCookie
    browser: str


@async_only_middleware
def act_once(get_response: Handler) -> Handler:
    async def middleware(request: HttpRequest) -> HttpResponseBase:
        if not _is_form_from_a_page(request):
            return await get_response(request)
        # A second click hangs up on the first, whose session must still be saved and handed on.
        answering = asyncio.ensure_future(_answer_once(request, get_response))
        try:
            return await asyncio.shield(answering)
        except asyncio.CancelledError:
            await answering
            raise

    return middleware


def _is_form_from_a_page(request: HttpRequest) -> bool:
    """Whether a browser submitted this request as a form.

    Scripts are left out: they send one token many times, and mean it each time.
    """
    return (
        request.method == "POST"
        and request.content_type == "application/x-www-form-urlencoded"
        and request.headers.get("Accept", "").startswith("text/html")
        and b"csrfmiddlewaretoken=" in request.body
    )


async def _answer_once(request: HttpRequest, get_response: Handler) -> HttpResponseBase:
    cache = caches["forms"]
    form = _key(request.get_full_path().encode() + b" " + request.body)
    browser = _key(request.COOKIES.get(settings.CSRF_COOKIE_NAME, ""))
    while not await cache.aadd(form, UNDER_WAY, REMEMBERED_SECONDS):
        if isinstance(first := await cache.aget(form), Redirect):
            repeated = HttpResponseRedirect(first.location)
            if first.browser == browser:  # Or another site could sign a visitor in as its owner.
                repeated.cookies = first.cookies
            return repeated
        await asyncio.sleep(0.05)

    response = await get_response(request)
    if response.status_code != 302:
        await cache.adelete(form)
        return response
    redirect = Redirect(response["Location"], response.cookies, browser)
    # Going back to a form after using another one is meant, so only the latest is remembered.
    if (previous := await cache.aget(browser)) not in (None, form):
        await cache.adelete(previous)
    await cache.aset(form, redirect, REMEMBERED_SECONDS)
    await cache.aset(browser, form, REMEMBERED_SECONDS)
    return response


def _key(secret: str | bytes) -> str:
    return salted_hmac("forms", secret, algorithm="sha256").hexdigest()
