"""The line, the call and the cause of stalls in CPython, on $LOOPLAG_PYTHON."""

import json
import urllib.request
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import PYTHON, TARGETS, Processes, wait_until
from truth import own_cause, stalls_during

APP = TARGETS / "python_app.py"
LOOPS = ["asyncio", "uvloop"]
ACTIONS = {
    "spin": ("cpu", None),
    "sleep": ("sleep", "time.sleep"),
    "parse": ("cpu", "json.loads"),
    "match": ("cpu", "re.match"),
    "compiled_match": ("cpu", "re.Pattern.match"),
    "receive": ("network", "socket.recv"),
    "child": ("child", "subprocess.run"),
    "system": ("child", "os.system"),
    "collect": ("gc", "gc.collect"),
    "lock": ("lock", "lock.acquire"),
}


def python_frames(stall):
    return [[f["function"], f["file"], f["line"]] for f in stall["stack"] if f["kind"] == "python"]


def get_menu(port, seconds):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{port}/menu?seconds={seconds}") as response:
        return json.load(response)


@pytest.fixture(scope="module", params=LOOPS)
def run(request, tmp_path_factory):
    """One recording of everything that the target can do."""
    with Processes(tmp_path_factory.mktemp("python")) as processes:
        target = processes.target(PYTHON, APP, request.param)
        port = target.ask("serve")["port"]
        recorder = processes.record(target.pid, loops=1)
        spans = {action: target.ask(action) for action in [*ACTIONS, "gil"]}
        spans["cold"] = get_menu(port, 0.05)
        for _ in range(70):
            get_menu(port, 0)
        spans["warm"] = get_menu(port, 0.05)
        spans["churn"] = target.ask("churn")
        workers = target.ask("in_workers")["tids"]
        outside = target.ask("leave")["work"]
        target.ask()
        spans["second_run"] = target.ask("sleep")
        outside += target.ask("leave")["work"]
        yield SimpleNamespace(
            target=target, report=recorder.stop(), spans=spans, workers=workers, outside=outside
        )


@pytest.mark.parametrize("action", ACTIONS)
def test_the_line_the_call_and_the_cause_are_named(run, action):
    span = run.spans[action]
    [stall] = stalls_during(run.report, span)
    culprit = stall["culprit"]
    assert (culprit["function"], culprit["file"], culprit["line"]) == (action, str(APP), span["line"])
    assert (own_cause(stall), stall["api"]) == ACTIONS[action]
    assert stall["duration_ms"] * 1e6 >= 0.99 * (span["end_ns"] - span["start_ns"])


def test_a_wait_for_the_gil_blames_no_line(run):
    [stall] = stalls_during(run.report, run.spans["gil"])
    assert (own_cause(stall), stall["api"], stall["culprit"]) == ("lock", "GIL", None)


@pytest.mark.parametrize("state", ["cold", "warm"])
def test_every_frame_of_an_aiohttp_app_agrees_with_traceback(run, state):
    [stall] = stalls_during(run.report, run.spans[state])
    assert len(run.spans[state]["stack"]) > 15
    assert python_frames(stall) == run.spans[state]["stack"]
    assert stall["api"] == "time.sleep"


def test_workers_that_poll_sockets_are_not_loops(run):
    assert run.target.pid not in run.workers
    assert {item["tid"] for item in run.report["loops"] + run.report["stalls"]} == {run.target.pid}


def test_work_between_and_after_loops_is_no_stall(run):
    assert [stalls_during(run.report, span) for span in run.outside] == [[]] * 6
    [stall] = stalls_during(run.report, run.spans["second_run"])
    assert stall["culprit"]["function"] == "sleep"


def test_the_version_is_named(run):
    assert run.report["loops"][0]["runtime"] == f"python {run.target.ready['version']}"


def test_freed_code_is_never_given_its_successors_name(run):
    [stall] = stalls_during(run.report, run.spans["churn"])
    frames = [frame for entry in stall["profile"] for frame in python_frames(entry)]
    made = [frame for frame in frames if frame[1].startswith("/made/") and frame[0] != "<module>"]
    for function, file, line in made:
        assert (file, line) == (f"/made/{function[1:]}.py", int(function[1:]) % 7 + 1)
    # The reader is late for most: without the check those would bear the name of the one then running.
    assert any(frame[0] == "(unresolved)" for frame in frames)


@pytest.mark.parametrize("loop", LOOPS)
def test_a_thread_in_a_pid_namespace_that_hung_before_the_attach(processes, loop):
    target = processes.target("unshare", "--pid", "--fork", PYTHON, APP, loop, "thread")
    pid = int(Path(f"/proc/{target.pid}/task/{target.pid}/children").read_text())
    line = target.ask("hang")["line"]
    wait_until(
        lambda: any("pipe" in path.read_text() for path in Path(f"/proc/{pid}").glob("task/*/wchan")),
        "the hang",
    )
    recorder = processes.record(pid, loops=1)
    wait_until(lambda: recorder.events("stall"), "the stall")
    [stall] = recorder.stop()["stalls"]
    assert target.ready["pid"] == 1 and stall["tid"] != pid
    assert stall["ongoing"] and stall["lower_bound"]
    assert (stall["culprit"]["function"], stall["culprit"]["line"], stall["api"]) == ("hang", line, "os.read")


def test_a_forked_worker(processes):
    target = processes.target(PYTHON, APP, "fork")
    recorder = processes.record(target.pid, loops=1)
    span = target.ask("sleep")
    target.ask("in_workers")
    [stall] = stalls_during(recorder.stop(), span)
    assert (stall["pid"], stall["culprit"]["line"]) == (target.ready["pid"], span["line"])
