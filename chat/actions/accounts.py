"""Accounts from joining to leaving, and what ends a person's open pages and links.

The receivers below are connected at start-up, in `apps.py`.
"""

from functools import partial
from typing import Any

from allauth.account.adapter import get_adapter
from allauth.account.signals import password_reset
from allauth.mfa.models import Authenticator
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import User
from django.contrib.auth.signals import user_logged_out
from django.contrib.contenttypes.models import ContentType
from django.db import IntegrityError, transaction
from django.db.models.signals import post_delete, post_save, pre_save
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils import timezone

from chat import events
from chat.accounts import administrators, sessions
from chat.actions.deletion import erase_user
from chat.models import Invitation, Preferences, Share
from chat.refusal import Refusal


def invite(invitation: Invitation, administrator_id: int) -> None:
    invitation.made_by_id = invitation.made_by_id or administrator_id
    invitation.save()


def remove_expired_invitations() -> None:
    Invitation.objects.filter(is_first_run=False, expires_at__lt=timezone.now()).delete()


def join(invitation: Invitation, user: User) -> None:
    """Saves the new user. Deleting the invitation first settles two attempts at once."""
    user.email = invitation.email
    user.is_staff = user.is_superuser = invitation.makes_administrator
    try:
        with transaction.atomic():
            claimed, _ = Invitation.objects.filter(pk=invitation.pk).delete()
            if not claimed:
                raise Refusal("Someone has just used this link.")
            user.save()
    except IntegrityError:
        raise Refusal("Someone has just taken that username.") from None


def set_preferences(user_id: int, **values: object) -> None:
    Preferences.objects.update_or_create(values, user_id=user_id)


def set_active(user: User, is_active: bool) -> None:
    with transaction.atomic():
        if not is_active and is_last_administrator(user):
            raise Refusal("The site needs an administrator. Make someone else one first.")
        user.is_active = is_active
        user.save(update_fields=["is_active"])


def is_last_administrator(user: User) -> bool:
    """Whether nobody else can administer the site. In a transaction, it locks those who can."""
    everyone = administrators().order_by("pk")
    if transaction.get_connection().in_atomic_block:
        everyone = everyone.select_for_update()
    return list(everyone) == [user]


def delete_account(user: User) -> None:
    set_active(user, False)
    # Erasing waits for their replies to stop, and those are told only once we have committed.
    transaction.on_commit(partial(erase_user, user))


def remove_second_factor(user: User) -> None:
    Authenticator.objects.filter(user=user).delete()


@receiver(user_logged_out)
def _close_sockets_on_sign_out(request: HttpRequest, user: User | None, **_: Any) -> None:
    if user:
        # Django ends the session after this signal, too late for the sockets that look at it.
        request.session.flush()
        events.signed_out(user.pk)


@receiver(password_reset)
def _lift_throttle(request: HttpRequest, user: User, **_: Any) -> None:
    get_adapter().lift_throttle(request, user.username)


@receiver(pre_save, sender=User)
def _end_sessions_on_deactivation(
    instance: User, update_fields: frozenset[str] | None, **_: Any
) -> None:
    """Deletes the sessions, which Django only ignores and would honour after reactivation."""
    if instance.pk is None or (update_fields and "is_active" not in update_fields):
        return
    if User.objects.filter(pk=instance.pk, is_active=not instance.is_active).exists():
        sessions.end_all(instance.pk)


@receiver(post_save, sender=User)
def _close_sockets_on_change(
    instance: User, created: bool, raw: bool, update_fields: frozenset[str] | None, **_: Any
) -> None:
    """Signs the person out after a new password or deactivation, however that was made."""
    if created or raw or (update_fields and not update_fields & {"password", "is_active"}):
        return
    if not instance.is_active:
        Share.objects.filter(conversation__owner=instance).delete()
    events.signed_out(instance.pk, deactivated=not instance.is_active)


@receiver(post_save, sender=User)
def _withdraw_invitations(instance: User, created: bool, **_: Any) -> None:
    """Deletes a former administrator's invitations, each of which is a way back in."""
    if not created and not (instance.is_superuser and instance.is_active):
        Invitation.objects.filter(made_by=instance).delete()


@receiver(post_delete, sender=User)
@receiver(post_delete, sender=Invitation)
def _forget_name(instance: User | Invitation, **_: Any) -> None:
    """Takes the person's name out of the admin's log. An invitation bears one too."""
    kind = ContentType.objects.get_for_model(instance)
    entries = LogEntry.objects.filter(content_type=kind, object_id=str(instance.pk))
    entries.update(object_repr=f"A former {kind.model}")


@receiver(post_delete, sender=User)
def _close_sockets_on_deletion(instance: User, **_: Any) -> None:
    events.signed_out(instance.pk, deactivated=True)
