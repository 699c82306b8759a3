"""The throughput that looplag and its peers each take from a saturated server."""

import argparse
import contextlib
import os
import shutil
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from statistics import median

import rivals
import servers
import usage
from paired import BARE, CONTROL, Estimate, interleave, percent_lost, print_table
from rig import INTERVALS, LOAD_CORE, Rig, new_rig, parse_options, print_machine
from rivals import Launch
from servers import Server

HEADING = ["Bare, a second", "Throughput lost", "Threads added", "RSS added"]
LOOPLAG, CPU_PROF = "looplag", "`node --cpu-prof`"
Attach = Callable[[], AbstractContextManager[object]]


@contextlib.contextmanager
def running(server: Server) -> Iterator[None]:
    """Between its slices a server is stopped, or its peer's timers would slow the other server."""
    os.kill(server.pid, signal.SIGCONT)
    yield
    os.kill(server.pid, signal.SIGSTOP)


class Contest:
    def __init__(self, rig: Rig, server: Server, options: argparse.Namespace) -> None:
        self.rig = rig
        self.options = options
        self.bare = self.warm(server)
        self.losses: dict[str, Estimate] = {}

    def warm(self, server: Server) -> Server:
        with running(server):
            server.load(self.options.warmup)
            # A peer's own threads get the other core, as looplag does.
            for task in Path(f"/proc/{server.pid}/task").iterdir():
                if int(task.name) != server.pid:
                    os.sched_setaffinity(int(task.name), {LOAD_CORE})
        return server

    def rate(self, server: Server, attach: Attach = contextlib.nullcontext) -> float:
        with running(server), attach():
            return server.saturate(self.options.seconds).rate

    def row(self, name: str, server: Server, attach: Attach = contextlib.nullcontext) -> list[str]:
        arms = {BARE: lambda: self.rate(self.bare), name: lambda: self.rate(server, attach)}
        rates = interleave(arms, self.options.pairs)
        self.losses[name] = percent_lost(rates[BARE], rates[name])
        return [name, f"{median(rates[BARE]):,.0f}", self.losses[name].text()]

    def attached(self, name: str, attach: Attach) -> list[str]:
        return [*self.row(name, self.bare, attach), "", ""]

    def launched(self, name: str, launch: Launch) -> list[str]:
        with new_rig() as rig:
            server = self.warm(
                servers.loaded(rig, servers.node_target(rig, flags=launch.flags, env=launch.env))
            )
            row = self.row(name, server)
            threads = usage.status(server.pid)["Threads"] - usage.status(self.bare.pid)["Threads"]
            rss_mb = usage.megabytes(server.pid, "VmRSS") - usage.megabytes(self.bare.pid, "VmRSS")
            return [*row, str(threads), f"{rss_mb:+.0f} MB"]

    def with_outsiders(self, **tools: Attach) -> Iterator[list[str]]:
        def looplag() -> AbstractContextManager[object]:
            return self.rig.looplag(self.bare.pid, stir=lambda: self.bare.load(0.005))

        everyone: dict[str, Attach] = {CONTROL: contextlib.nullcontext, LOOPLAG: looplag, **tools}
        for name, attach in everyone.items():
            if self.options.wants(name):
                yield self.attached(name, attach)


def node_rows(contest: Contest) -> Iterator[list[str]]:
    rig, pid = contest.rig, contest.bare.pid
    yield from contest.with_outsiders(
        **{"`perf record -g -p`": lambda: rivals.perf_record(rig, pid, rig.directory / "perf.data")}
    )
    launches = {
        "bare against a second bare server": Launch(),
        "`monitorEventLoopDelay`": rivals.preloaded("monitorEventLoopDelay"),
        CPU_PROF: rivals.cpu_prof(rig.directory),
        "blocked-at": rivals.preloaded("blocked-at"),
        "Sentry's block detector, 50 ms": rivals.sentry(rig, rig.directory / "sentry.jsonl"),
    }
    yield from (
        contest.launched(name, launch) for name, launch in launches.items() if contest.options.wants(name)
    )


def main() -> None:
    options = parse_options(
        __doc__,
        pairs=(16, 1, "pairs of slices for each tool"),
        seconds=(0.25, 0.1, "length of a slice of load"),
        warmup=(2.0, 0.1, "seconds of load before a server's first slice"),
    )
    print_machine()
    with new_rig() as rig:
        contest = Contest(rig, servers.node_http(rig), options)
        print_table(["On node:http", *HEADING], node_rows(contest))
    if {LOOPLAG, CPU_PROF} <= contest.losses.keys():
        ours, theirs = contest.losses[LOOPLAG], contest.losses[CPU_PROF]
        verdict = (
            "met" if ours.high <= theirs.low / 2 else "missed" if ours.low > theirs.high / 2 else "unresolved"
        )
        print(f"\nTarget: at most half of the loss to {CPU_PROF}: {verdict}.")
    if not shutil.which("py-spy"):
        sys.exit("py-spy is not installed. Put it on the PATH, or install micromamba, and ./dev fetches it.")
    with new_rig() as rig:
        contest = Contest(rig, servers.aiohttp(rig), options)
        rows = contest.with_outsiders(
            **{"`py-spy record --nonblocking`": lambda: rivals.py_spy(rig, contest.bare.pid)}
        )
        print_table(
            ["On aiohttp", *HEADING[:2]],
            (row[:3] for row in rows),
            f"{options.pairs} pairs of {options.seconds} s in random order. {INTERVALS} The loop's thread "
            "has one core; the load, the tool and the server's other threads share another. A tool that "
            "needs a restart runs in a second warm server, so its control is the second bare one.",
        )


if __name__ == "__main__":
    main()
