"""The real settings, in a scratch folder and with no way to reach the machine's own account."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
    del os.environ[name]
os.environ["THREADMEND_DATA_DIR"] = tempfile.mkdtemp(prefix="threadmend-test-")
os.environ["THREADMEND_SECRET_KEY"] = "only-for-tests-" + "0123456789abcdef" * 3
atexit.register(shutil.rmtree, os.environ["THREADMEND_DATA_DIR"], ignore_errors=True)

from config.settings import *  # noqa: E402, F403
