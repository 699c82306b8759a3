"""The dashboard on real processes, and the list to pick one from."""

import os
import re
import shlex

import pytest
from harness import LOOPLAG, NODE, PYTHON, report
from screen import open_screen

# It is saved as on Windows, and has a terminal's escape on the line that blocks.
APP = """const fs = require('fs');
function readPipe(path) {
\tfs.readFileSync(path); // \x1b[2J
}
function nap(ms) {
\tAtomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Number(ms));
}
require('readline').createInterface(process.stdin).on('line', (line) => {
\tconst [name, argument] = line.split(' '), start = performance.now();
\t({ readPipe, nap })[name](argument);
\tconsole.log(performance.now() - start);
});
setTimeout(() => console.log(0), 1);
"""
LISTENER = """
import select, socket, sys
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
while True:
    select.select([server], [], [], 0.01)
"""


@pytest.fixture
def screen():
    with open_screen() as opened:
        yield opened


def test_a_hang_is_shown_live_with_its_source_and_saved(screen, processes, tmp_path):
    (tmp_path / "app.js").write_text(APP, newline="\r\n")
    os.mkfifo(tmp_path / "pipe")
    target = processes.target(NODE, tmp_path / "app.js")
    screen.run(LOOPLAG, target.pid, "--threshold", "500ms")
    screen.expect(f"node app.js pid {target.pid}", "turns/s", "live", without="PROGRAM")

    target.tell("readPipe", tmp_path / "pipe")
    screen.expect("BLOCKED", r"Right now .* readPipe app\.js:3", "^▸ongoing")
    ticks = set()
    screen.wait(
        lambda text: ticks.update(re.findall(r"stalled ≥\S+", text)) or len(ticks) > 4, "a running clock"
    )
    screen.press("Enter")
    screen.expect(", ongoing,", r"▸ +3 {6}fs\.readFileSync\(path\); // �\[2J$")
    (tmp_path / "pipe").write_text("")
    length_ms = target.answer()
    screen.expect(r"Stall +[\d.]+ s from", without="ongoing")

    screen.press("Escape")
    screen.expect(r"Culprit +readPipe", "Stalls 1 of")
    screen.type("-- ")
    screen.expect("PAUSED", "over 100 ms")
    target.ask("nap", 300)
    screen.press("s")
    text = screen.expect(r"Saved .* to looplag-[\d-]+\.jsonl", "PAUSED")
    assert "nap app.js" not in text
    screen.press("Space")
    screen.expect("live", "nap app.js")

    screen.press("q")
    screen.expect("ready\\$")
    assert "readPipe" in screen.text("-S", "-")
    assert screen.status() == 0
    (saved,) = screen.directory.glob("*.jsonl")
    assert saved.stat().st_mode & 0o777 == 0o600
    assert "readFileSync(path)" not in saved.read_text()
    hang = max(report(saved)["stalls"], key=lambda stall: stall["duration_ms"])
    assert (hang["culprit"]["line"], hang["ongoing"]) == (3, False)
    assert hang["duration_ms"] >= length_ms - 0.001


def test_a_command_s_output_stays_out_of_the_way_and_its_end_ends_the_dashboard(screen, tmp_path):
    script = (
        "setInterval(() => { console.log('noi' + 'se'); if (fs.existsSync('stop')) process.exit(); }, 10)"
    )
    screen.run(LOOPLAG, "--", NODE, "-e", script, TMPDIR=str(tmp_path))
    assert "noise" not in screen.expect("turns/s", "q quit")
    (screen.directory / "stop").touch()
    screen.expect("The output of .*node is in")
    assert screen.status() == 0
    (log,) = tmp_path.glob("looplag-*.log")
    assert "noise" in log.read_text()


def test_the_picker_lists_loops_in_its_own_namespace_and_watches_the_one_picked(screen):
    (screen.directory / "listener.py").write_text(LISTENER)
    (screen.directory / "timer.js").write_text("setInterval(() => {}, 10); console.log()")
    os.mkfifo(screen.directory / "ready")
    script = f"""
        sleep 600 </dev/null &
        {shlex.quote(PYTHON)} listener.py >ready & read -r port <ready; echo $port >port
        {shlex.quote(NODE)} timer.js --password=hunter2 </dev/null >ready & read -r _ <ready
        {shlex.quote(str(LOOPLAG))}
    """
    screen.run("unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c", script)
    text = screen.expect("pick a process to watch, 1 of 2", r"listener\.py\n.* node timer\.js$", "q quit")
    assert re.search(rf"^▸.* {(screen.directory / 'port').read_text().strip()} +python", text, re.M)
    assert "sleep" not in text and "hunter2" not in text
    screen.type("/TIMER\n")
    pid = re.search(r"▸ +(\d+)", screen.expect("1 of 1", r"^▸.*timer\.js", without="listener"))[1]
    screen.press("Enter")
    screen.expect(f"node timer.js pid {pid}", "turns/s")
    screen.press("q")
    assert screen.status() == 0
