"""What serves the Messages API in front of the upstream: our endpoint, and LiteLLM's proxy."""

import json
import sys
from importlib import import_module

from bench.processes import Listener
from bench.products import uv
from bench.products.threadmend import Threadmend
from bench.upstream.script import MODEL

REQUIREMENT = "litellm[proxy]==1.108.22"


def install_if_missing(venv):
    if not (venv / "bin" / "litellm").exists():
        uv("venv", "--allow-existing", "--no-project", "--python", sys.executable, venv)
        uv("pip", "install", "--python", venv, "--compile-bytecode", REQUIREMENT, cwd=venv)


class Endpoint(Threadmend):
    """With a cap for the person and one for the site, so that the gate does all of its work."""

    def start(self):
        super().start()
        account = self.server.create_user(administrator=True)
        caps = {"personal_cap": 100_000, "site_cap": 100_000}
        self.server.call(lambda: import_module("chat.models").SiteSettings(pk=1, **caps).save())
        self.key = self.server.manage("create_token", "--user", account.username).stdout.strip()

    def warm_up(self):
        """The steps do that, in the same way for each gateway."""


class LiteLLM:
    """Without a database it checks no budget and records nothing, which favours it."""

    name = "LiteLLM"
    key = "sk-only-for-the-benchmark"

    def __init__(self, folder, upstream_url, venv):
        upstream = {"model": f"anthropic/{MODEL}", "api_base": upstream_url, "api_key": "unused"}
        config = folder / "config.yaml"
        config.write_text(
            json.dumps({"model_list": [{"model_name": MODEL, "litellm_params": upstream}]})
        )
        self.server = Listener(
            [venv / "bin" / "litellm", "--config", config, "--host", "127.0.0.1", "--port"],
            folder / "litellm.log",
            cwd=folder,
            HOME=folder,
            LITELLM_LOCAL_MODEL_COST_MAP="True",
            LITELLM_MASTER_KEY=self.key,
        )
        self.url, self.start, self.close = self.server.url, self.server.start, self.server.close

    def warm_up(self):
        """The steps do that."""
