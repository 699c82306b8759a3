"""What looplag adds to a stall and to its target, and what it uses when healthy, in a storm and at scale."""

import argparse
import json
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import servers
import usage
from paired import BARE, CONTROL, estimate, interleave, percent_added, print_table
from rig import BUILT, INTERVALS, PINNING, Rig, harness, new_rig, parse_options, print_machine

Rows = Iterator[tuple[str, str, str]]
Options = argparse.Namespace
WORK_STEPS = 40_000_000
STALLS_IN_SLICE = 5
STALL_MS = 11
WORKERS = 3
TARGET_RESOURCES = {
    "Threads": "Threads",
    "Descriptors": "descriptors",
    "Mappings": "mappings",
    "KiB of anonymous memory": "RssAnon",
    "KiB of resident file pages": "RssFile",
}


def judged(is_met: bool, target: str) -> str:
    return f"{target}: {'met' if is_met else 'missed'}"


def own_use(
    what: str, recorder: harness.Recorder, during: Callable[[], object], core_percent: float, limit_mb: int
) -> Rows:
    """The stalls are shown because a noisy machine makes some in any target, and each costs CPU time."""
    pid = recorder.process.pid
    start_ns, start_cpu_ns = time.monotonic_ns(), usage.cpu_ns(pid)
    during()
    percent = 100 * (usage.cpu_ns(pid) - start_cpu_ns) / (time.monotonic_ns() - start_ns)
    peak_mb = usage.megabytes(pid, "VmHWM")
    stalls = {(stall["loop"], stall["start_ns"]) for stall in recorder.events("stall")}
    use = f"{percent:.2f}% of a core, with {sum(at_ns >= start_ns for _, at_ns in stalls):,} stalls"
    yield f"{what}: CPU", use, judged(percent <= core_percent, f"{core_percent}%")
    yield f"{what}: peak RSS", f"{peak_mb:.0f} MB", judged(peak_mb <= limit_mb, f"{limit_mb} MB")


def stall_length(rig: Rig, options: Options) -> Rows:
    def bare() -> float:
        return float(median(target.ask("work", WORK_STEPS)["ns"] for _ in range(STALLS_IN_SLICE)))

    def watched() -> float:
        with rig.looplag(target.pid) as recorder:
            length_ns = bare()
        assert any(stall.get("samples") for stall in recorder.events("stall")), "no stall was sampled"
        return length_ns

    target = servers.node_target(rig)
    bare()
    lengths = interleave({BARE: bare, CONTROL: bare, "looplag": watched}, options.pairs)
    added = percent_added(lengths[BARE], lengths["looplag"])
    yield (
        f"Added to a {median(lengths[BARE]) / 1e6:.0f} ms stall, 40 frames deep",
        added.text(),
        added.against(3),
    )
    yield f"The same, {CONTROL}", percent_added(lengths[BARE], lengths[CONTROL]).text(), ""


def added_to_target(rig: Rig, options: Options) -> Rows:
    """The target is in an endless loop that allocates nothing, so that any change is looplag's."""

    def reading() -> dict[str, int]:
        time.sleep(options.seconds / 5)
        mappings = Path(f"/proc/{target.pid}/maps").read_text().count("\n")
        return usage.status(target.pid) | {
            "mappings": mappings,
            "descriptors": len(usage.descriptors(target.pid)),
        }

    target = rig.pinned(harness.NODE, harness.TARGETS / "stalls.js")
    target.tell("endless")
    first, second = reading(), reading()
    with rig.looplag(target.pid):
        watched = reading()
    for name, key in TARGET_RESOURCES.items():
        added, drift = watched[key] - second[key], second[key] - first[key]
        verdict = judged(added <= 0, "none") if added <= 0 or drift == 0 else "none: unresolved"
        yield f"{name} added to the target", f"{added} (bare, it moved by {drift})", verdict


def healthy(rig: Rig, options: Options) -> Rows:
    server = servers.node_http(rig)
    server.load(options.seconds / 5)
    with rig.looplag(server.pid) as recorder:
        yield from own_use(
            "Healthy, 2,000 requests a second", recorder, lambda: server.load(options.seconds, 2000), 0.5, 40
        )
        locked_mb = sum(info["memlock"] for info in usage.bpf_maps(recorder.process.pid)) / 1e6
        yield "Kernel memory in BPF maps", f"{locked_mb:.0f} MB", ""


