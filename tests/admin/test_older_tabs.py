from decimal import Decimal

import lxml.html
import pytest

from chat.admin.merging import CONFLICT
from chat.models import Invitation, McpServer, Preferences, Price, SiteSettings


class AdminTab:
    """A page's form, sent as a browser would send it."""

    def __init__(self, client, path):
        self.client, self.path = client, path
        self._show(client.get(path))

    def _show(self, response):
        [self.form] = lxml.html.fromstring(response.text).xpath("//form[.//*[@name='_shown']]")

    def save(self, **changes):
        for name, value in changes.items():
            self.form.fields[name] = value
        data = {}
        for name, value in self.form.form_values():
            data.setdefault(name, []).append(value.removeprefix("\n"))
        response = self.client.post(self.path, data)
        if response.status_code == 200:
            self._show(response)
        return response


@pytest.fixture
def two_tabs(admin):
    return lambda path: (AdminTab(admin, path), AdminTab(admin, path))


def test_an_older_tab_neither_reactivates_nor_promotes_nor_removes_a_cap(two_tabs, owner):
    owner.is_superuser = True
    owner.save()
    older, newer = two_tabs(f"/admin/auth/user/{owner.pk}/change/")
    newer.save(is_active=False, is_superuser=False, monthly_cap="5")

    assert older.save(email="no address").status_code == 200
    assert older.save(email="owner@example.org").status_code == 302

    owner.refresh_from_db()
    assert (owner.email, owner.is_active, owner.is_superuser) == ("owner@example.org", False, False)
    assert Preferences.of(owner.pk).monthly_cap == 5


def test_a_field_edited_in_both_tabs_is_replaced_only_after_a_warning(two_tabs, owner):
    older, newer = two_tabs(f"/admin/auth/user/{owner.pk}/change/")
    newer.save(monthly_cap="5")

    assert CONFLICT in older.save(monthly_cap="9").text
    assert Preferences.of(owner.pk).monthly_cap == 5
    assert older.save().status_code == 302
    assert Preferences.of(owner.pk).monthly_cap == 9


def test_an_older_tab_keeps_a_newer_price(two_tabs):
    rates = dict.fromkeys(["input", "output", "cache_read", "cache_write", "cache_write_hour"], 1)
    price = Price.objects.create(model="house-model", **rates)
    older, newer = two_tabs(f"/admin/chat/price/{price.pk}/change/")
    newer.save(input="2.5")
    older.save(output="7")

    assert Price.objects.values_list("input", "output").get() == (Decimal("2.5"), 7)


def test_an_older_tab_does_not_make_an_invitation_an_administrators_again(two_tabs):
    invitation = Invitation.objects.create(makes_administrator=True)
    older, newer = two_tabs(f"/admin/chat/invitation/{invitation.pk}/change/")
    newer.save(makes_administrator=False)
    older.save(note="Ann")

    assert Invitation.objects.values_list("note", "makes_administrator").get() == ("Ann", False)


def test_an_older_tab_keeps_newer_site_settings(two_tabs):
    SiteSettings(pk=1, system_prompt="Two\nlines", allowed_models=["a", "b"]).save()
    older, newer = two_tabs("/admin/chat/sitesettings/")
    newer.save(site_cap="50", system_prompt="Newer", allowed_models=["b"], public_shares=True)
    assert older.save(retention_days="30", system_prompt="Two\r\nlines").status_code == 302

    site = SiteSettings.load()
    assert (site.site_cap, site.system_prompt, site.allowed_models) == (50, "Newer", ["b"])
    assert (site.public_shares, site.retention_days) == (True, 30)


def test_a_token_is_not_merged_with_an_address_that_its_page_did_not_show(two_tabs, simulator):
    server = McpServer.objects.create(name="wiki", url=f"{simulator.url}/old")
    older, newer = two_tabs(f"/admin/chat/mcpserver/{server.pk}/change/")
    newer.save(url=f"{simulator.url}/new")

    assert CONFLICT in older.save(new_token="for-the-old-one").text
    assert not McpServer.objects.get().token
