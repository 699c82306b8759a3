"""The line, the call, the phase and the cause of stalls in Node, on $LOOPLAG_NODE."""

import os
import signal
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import NODE, ROOT, TARGETS, Processes, wait_until
from node_naming import CHURN, attach, guilty_lines, judge_churn, profiles
from truth import stall_during

STALLS = TARGETS / "stalls.js"
BUNDLED = TARGETS / "bundled"
LINES = guilty_lines(STALLS)
STALL_MS = 100

# kind: function, api, phase, pattern, cause
KINDS = {
    "busy": ("busyLoop", None, "timers", "one callback", "cpu"),
    "json": ("parseJson", "JSON.parse", "timers", "one callback", "cpu"),
    "pbkdf2": ("hashPassword", "crypto.pbkdf2Sync", "timers", "one callback", "cpu"),
    "regexp": ("matchPattern", "RegExp", "timers", "one callback", "cpu"),
    "sort": ("sortNumbers", "Array.sort", "timers", "one callback", "cpu"),
    "file": ("readWholeFile", "fs.readFileSync", "timers", "one callback", "file"),
    "fifo": ("readWholeFile", "fs.readFileSync", "timers", "one callback", "file"),
    "exec": ("runCommand", "child_process.execSync", "timers", "one callback", "child"),
    "deflate": ("compress", "zlib.deflateSync", "timers", "one callback", "cpu"),
    "atomics": ("waitOnAtomic", "Atomics.wait", "timers", "one callback", "lock"),
    "nexttick": ("tickAgain", None, "nexttick", "nextTick starvation", "cpu"),
    "promises": ("chainAgain", None, "microtasks", "promise starvation", "cpu"),
    "callbacks": ("shortCallback", None, "check", "many callbacks", "cpu"),
    "innocent": ("parseThenInnocent", "JSON.parse", "timers", "one callback", "cpu"),
    "a_then_b": ("stepB", None, "timers", "one callback", "cpu"),
    "gc": ("collectGarbage", None, "timers", "one callback", "gc"),
    "worker": ("busyLoop", None, "timers", "one callback", "cpu"),
    "endless": ("endlessLoop", None, "timers", "one callback", "cpu"),
}
SAME_LINE = {"fifo": "file", "worker": "busy", "a_then_b": "b"}
SLEEPS = {"fifo", "exec", "atomics"}
PHASES = ["check", "poll", "pending", "close", "nexttick", "microtasks"]


def read_slow_fifo(target, path):
    os.mkfifo(path)
    target.tell("file", 0, path)
    with path.open("w"):
        time.sleep(STALL_MS / 1000)
    return target.answer()


def read_large_file(target, path):
    with path.open("w") as file:
        file.truncate(200 << 20)
    span = target.ask("file", 0, path)
    path.unlink()
    return span


def await_ongoing(recorder, function):
    def find():
        stalls = recorder.events("stall")
        return [s for s in stalls if s["ongoing"] and s["culprit"] and s["culprit"]["function"] == function]

    start_ns = wait_until(find, f"a stall in {function}")[-1]["start_ns"]
    return {"start_ns": start_ns, "end_ns": start_ns}


def make_bundle(path):
    esbuild = [
        ROOT / "tests/node_modules/.bin/esbuild",
        "--bundle",
        "--minify",
        "--sourcemap",
        "--platform=node",
    ]
    subprocess.run([*esbuild, BUNDLED / "server.ts", f"--outfile={path}"], check=True, capture_output=True)
    return path


def stall_in_every_way(target, directory):
    spans = {
        "file": read_large_file(target, directory / "large"),
        "fifo": read_slow_fifo(target, directory / "fifo"),
        **{f"in {phase}": target.ask("busy", 30, phase) for phase in PHASES},
    }
    target.ask("pool", 300, "crypto")
    for kind in ["comparator", *KINDS]:
        if kind not in spans and kind != "endless":
            spans[kind] = target.ask(kind, 2 * STALL_MS if kind == "a_then_b" else STALL_MS)
    return spans


def stop_while_busy(target):
    target.tell("stopped", 20)
    wait_until(lambda: "State:\tT" in Path(f"/proc/{target.pid}/status").read_text(), "the stop")
    time.sleep(STALL_MS / 1000)
    target.process.send_signal(signal.SIGCONT)
    return target.answer()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """One recording, with default settings, of everything that three programs can do."""
    directory = tmp_path_factory.mktemp("node")
    with Processes(directory) as processes:
        scripts = STALLS, TARGETS / "express_app.js", make_bundle(directory / "bundle.js")
        target, express, bundle = targets = [processes.target(NODE, script) for script in scripts]
        recorder = attach(processes, targets)
        spans = {"bundle": bundle.ask("menu", STALL_MS), "cold": express.ask("block")}
        express.ask("warm", 2000)
        spans |= {"warm": express.ask("block"), "stopped": stop_while_busy(target)}
        spans |= stall_in_every_way(target, directory)
        target.tell("endless")
        spans["endless"] = await_ongoing(recorder, "endlessLoop")
        report = recorder.stop()
        (worker_tid,) = (loop["tid"] for loop in report["loops"] if loop["tid"] != loop["pid"])
        tids = {"bundle": bundle.pid, "cold": express.pid, "warm": express.pid, "worker": worker_tid}
        stalls = {
            kind: stall_during(report, span, tids.get(kind, target.pid)) for kind, span in spans.items()
        }
        return SimpleNamespace(
            target=target, report=report, spans=spans, stalls=stalls, events=recorder.events()
        )


