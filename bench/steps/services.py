"""One site on PostgreSQL and Redis."""

from contextlib import ExitStack

from bench.report import Figure
from bench.steps.streaming import most_streams
from tests.support.services import Postgres, Redis, create_database, program


class Skipped(Exception):
    """A step cannot run on this machine."""


def require(*names):
    try:
        for name in names:
            program(name)
    except RuntimeError as missing:
        raise Skipped(missing) from None


def streams(bench):
    require("postgres", "redis-server")
    with ExitStack() as stack:
        postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
        env = {"DATABASE_URL": create_database(postgres.url), "REDIS_URL": redis.url}
        sites = []
        for label in ("one process", "two processes"):
            sites.append(stack.enter_context(bench.running(**env)))
            most = most_streams(bench, sites)
            yield Figure(f"Streams on PostgreSQL and Redis, {label}", most, "")
