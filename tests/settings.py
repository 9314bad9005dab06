"""The real settings, in a scratch folder and with no way to reach the machine's own services."""

import atexit
import os
import shutil
import tempfile

from tests.support.environment import SECRET_KEY, is_site_setting

for name in [name for name in os.environ if is_site_setting(name)]:
    del os.environ[name]
os.environ["THREADMEND_DATA_DIR"] = tempfile.mkdtemp(prefix="threadmend-test-")
os.environ["THREADMEND_SECRET_KEY"] = SECRET_KEY
os.environ["DATABASE_URL"] = os.environ.get("THREADMEND_TEST_POSTGRES", "")
atexit.register(shutil.rmtree, os.environ["THREADMEND_DATA_DIR"], ignore_errors=True)

from config.settings import *  # noqa: E402, F403
from config.settings import DATA_DIR, DATABASES, STORAGES  # noqa: E402

if not os.environ["DATABASE_URL"]:
    # Threads cannot share a database that is in memory.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Static files are collected and served only by the real servers that tests start.
STORAGES["staticfiles"] = {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}
