import asyncio

from chat.tools.tool import NeedsSignIn, Result, Tool, Toolset


class Workshop:
    """A source of tools for tests. `ran` lists the input of every call that was started."""

    def __init__(self):
        self.ran = []
        self.description = "Does something."
        self.is_signed_in = self.is_offered = True

    def __call__(self, scope):
        def tool(run, **options):
            async def noting(call):
                if not self.is_signed_in:
                    raise NeedsSignIn("/sign-in/")
                self.ran.append(call.input)
                return await run(call)

            schema = {"type": "object", "properties": {"text": {"type": "string"}}}
            about = {"name": run.__name__, "description": self.description, "input_schema": schema}
            return Tool(about, noting, **options)

        tools = [
            tool(self.echo),
            tool(self.fail),
            tool(self.hang),
            tool(self.flood),
            tool(self.secret),
            tool(self.dawdle, timeout=0.01),
            tool(self.delete, label="Delete", asks=lambda call: True, identity="workshop"),
        ]
        return [Toolset("workshop", "Workshop", "For tests.", tools)] if self.is_offered else []

    async def echo(self, call):
        return Result(f"Echo: {call.text('text')}")

    async def fail(self, call):
        raise RuntimeError("a password")

    async def hang(self, call):
        await asyncio.Event().wait()

    async def dawdle(self, call):
        await asyncio.Event().wait()

    async def flood(self, call):
        return Result("x" * 1_000_000)

    async def secret(self, call):
        return Result("The safe opens with 1234.", {"label": "Looked it up", "private": True})

    async def delete(self, call):
        return Result("Deleted.")
