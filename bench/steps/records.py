"""Commands and pages that go through everything a person or a site has."""

from statistics import median

from bench import load
from bench.report import Figure
from bench.steps.library import MESSAGES_PER_CHAT, fetch_ms
from bench.steps.neighbours import delays_of_others
from bench.timing import milliseconds
from tests.imports import large

ONE_TURN_MB = 0.001


def cost_of(job, finished, most_mb=None):
    yield Figure(f"{job}: time", finished.seconds, "s")
    yield Figure(f"{job}: peak memory", finished.peak_mb, "MB", most=most_mb)


def transfer(bench, site, scale):
    usual, account, path = bench.size(50), site.new_account(), site.folder / "conversations.json"
    messages, job = large.write_export(path, usual * scale), f"Import {usual} MB"
    finished, others = load.beside_others(
        site, lambda: site.command("import_chats", path, "--user", account.username)
    )
    if (stored := site.seed("message_count", account.id)) != messages:
        raise RuntimeError(f"{stored:,} of {messages:,} messages were imported.")
    yield from cost_of(job, finished, most_mb=300)
    yield Figure(f"{job}: messages", messages / finished.seconds, "a second", least=5000)
    yield from delays_of_others(job, others)
    exported = site.command("export_chats", site.folder / "export.zip", "--user", account.username)
    yield from cost_of("Export what was imported", exported)


def repair(bench, site, scale):
    def repaired(megabytes):
        path = bench.scratch() / "session.jsonl"
        large.write_session(path, megabytes)
        return site.command("repair", path)

    if scale == 1:
        seconds = median(repaired(ONE_TURN_MB).seconds for _ in range(bench.repeats(5)))
        yield Figure("`repair` on one turn", seconds, "s", most=0.5)
    usual = bench.size(10)
    yield from cost_of(f"`repair` on {usual} MB", repaired(usual * scale))


def dashboard(bench, site, scale):
    usual = bench.size(100_000)
    site.seed("charges", usual * scale)
    job, page = f"{usual:,} ledger rows", "/admin/chat/charge/"
    with site.http(site.server.create_user("administrator", administrator=True)) as client:
        yield Figure(f"{job}: the dashboard", fetch_ms(bench, client, page, "spender"), "ms")
        download = milliseconds(lambda: client.get(f"{page}csv/").raise_for_status())
        yield Figure(f"{job}: the CSV", download / 1e3, "s")


def backup(bench, site, scale):
    usual = bench.size(10_000)
    chats = usual * scale // MESSAGES_PER_CHAT
    site.store_conversations(site.new_account(), chats, MESSAGES_PER_CHAT, answer_deltas=25)
    yield from cost_of(
        f"Back up {usual:,} messages", site.command("backup", site.folder / "backup")
    )
