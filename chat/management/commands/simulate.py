import asyncio
from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from chat.simulator import KEY, Simulator

READING_PACE = 0.02


class Command(BaseCommand):
    help = "Run the Messages API simulator on loopback until it is interrupted."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=0, help="default: any free port")

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        with suppress(KeyboardInterrupt):
            asyncio.run(self.serve(port))

    async def serve(self, port: int) -> None:
        simulator = Simulator(pace=READING_PACE)
        try:
            url = await simulator.start(port)
        except (OSError, OverflowError) as error:
            raise CommandError(f"Cannot listen on port {port}: {error}") from error
        self.stdout.write(f'Simulating the Messages API at {url} (use the key "{KEY}")')
        self.stdout.flush()
        try:
            await asyncio.Event().wait()
        finally:
            await simulator.stop()
