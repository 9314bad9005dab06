"""Calls a function in a new interpreter, to see what happens on first use."""

import json
import pickle
import subprocess
import sys

import cloudpickle


def in_new_interpreter(function):
    """The function's result, as JSON. Define it inside its test, with its imports inside it."""
    command = [sys.executable, "-m", __name__]
    return json.loads(subprocess.check_output(command, input=cloudpickle.dumps(function)))


def modules_loaded_by(function):
    def call_and_list():
        function()
        return list(sys.modules)

    return set(in_new_interpreter(call_and_list))


if __name__ == "__main__":
    print(json.dumps(pickle.load(sys.stdin.buffer)()))
