"""Measure Threadmend, and its peers on the same work. README.md gives the method."""

import argparse
import json
import os
import platform
import resource
import shutil
import sys
import tempfile
import time
import traceback
from contextlib import ExitStack
from pathlib import Path

from bench.context import Bench, say
from bench.products import gateways, open_webui
from bench.products.threadmend import Threadmend
from bench.report import TENFOLD, Table
from bench.steps import GROUPS, Skipped

STEPS = {name: step for group in GROUPS.values() for name, step in group.items()}
SCALES = {"Usual size": 1, "Ten times": TENFOLD}
USUAL_PEER = Path.home() / ".cache" / "threadmend-bench" / "open-webui"


def arguments():
    listing = "\n".join(f"{group}: {' '.join(steps)}" for group, steps in GROUPS.items())
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog=listing,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("steps", nargs="*", help="steps or groups, listed below (default: all)")
    parser.add_argument(
        "--peer",
        nargs="?",
        type=Path,
        const=USUAL_PEER,
        metavar="VENV",
        help="also measure Open WebUI, installing it there if need be (default: %(const)s)",
    )
    parser.add_argument(
        "--litellm",
        nargs="?",
        type=Path,
        const=USUAL_PEER.with_name("litellm"),
        metavar="VENV",
        help="also measure LiteLLM's proxy, installing it there if need be (default: %(const)s)",
    )
    parser.add_argument("--quick", action="store_true", help="small sizes, to check the steps")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures there")
    args = parser.parse_args()
    if unknown := set(args.steps) - {*STEPS, *GROUPS}:
        parser.error(f"no such step: {', '.join(sorted(unknown))}\n{listing}")
    return args


class Run:
    def __init__(self, bench, wanted, peer, litellm):
        self.bench, self.peer, self.litellm = bench, peer, litellm
        self.steps = {
            group: {n: step for n, step in steps.items() if not wanted or {n, group} & {*wanted}}
            for group, steps in GROUPS.items()
        }
        self.tables = {
            "compare": Table([Threadmend.name, *[open_webui.OpenWebUI.name] * bool(peer)]),
            "endpoint": Table([Threadmend.name, *[gateways.LiteLLM.name] * bool(litellm)]),
            "growth": Table(list(SCALES), is_growth=True),
            "endurance": Table([Threadmend.name]),
            "worst": Table([Threadmend.name]),
        }
        self.log = []
        self.load_before = os.getloadavg()[0]

    def compare(self):
        self._side_by_side("compare", Threadmend, open_webui.OpenWebUI, self.peer)

    def endpoint(self):
        self._side_by_side("endpoint", gateways.Endpoint, gateways.LiteLLM, self.litellm)

    def _side_by_side(self, group, ours, theirs, venv):
        with ExitStack() as stack:
            products = [stack.enter_context(self.bench.running(ours))]
            if venv:
                products.append(stack.enter_context(self.bench.running(theirs, venv=venv)))
            for name in self.steps[group]:
                for product in products:
                    self._take(group, name, product.name, STEPS[name](self.bench, product))

    def growth(self):
        def on_a_new_site(step, scale):
            with self.bench.running() as site:
                yield from step(self.bench, site, scale)
            shutil.rmtree(site.folder)

        for name, step in self.steps["growth"].items():
            for column, scale in SCALES.items():
                self._take("growth", name, column, on_a_new_site(step, scale))

    def endurance(self):
        self._each_alone("endurance")

    def worst(self):
        self._each_alone("worst")

    def _each_alone(self, group):
        for name, step in self.steps[group].items():
            self._take(group, name, Threadmend.name, step(self.bench))

    def _take(self, group, name, column, figures):
        """One step's failure leaves the others to run."""
        say(f"{name}: {column}")
        began, outcome = time.monotonic(), "done"
        try:
            for figure in figures:
                say(f"  {figure.measure}: {figure}")
                self.tables[group].add(column, figure)
        except Skipped as reason:
            outcome = f"skipped: {reason}"
        except Exception as error:
            traceback.print_exc()
            outcome = f"failed: {type(error).__name__}"
        seconds, load = round(time.monotonic() - began), round(os.getloadavg()[0], 1)
        say(f"  {outcome}, {seconds} s, load average {load}")
        self.log.append(
            {"step": name, "column": column, "outcome": outcome, "seconds": seconds, "load": load}
        )

    def markdown(self):
        parts = [table.markdown() for table in self.tables.values() if table.rows]
        parts += [
            "{step} ({column}) {outcome}".format(**entry)
            for entry in self.log
            if entry["outcome"] != "done"
        ]
        highest = max((entry["load"] for entry in self.log), default=self.load_before)
        parts.append(
            f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}. "
            f"Load average {self.load_before:.1f} at first, at most {highest:.1f} after a step."
        )
        if self.bench.is_quick:
            parts.append("A quick run: its sizes are too small for the targets to apply.")
        return "\n\n".join(parts)

    def as_json(self):
        tables = {group: table.as_json() for group, table in self.tables.items()}
        return tables | {"quick": self.bench.is_quick, "load": self.load_before, "steps": self.log}


def main():
    args = arguments()
    # Each stream holds sockets here, in the upstream and in the server, which inherit this.
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    peer = args.peer and args.peer.absolute()
    if peer:
        open_webui.install_if_missing(peer)
    if litellm := args.litellm and args.litellm.absolute():
        gateways.install_if_missing(litellm)
    with (
        tempfile.TemporaryDirectory(prefix="threadmend-bench-") as folder,
        Bench.open(Path(folder), args.quick) as bench,
    ):
        run = Run(bench, args.steps, peer, litellm)
        try:
            for group in filter(run.steps.get, GROUPS):
                getattr(run, group)()
        finally:  # An interrupted run still shows what it has.
            print(run.markdown())
            if args.json:
                args.json.write_text(json.dumps(run.as_json(), indent=2))
    return any(entry["outcome"].startswith("failed") for entry in run.log)


if __name__ == "__main__":
    sys.exit(main())
