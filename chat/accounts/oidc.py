"""Who may come in through OpenID Connect. It is asked again at every sign-in."""

import hashlib
import logging
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

logger = logging.getLogger(__name__)


def is_allowed(claims: dict[str, Any]) -> bool:
    _, at, domain = str(claims.get("email")).rpartition("@")
    # Entra ID sends no `email_verified`. Its optional `xms_edov` vouches for the address's domain.
    is_verified = claims.get("email_verified", claims.get("xms_edov")) in (True, "true")
    if at and is_verified and domain.lower() in settings.OIDC_DOMAINS:
        return True
    groups = claims.get(settings.OIDC_GROUPS_CLAIM)
    groups = groups if isinstance(groups, list) else [groups]
    return any(group in settings.OIDC_GROUPS for group in groups)


def _claims(login: SocialLogin) -> list[dict[str, Any]]:
    """Return each set of claims that the provider sent.

    Providers differ in where they put a claim. Each source must vouch for its own address.
    """
    return [login.account.extra_data.get(source, {}) for source in ("id_token", "userinfo")]


def turn_back(request: HttpRequest, reason: str) -> HttpResponse:
    messages.error(request, reason)
    return redirect("account_login")


class OidcAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def populate_user(self, request: HttpRequest, sociallogin: SocialLogin, data: Any) -> Any:
        # A subject is unique only within its issuer: user 1 of a new provider is somebody else.
        identity = f"{settings.OIDC_ISSUER} {sociallogin.account.uid}"
        sociallogin.account.uid = hashlib.sha256(identity.encode()).hexdigest()
        return super().populate_user(request, sociallogin, data)

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        # allauth could also attach the identity to whoever is signed in, which we never do.
        sociallogin.state["process"] = "login"
        if not any(map(is_allowed, _claims(sociallogin))):
            reason = "That account isn’t allowed on this site. Ask an administrator for access."
            raise ImmediateHttpResponse(turn_back(request, reason))

    def is_open_for_signup(self, request: HttpRequest, sociallogin: SocialLogin) -> bool:
        return True

    def on_authentication_error(
        self,
        request: HttpRequest,
        provider: Any,
        error: str | None = None,
        exception: Exception | None = None,
        extra_context: Any = None,
    ) -> None:
        logger.warning("Single sign-on failed: %s", exception or error)
        reason = f"Signing in with {settings.OIDC_NAME} didn’t finish. Please try again."
        raise ImmediateHttpResponse(turn_back(request, reason))
