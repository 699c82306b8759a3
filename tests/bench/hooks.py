"""The nanoseconds that each kind of hook adds to a poll, a sleep and wake, and any other syscall."""

import contextlib
import functools
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from paired import BARE, CONTROL, Estimate, estimate, interleave, print_table
from rig import BUILT, INTERVALS, PINNING, Rig, harness, new_rig, parse_options, print_machine

HOOKS = ("fentry", "tracepoint", "raw")
CALLS = {"poll": "a poll", "wake": "a sleep and wake", "other": "another syscall"}
COLUMNS = [(process, call) for process in ("watched", "neighbour") for call in CALLS]
UPROBES = "bpftrace uprobe pair"
UPROBE_PROGRAM = """
uprobe:LIBC:epoll_pwait /@left[tid]/ { @turns = hist(nsecs - @left[tid]); }
uretprobe:LIBC:epoll_pwait { @left[tid] = nsecs; }
interval:ms:20 /!@ready/ { @ready = 1; printf("ready\\n"); }
"""
POLL_LIMIT_NS, OTHER_LIMIT_NS = 400, 100

Costs = dict[tuple[str, str], float]


def private_libc(rig: Rig) -> Path:
    """A uprobe is set on a file. On a copy of libc it touches only the process that is given the copy."""
    libc = re.findall(r"/\S+/libc\.so\.6", Path("/proc/self/maps").read_text())[0]
    return Path(shutil.copy(libc, rig.directory))


@contextlib.contextmanager
def uprobes(rig: Rig, libc: Path) -> Iterator[None]:
    program = UPROBE_PROGRAM.replace("LIBC", str(libc))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = rig.start("bpftrace", "-q", "-B", "line", "-e", program, **pipes)
    assert process.stdout.readline() == "ready\n", process.stderr.read()
    yield
    process.send_signal(signal.SIGINT)
    assert "@turns" in process.communicate(timeout=harness.PATIENCE_S)[0], "the uprobes did not fire"


def works(hook: str, pid: int) -> bool:
    result = harness.looplag("record", pid, "--hook", hook, "-d", "100ms", "-o", "-")
    if result.returncode == 2:
        print(f"\n{result.stderr.strip()}")
    return bool(result.returncode != 2)


def print_costs(costs: dict[str, list[Costs]], pairs: int) -> None:
    def added(arm: str, column: tuple[str, str]) -> Estimate:
        return estimate(b[column] - a[column] for a, b in zip(costs[BARE], costs[arm], strict=True))

    def targets(hook: str) -> list[str]:
        poll = added(hook, ("watched", "poll"))
        twentieth = round(added(UPROBES, ("watched", "poll")).median / 20) if UPROBES in costs else None
        others = [added(hook, (process, "other")) for process in ("watched", "neighbour")]
        return [
            hook,
            poll.against(POLL_LIMIT_NS, " ns"),
            "not run" if twentieth is None else poll.against(twentieth, " ns"),
            *(other.against(0 if hook == "fentry" else OTHER_LIMIT_NS, " ns") for other in others),
        ]

    print_table(
        ["ns added to", *(f"{process}: {CALLS[call]}" for process, call in COLUMNS)],
        [
            [
                "(bare, in all)",
                *(f"{median(cost[column] for cost in costs[BARE]):,.0f}" for column in COLUMNS),
            ],
            *([arm, *(added(arm, column).text("", 0) for column in COLUMNS)] for arm in costs if arm != BARE),
        ],
        f"{pairs} rounds in random order. {INTERVALS} {PINNING} A sleep and wake is an eventfd write, a "
        "poll that sleeps, and a context switch. The neighbour is the same program, not watched.",
    )
    print_table(
        ["Target", "A poll", "A twentieth of the uprobe pair", "Another syscall", "The neighbour's"],
        (targets(hook) for hook in HOOKS if hook in costs),
    )


def main() -> None:
    options = parse_options(
        __doc__,
        pairs=(12, 1, "rounds of every hook"),
        batches=(40, 5, "batches of 200 calls in a measurement"),
    )
    print_machine()

    def bare() -> Costs:
        return {(name, call): loops[name].ask(call, options.batches)["ns"] for name, call in COLUMNS}

    def hooked(hook: str) -> Costs:
        with rig.looplag(watched.pid, "--hook", hook, loops=2, stir=lambda: watched.ask("wake", 1)):
            return bare()

    def probed() -> Costs:
        with uprobes(rig, libc):
            return bare()

    with new_rig() as rig:
        libc = private_libc(rig)
        watched = rig.pinned(BUILT / "bare_loop", env={**os.environ, "LD_LIBRARY_PATH": str(libc.parent)})
        loops = {"watched": watched, "neighbour": rig.pinned(BUILT / "bare_loop")}
        arms = {BARE: bare, CONTROL: bare}
        for hook in HOOKS:
            if options.wants(hook) and works(hook, watched.pid):
                arms[hook] = functools.partial(hooked, hook)
        if options.wants(UPROBES):
            arms[UPROBES] = probed
        print_costs(interleave(arms, options.pairs), options.pairs)


if __name__ == "__main__":
    main()
