import json
from dataclasses import dataclass

import pytest

from chat.management.repair.command import main


@dataclass
class Outcome:
    status: int
    told: str
    content: bytes | None

    @property
    def json(self):
        return json.loads(self.content)

    @property
    def lines(self):
        return [json.loads(line) for line in self.content.splitlines() if line.strip()]


@pytest.fixture
def repair(tmp_path, capsys):
    def repair(content, *options):
        content = content if isinstance(content, bytes) else json.dumps(content, indent=2).encode()
        given, copy = tmp_path / "stuck", tmp_path / "stuck.repaired"
        given.write_bytes(content)
        copy.unlink(missing_ok=True)
        status = main([str(given), *options])
        assert given.read_bytes() == content
        return Outcome(
            status, "".join(capsys.readouterr()), copy.read_bytes() if copy.exists() else None
        )

    return repair
