"""Firefox as people install it, through Mozilla's Marionette. Playwright needs its own build."""

import shutil
from contextlib import contextmanager

from tests.support.waiting import free_port, wait_until

NO_FIREFOX = "This test needs Firefox. Put it on PATH (Debian: `apt install firefox-esr`)."
PATIENCE = 20  # Seconds.
ENTER, ESCAPE = "\ue007", "\ue00c"
TAKE_ERRORS = """
  const errors = Services.console.getMessageArray().filter((m) => m.logLevel === m.error);
  Services.console.reset();
  return errors.map((error) => error.message);
"""


@contextmanager
def running(folder):
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        raise RuntimeError(NO_FIREFOX)
    from marionette_driver.marionette import Marionette  # Only `make test-services` installs it.

    driver = Marionette(
        bin=path,
        port=free_port(),
        headless=True,
        gecko_log=str(folder / "firefox.log"),
        workspace=str(folder),
        app_args=["-remote-allow-system-access"],  # To read the console.
    )
    try:
        driver.start_session()
        driver.timeout.implicit = PATIENCE
        yield Firefox(driver)
    finally:
        driver.cleanup()


class Firefox:
    def __init__(self, driver):
        self.driver = driver

    def find(self, css):
        return self.driver.find_element("css selector", css)

    def type(self, css, keys):
        self.find(css).send_keys(keys)

    def click(self, name):
        """Click the last button or link of that name, once there is one."""
        from marionette_driver import errors

        def clicked():
            named = f'[normalize-space()="{name}" or @aria-label="{name}"]'
            try:
                self.driver.find_element("xpath", f"((//button | //a){named})[last()]").click()
            except (errors.StaleElementException, errors.ElementNotInteractableException):
                return False
            return True

        wait_until(clicked, PATIENCE)

    def evaluate(self, function, *arguments):
        script = f"return ({function})(...arguments)"
        return self.driver.execute_script(script, arguments, sandbox=None)

    def text(self, css):
        """What the matching elements show, or hold if they are fields."""
        read = "(css) => [...document.querySelectorAll(css)].map((e) => e.value ?? e.innerText)"
        return "\n".join(self.evaluate(read, css) or [])

    def expect(self, css, words):
        try:
            wait_until(lambda: words in self.text(css), PATIENCE)
        except TimeoutError:
            raise AssertionError(f"No {words!r} in {css}: {self.text(css)!r}") from None

    def errors(self, origin):
        """That site's uncaught exceptions since the last call."""
        with self.driver.using_context("chrome"):
            messages = self.driver.execute_script(TAKE_ERRORS)
        return [message for message in messages if origin in message]
