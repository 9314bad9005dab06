"""Runs beside a test server, on its data: executes each line's code and answers with `result`."""

import json
import sys
import traceback

import django


def main():
    django.setup()
    from django.apps import apps
    from django.db import connection

    answers, sys.stdout = sys.stdout, sys.stderr
    models = {model.__name__: model for model in apps.get_models()}
    for line in sys.stdin:
        code, variables = json.loads(line)
        names = models | variables
        try:
            exec(code, names)
            answer = {"result": names.get("result")}
        except Exception:
            answer = {"error": traceback.format_exc()}
        connection.close()
        print(json.dumps(answer, default=str), file=answers, flush=True)


if __name__ == "__main__":
    main()
