"""A Node whose heap cannot be read: native frames still work, and so does a perf map."""

import os
import shutil
from pathlib import Path

import pytest
from harness import NODE, TARGETS
from node_naming import attach, guilty_lines
from truth import stall_during

STALLS = TARGETS / "stalls.js"


def disguise(processes, directory):
    """A copy of Node that lacks one of V8's constants, and the environment to run it in."""
    pid = processes.target(NODE, STALLS).pid
    program = Path(f"/proc/{pid}/exe").resolve()
    libraries = [
        line.split()[-1] for line in Path(f"/proc/{pid}/maps").read_text().splitlines() if "libnode" in line
    ]
    original = Path(libraries[0]) if libraries else program
    copy = directory / original.name
    copy.write_bytes(original.read_bytes().replace(b"v8dbg_type_Script__", b"v8dbg_type_Absent__"))
    shutil.copymode(original, copy)
    return (program, {**os.environ, "LD_PRELOAD": str(copy)}) if libraries else (copy, None)


@pytest.mark.parametrize("tier", [[], ["--no-opt"], ["--no-opt", "--no-sparkplug"]], ids=" ".join)
def test_it_says_why_and_guesses_nothing(processes, tmp_path, tier):
    node, environment = disguise(processes, tmp_path)
    flags = ["--perf-basic-prof", "--interpreted-frames-native-stack", *tier]
    bare = processes.target(node, STALLS, env=environment)
    mapped = processes.target(node, *flags, STALLS, env=environment, cwd=tmp_path)
    processes.callback(Path(f"/tmp/perf-{mapped.pid}.map").unlink)
    recorder = attach(processes, [bare, mapped])
    spans = bare.ask("exec", 60), mapped.ask("busy", 100)
    report = recorder.stop()

    assert sorted(loop["pid"] for loop in report["loops"]) == sorted([bare.pid, mapped.pid])
    assert any("v8dbg_type_Script" in notice["text"] for notice in recorder.events("notice"))
    stall = stall_during(report, spans[0], bare.pid)
    assert (stall["cause"], stall["phase"], stall["culprit"]) == ("child", "timers", None)
    assert "uv_run" in [frame["function"] for frame in stall["stack"]]

    culprit = stall_during(report, spans[1], mapped.pid)["culprit"]
    assert (culprit["function"], culprit["precision"]) == ("busyLoop", "definition")
    assert culprit["line"] == guilty_lines(STALLS)["busy"] - 1
