"""Refusals that a change of parameter gets past. The history stays whole, so none needs a click."""

from dataclasses import dataclass, field, replace

from chat import connections
from chat.claude.catalog import Feature
from chat.claude.recovery.causes import Cause
from chat.claude.recovery.diagnosis import Diagnosis
from chat.database import in_thread
from chat.rendering import wording
from chat.replies.setting import Setting

MOST_GUESSES = len(Feature)
SMALLEST_USEFUL_ANSWER = 4096  # Tokens. With less room than this, the history has to shrink.


@dataclass
class Lacks:
    """What a server seems to lack, going by its errors."""

    guessed: list[str] = field(default_factory=list)
    _proven: int = 0

    def guess(self, diagnosis: Diagnosis) -> bool:
        """Returns whether there is something new to leave out of the request."""
        is_new = diagnosis.lack not in ("", *self.guessed) and len(self.guessed) < MOST_GUESSES
        if is_new:
            self.guessed.append(diagnosis.lack)
        return is_new

    async def remember(self, setting: Setting) -> list[str]:
        """For when the server has stopped objecting to them. Returns notices for the page."""
        proven, self._proven = self.guessed[self._proven :], len(self.guessed)
        for lack in proven:
            await in_thread(connections.remember_lack, setting.connection, setting.model.id, lack)
        return wording.refused_tools(proven)


def adjust_options(setting: Setting, diagnosis: Diagnosis) -> bool:
    """Corrections for this reply alone. Returns whether there was one."""
    options, room = setting.options, diagnosis.output_room or 0
    if SMALLEST_USEFUL_ANSWER <= room < options.max_tokens:
        setting.options = replace(options, max_tokens=room)
    elif diagnosis.cause is Cause.THINKING_REQUIRED:
        setting.options = replace(options, thinking=False)
    return setting.options != options
