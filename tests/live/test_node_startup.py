"""A Node that blocks before it has reached its loop."""

import os

from harness import NODE, wait_until


def test_a_blocked_startup_is_named(processes, tmp_path):
    fifo, script = tmp_path / "fifo", tmp_path / "boot.js"
    os.mkfifo(fifo)
    script.write_text(
        f"function boot() {{\n  require('child_process').execSync('cat {fifo}');\n}}\nboot();\n"
    )
    recorder = processes.record("--", NODE, script)
    with fifo.open("w"):
        wait_until(lambda: [stall for stall in recorder.events("stall") if stall["api"]], "the blocking call")
    recorder.process.wait()
    stall = [stall for stall in recorder.events("stall") if stall["startup"]][-1]
    assert (stall["phase"], stall["api"]) == ("startup", "child_process.execSync")
    assert (stall["culprit"]["function"], stall["culprit"]["line"]) == ("boot", 2)
