import os
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from django.core.cache import caches
from django.core.files.uploadedfile import SimpleUploadedFile

from chat.models import Message
from chat.simulator import KEY, Simulator
from tests.support.environment import PASSWORD
from tests.support.server import Server
from tests.support.waiting import wait_until


@pytest.fixture(scope="session")
def reference():
    """The folder of real recordings and error bodies, which are not ours to ship."""
    folder = os.environ.get("THREADMEND_REFERENCE_DIR")
    if not folder:
        pytest.skip("THREADMEND_REFERENCE_DIR is not set")
    return Path(folder)


@pytest.fixture(autouse=True)
def _empty_cache():
    for cache in caches.all():  # They hold failed sign-ins, and forms that were just sent.
        cache.clear()


# People, in the test database


@pytest.fixture
def owner(django_user_model):
    return django_user_model.objects.create_user("owner", password=PASSWORD)


@pytest.fixture
def stranger(django_user_model):
    return django_user_model.objects.create_user("stranger", password=PASSWORD)


@pytest.fixture
def administrator(django_user_model):
    return django_user_model.objects.create_superuser("administrator", password=PASSWORD)


# Files


@pytest.fixture
def disk(settings, tmp_path):
    """Lists the stored files, in a folder of the test's own."""
    settings.MEDIA_ROOT = tmp_path / "files"
    return lambda: sorted(path for path in (tmp_path / "files").rglob("*") if path.is_file())


@pytest.fixture
def signed_in(client, owner):
    client.force_login(owner)
    return client


@pytest.fixture
def upload(signed_in, disk):
    def upload(name, content):
        return signed_in.post("/files/", {"file": SimpleUploadedFile(name, content)})

    return upload


# The API


@pytest.fixture(scope="session")
def running_simulator():
    simulator = Simulator(record=True)
    with simulator.in_thread():
        yield simulator


@pytest.fixture
def simulator(running_simulator):
    running_simulator.reset()
    running_simulator.pace = 0.0
    yield running_simulator
    running_simulator.reset()


# Real servers, each with a database of its own


@pytest.fixture(scope="session")
def make_server(running_simulator, tmp_path_factory):
    def make(*, connected=True, data_dir=None, **env):
        if connected:
            env = {"ANTHROPIC_BASE_URL": running_simulator.url, "ANTHROPIC_API_KEY": KEY} | env
        return Server(data_dir or tmp_path_factory.mktemp("server") / "data", **env)

    return make


@pytest.fixture(scope="session")
def running_server(make_server):
    with make_server() as server:
        server.administrator = server.create_user("administrator", administrator=True)
        yield server


@pytest.fixture
def server(running_server, simulator):
    """Shared by many tests: leave its site settings as they are, or use `start_server`."""
    if running_server.process.poll() is not None:
        running_server.start()
    already_logged = len(running_server.log)
    yield running_server
    print(running_server.log[already_logged:])  # Shown if the test fails.

    # A reply that the test left running would take the next test's script.
    def is_replying():
        return Message.objects.filter(state="running", lease__isnull=False).exists()

    def is_at_rest():
        simulator.reset()
        return running_server.process.poll() is not None or not running_server.call(is_replying)

    wait_until(is_at_rest)


@pytest.fixture
def start_server(make_server, simulator):
    """Starts a private server with no users. `connected=False` gives it no `ANTHROPIC_*`."""
    with ExitStack() as stack:

        def start(**options):
            server = stack.enter_context(make_server(**options))
            stack.callback(lambda: print(server.log))
            return server

        yield start


@pytest.fixture
def open_tab():
    """Opens a socket to a real server."""
    from tests.support.clients import Tab

    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(closing(Tab(*args, **options)))


# The browser


@pytest.fixture(scope="session")
def browser():
    from tests.support.browser import chromium

    with chromium() as browser:
        yield browser


@pytest.fixture
def problems():
    """Fails the test on any error in its pages, except after `problems.expect(pattern)`."""
    from tests.support.browser import Problems

    return Problems()


@pytest.fixture
def new_page(request, browser, problems):
    """Opens a blank tab for `user`: an `Account`, None for a new one, or False for nobody.

    The account is `page.user`. The tab is on the shared server, unless `server` names another.
    """
    from tests.support.browser import open_page

    contexts = []

    def new_page(user=None, *, server=None, **context_options):
        server = server or request.getfixturevalue("server")
        account = server.create_user() if user is None else user or None
        page = open_page(browser, server, account, **context_options)
        problems.watch(page.context)
        contexts.append(page.context)
        return page

    yield new_page
    for context in contexts:
        context.close()


@pytest.fixture
def page(server, new_page):
    return new_page()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    # Judged here, because pages also complain when their servers are taken down afterwards.
    result = yield
    if problems := item.funcargs.get("problems"):
        assert not problems.unexpected, f"The browser reported errors: {problems.unexpected}"
    return result


# The app in this process, for tests that need no browser


@pytest.fixture
def app(transactional_db, simulator, monkeypatch):
    from chat.claude import exchange
    from tests.support.tabs import App

    monkeypatch.setenv("ANTHROPIC_BASE_URL", simulator.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setattr(exchange, "RETRY_WAITS", [wait / 1000 for wait in exchange.RETRY_WAITS])
    with App(simulator).running() as app:
        yield app


@pytest.fixture
def tab(app, owner):
    return app.open(owner)


@pytest.fixture
def workshop(monkeypatch):
    """Offers the tests' own tools, under the switch "workshop"."""
    from chat.tools import registry
    from tests.tools.workshop import Workshop

    workshop = Workshop()
    monkeypatch.setattr(registry, "SOURCES", [*registry.SOURCES, workshop])
    return workshop
