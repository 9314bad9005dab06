"""The full-text index over the search entries.

SQLite drops a table's triggers when Django rebuilds the table, so a later migration that alters
one of these two models must create them again.
"""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

KEYS = {"chat_messageentry": "message_id", "chat_titleentry": "id"}

ADD = "INSERT INTO {table}_index (rowid, terms) VALUES (new.{key}, new.terms);"
REMOVE = "INSERT INTO {table}_index ({table}_index, rowid, terms) VALUES ('delete', old.{key}, old.terms);"
CREATE = {
    "sqlite": [
        "CREATE VIRTUAL TABLE {table}_index USING fts5(terms, content={table}, content_rowid={key}, tokenize=ascii, detail=none, columnsize=0)",
        "CREATE TRIGGER {table}_added AFTER INSERT ON {table} BEGIN " + ADD + " END",
        "CREATE TRIGGER {table}_changed AFTER UPDATE ON {table} BEGIN " + REMOVE + ADD + " END",
        "CREATE TRIGGER {table}_removed AFTER DELETE ON {table} BEGIN " + REMOVE + " END",
    ],
    # A search reads all pending entries, and a long list of them drives the planner off the index.
    "postgresql": [
        "CREATE INDEX {table}_index ON {table} USING gin (terms) WITH (gin_pending_list_limit = 512)"
    ],
}
DROP = {
    "sqlite": [
        "DROP TRIGGER {table}_added",
        "DROP TRIGGER {table}_changed",
        "DROP TRIGGER {table}_removed",
        "DROP TABLE {table}_index",
    ],
    "postgresql": ["DROP INDEX {table}_index"],
}


def run(statements: dict[str, list[str]], editor: BaseDatabaseSchemaEditor) -> None:
    for table, key in KEYS.items():
        for statement in statements[editor.connection.vendor]:
            editor.execute(statement.format(table=table, key=key))


def create(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    run(CREATE, editor)


def drop(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    run(DROP, editor)


class Migration(migrations.Migration):
    dependencies = [("chat", "0001_initial")]
    operations = [migrations.RunPython(create, drop)]
