import statistics
import time


def milliseconds(action):
    began = time.monotonic()
    action()
    return (time.monotonic() - began) * 1e3


def median_ms(action, repeats):
    return statistics.median(milliseconds(action) for _ in range(repeats))


def percentile(values, share):
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]
