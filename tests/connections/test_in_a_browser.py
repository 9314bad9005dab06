import pytest
from playwright.sync_api import expect

from tests.connections.clouds import settings_for


@pytest.mark.services
def test_an_administrator_adds_a_cloud_and_moves_a_conversation(start_server, simulator, new_page):
    server = start_server(connected=False)
    page = new_page(server.create_user(administrator=True), server=server)
    page.goto("/")
    page.get_by_label("API key").fill("made-up-key")
    page.get_by_text("Use another server").click()
    page.get_by_label("Base URL").fill(simulator.url)
    page.get_by_role("button", name="Check and save").click()
    page.get_by_role("link", name="Connections").click()
    page.get_by_role("link", name="Amazon Bedrock", exact=True).click()
    bedrock = settings_for("bedrock", simulator)
    page.get_by_label("Region").fill(bedrock["region"])
    page.get_by_label("API key or secret access key").fill(bedrock["key"])
    page.get_by_label("Access key id").fill(bedrock["access_key_id"])
    page.get_by_text("For a gateway").click()
    page.get_by_label("Base URL").fill(bedrock["base_url"])
    page.get_by_role("button", name="Test connection").click()
    expect(page.get_by_text("Claude Opus 5.6 answered.")).to_be_visible()

    page.goto("/")
    box, picker = page.get_by_label("Message", exact=True), page.get_by_label("Model", exact=True)
    first = picker.locator("optgroup").first
    expect(first).to_have_attribute("label", "Most work · $4 in, $20 out per million tokens")
    box.fill("Hello")
    box.press("Enter")
    expect(page.get_by_role("button", name="Regenerate", exact=True)).to_be_visible()
    picker.select_option(label="Claude Opus 5.6 on Amazon Bedrock")
    warning = page.get_by_text("Your next message sends this conversation to Amazon Bedrock.")
    expect(warning).to_be_visible()
    page.reload()
    expect(warning).to_be_visible()
    expect(picker.locator("option:checked")).to_have_text("Claude Opus 5.6 on Amazon Bedrock")
    box.fill("Again")
    box.press("Enter")
    expect(page.get_by_text("From here on, replies come from Amazon Bedrock.")).to_be_visible()
    expect(warning).to_be_hidden()
