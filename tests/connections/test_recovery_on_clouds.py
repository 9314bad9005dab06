"""The chat's recovery tests again, through each cloud's client, signing and framing."""

import pytest

from chat.claude.clouds import usual_models
from chat.claude.endpoint import Platform
from tests.connections.clouds import CLOUDS, connect
from tests.replies import test_recovery
from tests.tools import test_loop

pytestmark = pytest.mark.services

# The sample always runs on the built-in simulator. The average takes 110 replies, and tests sums.
LEFT_OUT = ("sample", "on_average")
globals().update(
    (name, test)
    for name, test in vars(test_recovery).items()
    if name.startswith("test_") and not any(word in name for word in LEFT_OUT)
)
test_a_repair_in_mid_loop = (
    test_loop.test_a_thinking_error_in_mid_loop_is_repaired_and_nothing_runs_again
)


@pytest.fixture(autouse=True, params=CLOUDS)
def _on_a_cloud(request, bare_app, simulator):
    models = usual_models(Platform(request.param))
    older = models[-1].replace("haiku-5-5", "haiku-4-5")
    connect(request.param, simulator, typed_models="\n".join([*models, older]))
