import pytest

from tests.browser.chat_page import PHONE, ChatPage


@pytest.fixture
def chat(page):
    return ChatPage(page)


@pytest.fixture
def phone(new_page):
    return ChatPage(new_page(**PHONE))
