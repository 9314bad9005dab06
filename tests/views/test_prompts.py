from chat.models import SavedPrompt


def test_a_prompt_is_saved_edited_and_deleted(signed_in):
    signed_in.post("/prompts/", {"name": "/review", "text": "Review:\r\n"})
    expected = [{"name": "review", "text": "Review:\n"}]
    assert signed_in.get("/prompts/menu/").json()["prompts"] == expected
    twin = signed_in.post("/prompts/", {"name": "review", "text": "Typed with care"}).text
    assert "already have a prompt" in twin
    assert "Typed with care" in twin

    url = f"/prompts/{SavedPrompt.objects.get().pk}/"
    signed_in.post(url, {"name": "review", "text": "Check:"})
    assert SavedPrompt.objects.get().text == "Check:"
    signed_in.post(f"{url}delete/")
    assert not SavedPrompt.objects.exists()
