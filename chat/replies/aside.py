"""One question to a model outside the conversation, as for a title or a summary."""

from dataclasses import dataclass, field

from chat.claude.catalog import Model
from chat.claude.errors import ApiError
from chat.claude.estimates import text_tokens
from chat.claude.recovery.diagnosis import diagnose
from chat.claude.request import Options, build_request, single_prompt
from chat.claude.stream import Assembly
from chat.connections import Connection
from chat.replies.calls import Caller, Listener, Purpose
from chat.replies.corrections import Lacks


@dataclass
class Aside:
    caller: Caller
    connection: Connection
    model: Model
    purpose: Purpose
    listener: Listener
    _lacks: Lacks = field(default_factory=Lacks)

    async def ask(self, system: str, prompt: str, max_tokens: int, assembly: Assembly) -> None:
        """Fill the assembly. It asks with other parameters than a reply, so it corrects its own."""
        options = Options(effort="low", thinking=False, caching=False, max_tokens=max_tokens)
        while True:
            model = self.model.without(self._lacks.guessed)
            try:
                return await self.caller.call(
                    self.connection,
                    build_request(single_prompt(system, prompt), model, options),
                    assembly,
                    self.listener,
                    purpose=self.purpose,
                    input_tokens=text_tokens(system + prompt),
                )
            except ApiError as error:
                if not self._lacks.guess(diagnose(error)):
                    raise
