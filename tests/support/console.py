"""Runs beside a test server, on its data, and calls the functions that `Server.call` sends."""

import json
import pickle
import sys
import traceback

import django


def main():
    django.setup()
    from django.db import connection

    answers, sys.stdout = sys.stdout, sys.stderr
    while sys.stdin.buffer.peek():
        call = pickle.load(sys.stdin.buffer)
        try:
            answer = {"result": pickle.loads(call)()}
        except Exception:
            answer = {"error": traceback.format_exc()}
        connection.close()
        print(json.dumps(answer, default=str), file=answers, flush=True)


if __name__ == "__main__":
    main()