@pytest.fixture(scope="module")
def fine_run(tmp_path_factory):
    """One recording at a low threshold, which samples faster."""
    with Processes(tmp_path_factory.mktemp("node")) as processes:
        target, churn = targets = [processes.target(NODE, STALLS), processes.target(*CHURN)]
        recorder = attach(processes, targets, "--threshold", "2ms")
        target.ask("busy", 30)
        # The first sleep makes looplag read the kernel's symbols, and the heap would move on meanwhile.
        target.ask("atomics", 30)
        wait_until(lambda: any("lock" in s["time_ms"] for s in recorder.events("stall")), "the sleep")
        spans = {ms: [target.ask("busy", ms) for _ in range(5)] for ms in (3, 8)}
        for _ in range(15):
            churn.ask("churn", 30)
        report = recorder.stop()
        stalls = {ms: [stall_during(report, span, target.pid) for span in spans[ms]] for ms in spans}
        return SimpleNamespace(stalls=stalls, churn=judge_churn(recorder.events(), churn.pid))


def place(frame):
    return frame and (frame["function"], frame["file"], frame["line"])


@pytest.mark.parametrize("kind", KINDS)
def test_kind(run, kind):
    function, api, phase, pattern, cause = KINDS[kind]
    stall = run.stalls[kind]
    assert place(stall["culprit"]) == (function, str(STALLS), LINES[SAME_LINE.get(kind, kind)]), stall
    assert (stall["api"], stall["phase"], stall["cause"]) == (api, phase, cause), stall
    # One sleep is one sample, which says nothing of how many callbacks ran.
    assert stall["pattern"] == pattern or (kind in SLEEPS and stall["pattern"] is None), stall
    assert stall["ongoing"] == (kind == "endless")


@pytest.mark.parametrize("phase", PHASES)
def test_phase(run, phase):
    assert run.stalls[f"in {phase}"]["phase"] == phase


def test_a_comparator_shares_its_line_and_call_with_the_sort(run):
    stall = run.stalls["comparator"]
    assert (stall["culprit"]["line"], stall["api"]) == (LINES["comparator"], "Array.sort")


def test_the_lesser_consumer_keeps_its_share(run):
    stall = run.stalls["a_then_b"]
    (profile,) = (
        profile for event, profile in profiles(run.events) if event["start_ns"] == stall["start_ns"]
    )
    in_a_ms = sum(ms for stack, ms in profile if any(frame["function"] == "stepA" for frame in stack))
    assert 0.02 < in_a_ms / stall["duration_ms"] < 0.25


def test_only_the_main_thread_and_the_worker_are_loops(run):
    runtimes = [loop["runtime"] for loop in run.report["loops"] if loop["pid"] == run.target.pid]
    assert runtimes == [f"node {run.target.ready['node']}"] * 2


def test_the_pool_is_seen_with_its_work(run):
    (pool,) = (process["pool"] for process in run.report["processes"] if process["pid"] == run.target.pid)
    assert pool["threads"] == 4
    assert pool["busy_ms"]["crypto"] > 0


def test_a_stopped_process_blames_no_line(run):
    stall = run.stalls["stopped"]
    assert (stall["cause"], stall["culprit"]) == ("stopped", None)


@pytest.mark.parametrize("state", ["cold", "warm"])
def test_express_agrees_with_v8(run, state):
    frames = [frame for frame in run.stalls[state]["stack"] if frame["kind"] == "js" and frame["file"]]
    assert len(frames) > 50
    assert [[*place(frame), frame["column"]] for frame in frames] == run.spans[state]["frames"]


def test_a_bundle_is_named_by_its_sources(run):
    stall = run.stalls["bundle"]
    lines = guilty_lines(*BUNDLED.iterdir())
    assert [place(frame) for frame in stall["stack"] if frame["owner"] == "app"] == [
        ("sumPrices", str(BUNDLED / "prices.ts"), lines["bundle"]),
        ("loadMenu", str(BUNDLED / "server.ts"), lines["caller"]),
    ]
    assert stall["phase"] == "microtasks"


@pytest.mark.parametrize("ms", [3, 8])
def test_short_stalls_are_named_at_a_low_threshold(fine_run, ms):
    culprits = [place(stall["culprit"]) for stall in fine_run.stalls[ms]]
    # A stall of one or two samples can have them fall on the clock that the loop reads.
    assert culprits.count(("busyLoop", str(STALLS), LINES["busy"])) >= 3, culprits


def test_a_moving_heap_gives_no_wrong_name(fine_run):
    samples, time_ms, wrong = fine_run.churn
    assert samples > 100
    assert not wrong
    assert time_ms["line"] > sum(time_ms.values()) / 2