def storm_of(rig: Rig, seconds: float, turn_ms: float, threshold: str) -> Rows:
    target = servers.node_target(rig)
    turns, what = int(seconds * 1000 / turn_ms), f"Every turn a stall of {turn_ms} ms, threshold {threshold}"
    with rig.looplag(target.pid, "--threshold", threshold) as recorder:
        yield from own_use(what, recorder, lambda: target.ask("storm", turns, turn_ms), 10, 100)
    lost = harness.report(recorder.path)["lost"]
    yield f"{what}: lost", f"{lost['stalls']} of {turns:,} stalls; {lost['samples']} samples", ""


def storm(rig: Rig, options: Options) -> Rows:
    yield from storm_of(rig, options.seconds, STALL_MS, "10ms")
    yield from storm_of(rig, options.seconds / 2, 1.1, "1ms")


def wait_for_sleep(pid: int) -> None:
    harness.wait_until(lambda: "(sleeping)" in Path(f"/proc/{pid}/status").read_text(), "the loop to sleep")


def exact_count(rig: Rig, options: Options) -> Rows:
    """Node cannot count its own polls, so this storm is in C."""
    target = rig.pinned(BUILT / "bare_loop")
    before = target.ask("stall", 0)["turns"]
    wait_for_sleep(target.pid)
    with rig.looplag(target.pid, "--threshold", "1ms") as recorder:
        target.ask("poll", 100)
        turns = target.ask("stall", int(options.seconds * 500 / STALL_MS))["turns"] - before
        wait_for_sleep(target.pid)
    counted = sum(
        loop["turns"] for loop in harness.report(recorder.path)["loops"] if loop["tid"] == target.pid
    )
    yield (
        "Turns counted through a storm, of the target's own count",
        f"{counted:,} of {turns:,}",
        judged(counted == turns, "exact"),
    )


def scale(rig: Rig, options: Options) -> Rows:
    targets = [servers.node_target(rig) for _ in range(options.processes)]
    for target in targets:
        target.ask("workers", WORKERS)
    loops = len(targets) * (WORKERS + 1)
    what, start_s = f"{loops} loops in {len(targets)} processes", time.monotonic()
    with rig.looplag(*(target.pid for target in targets), loops=loops) as recorder:
        yield f"{what}: until all are found", f"{time.monotonic() - start_s:.1f} s", ""
        yield from own_use(what, recorder, lambda: time.sleep(options.seconds), 3, 150)


def start_and_exit(rig: Rig, options: Options) -> Rows:
    def once() -> tuple[float, float, float]:
        start_s = time.monotonic()
        process = rig.start(
            harness.LOOPLAG, "record", target.pid, "-o", "-", stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        assert process.stdout.readline(), process.stderr.read()
        live_s = time.monotonic()
        assert any(json.loads(line)["type"] == "loop" for line in process.stdout), process.stderr.read()
        found_s = time.monotonic()
        process.send_signal(signal.SIGINT)
        process.communicate()
        return live_s - start_s, found_s - start_s, time.monotonic() - found_s

    target = servers.node_target(rig)
    runs = [once() for _ in range(options.pairs)]
    live, found, gone = (estimate(1000 * seconds for seconds in column) for column in zip(*runs, strict=True))
    yield "From start to the recording's first line", live.text(" ms", 0), live.against(300, " ms")
    yield "From start to the line of an idle Node's loop", found.text(" ms", 0), ""
    yield "From SIGINT to exit", gone.text(" ms", 0), ""


PARTS = (stall_length, added_to_target, healthy, storm, exact_count, scale, start_and_exit)


def all_rows(options: Options) -> Rows:
    for part in PARTS:
        if options.wants(part.__name__):
            with new_rig() as rig:
                yield from part(rig, options)


def main() -> None:
    options = parse_options(
        f"{__doc__} For --only, the parts are {', '.join(part.__name__ for part in PARTS)}.",
        pairs=(15, 1, "rounds of stalls, and starts"),
        seconds=(10.0, 0.5, "how long looplag's own use is measured"),
        processes=(64, 2, "Node processes of four loops, each woken 20 times a second"),
    )
    print_machine()
    print_table(
        ["What", "Measured", "Target"],
        all_rows(options),
        f"`looplag record`; its CPU time is over {options.seconds:g} s, after start-up. {INTERVALS} "
        f"{PINNING}",
    )


if __name__ == "__main__":
    main()
