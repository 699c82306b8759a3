"""Every view of the dashboard, driven in tmux on a fixed recording."""

import json
import os
import re
import signal
import subprocess

import pytest
from harness import BUILD, LOOPLAG, looplag, report
from screen import open_screen

FIRST_SCREEN = (r"BLOCKED +3 of 5 loops behind, worst python3 app\.py 4282", r"q quit")
UNKNOWN_KEY = "\x1b[45;2~"
WHEEL_DOWN = "\x1b[<65;10;10M"


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    directory = tmp_path_factory.mktemp("recordings")
    for name in ("rich", "healthy"):
        with (directory / f"{name}.jsonl").open("w") as file:
            subprocess.run([BUILD / "tests" / "bench" / "synthesize", name], stdout=file, check=True)
    return directory


@pytest.fixture
def rich(recordings):
    return recordings / "rich.jsonl"


@pytest.fixture
def screen():
    with open_screen() as opened:
        yield opened


@pytest.fixture(scope="module", params=[(80, 24), (200, 60)], ids=["80x24", "200x60"])
def sized_screen(request):
    with open_screen(*request.param) as opened:
        yield opened


@pytest.fixture
def dashboard(sized_screen, rich):
    sized_screen.run(LOOPLAG, "replay", rich)
    sized_screen.expect(*FIRST_SCREEN)
    yield sized_screen
    sized_screen.press("C-c")
    assert sized_screen.status() == 0


def milliseconds(text, name):
    number, unit = re.search(rf"{name} ([\d.]+) (m?s)", text).groups()
    return float(number) * (1 if unit == "ms" else 1000)


def test_loops_view_leads_with_the_hang_and_agrees_with_the_report(dashboard, rich):
    dashboard.expect(
        r"stalled ≥4\.20 s +execute core\.py:702 from .*orders\.py:31",
        r"^▸ 4282 .*app\.py .*STALLED",
        r"4252 .*healthy .* 87% ",
        r"thread pool is saturated, mostly by crypto",
        r"execute .*pg8000/core\.py:702 ← culprit",
    )
    dashboard.press("o", "o", "o", "j")
    dashboard.expect("↓POOL", r"^▸ 4252", "No stall over 10 ms")
    dashboard.type("/4242\n\n")
    text = dashboard.expect(r"only node server\.js pid 4242", r"loadMenu menu\.js:41 · file", "turns/s", "█")
    loop = next(loop for loop in report(rich)["loops"] if loop["pid"] == 4242)
    assert milliseconds(text, "p99") == pytest.approx(loop["delay_ms"]["p99"], rel=0.01)
    assert milliseconds(text, "max") == pytest.approx(loop["delay_ms"]["max"], rel=0.01)
    assert milliseconds(text, "timers late p99") == pytest.approx(loop["timer_late_ms"]["p99"], rel=0.01)
    assert f"{loop['utilization']:.0%} utilized" in text
    assert "PROGRAM" not in text


def test_stalls_view_filters_and_opens_a_stall(dashboard, rich):
    count = len(report(rich)["stalls"])
    dashboard.press("Tab")
    dashboard.expect(f"Stalls 1 of {count} over 10 ms", r"^▸ongoing", r"runqueue .* not the code")
    dashboard.press("G")
    dashboard.expect(f"Stalls {count} of {count}", r"^▸12:00:00")
    dashboard.type("/MENU.js:41\nG")
    dashboard.expect(r"Stalls 3 of 3", r"1\.36 s +4242 +file +poll +loadMenu", without="debugCommand")
    dashboard.press("Enter")
    dashboard.expect(
        r"Culprit +loadMenu /srv/app/menu\.js:41",
        r"file +1\.26 s +93%",
        r"fs\.promises\.readFile",
        "A recording holds no source text",
        r"… \d+ runtime frames",
    )
    dashboard.press("f", "End")
    dashboard.expect("uv_run", without="runtime frames")
    dashboard.press("Escape")
    dashboard.expect("Stalls 3 of 3")
    dashboard.press("Escape")
    dashboard.expect(f"of {count} over", without="Filter")


def test_window_and_threshold_narrow_the_stalls(dashboard, rich):
    stalls = report(rich)["stalls"]
    dashboard.press("2", "-")
    dashboard.expect("This recording holds only the stalls over 10 ms")
    dashboard.press("+", "+")
    dashboard.expect(f"of {sum(stall['duration_ms'] >= 50 for stall in stalls)} over 50 ms")
    dashboard.press("-", "-", "w")
    recent = sum(stall["start_ns"] / 1e6 + stall["duration_ms"] >= 8050e3 for stall in stalls)
    dashboard.expect("last 10 s", f"of {recent} over 10 ms")


def test_culprits_view_ranks_lines(dashboard):
    dashboard.press("3", "Down")
    dashboard.expect(
        r"4\.26 s +32% .* network +execute.*\n▸ 1\.76 s +13% .* 3 +1\.36 s +file +loadMenu menu\.js:41",
        r"loadMenu /srv/app/menu\.js:41 ← culprit",
    )
    dashboard.press("Enter")
    dashboard.expect(r"Stall +1\.36 s from 12:00:00")


def test_distribution_view_accounts_for_all_the_time(dashboard):
    dashboard.press("4")
    text = dashboard.expect(
        r"Own delay +0 ", r"20-50 ms .*│.*░", r"0-0\.1 ms +\d+%", r" 12:01:00\n(.*\n)*.*q quit"
    )
    shares = re.findall(r"^ +(?:> |[\d.]+-)[\d.]+ m?s +<?([\d.]+)%", text, re.M)
    assert sum(map(float, shares)) + int(re.search(r"idle (\d+)%", text)[1]) == pytest.approx(100, abs=2)


def test_flame_view_moves_and_zooms(dashboard):
    dashboard.press("5")
    dashboard.expect("▸all stalls", "▏getMenu", "▏Orders.fetch")
    dashboard.press("Down", "Right")
    dashboard.expect("▸<module>", r"/srv/api/app\.py")
    dashboard.press("Left", "j", "j", "Enter")
    dashboard.expect("^ ▸getMenu$", "^ ▏loadMenu$", without="Orders.fetch *▏|▏Orders.fetch")
    dashboard.press("Escape")
    dashboard.expect("▸getMenu", "▏Orders.fetch")


def test_help_has_the_warnings_in_full_and_the_keys(dashboard):
    dashboard.press("?")
    dashboard.expect(
        r"Use an official build\.", "Stack samples lost: 3", r"↑ ↓ k j +move", without="save what"
    )
    dashboard.press("End")
    dashboard.expect("Pool full")
    dashboard.press("q")
    dashboard.expect(*FIRST_SCREEN)


def test_seeking_back_and_playing_give_the_same_screen(screen, rich):
    screen.run(LOOPLAG, "replay", rich)
    at_end = screen.expect(*FIRST_SCREEN, "end 1:00/1:00")
    screen.press("Left", "Left")
    screen.expect("paused 0:40/1:00", without="STALLED")
    screen.press("0")
    screen.expect("paused 0:00/1:00", "NO VERDICT")
    screen.type(".....]]]]]] ")
    screen.expect("end 64x 1:00/1:00")
    screen.type("[[[[[[")
    screen.wait(lambda text: text == at_end, "the same screen")
    screen.press("q")
    assert screen.status() == 0

    screen.run(LOOPLAG, "replay", "--from", "20s", "--speed", "0.25", rich)
    screen.expect(r"play 0\.25x 0:2\d/1:00", "Space pause")


def test_healthy_is_said_only_of_what_was_measured(screen, recordings, tmp_path):
    lines = (recordings / "healthy.jsonl").read_text().splitlines(keepends=True)
    notice = {"type": "notice", "kind": "not_measured", "pid": 7, "text": "its loop cannot be seen."}
    for kept, expected in (
        (lines, ["HEALTHY +node server.js pid 4242", "none: no stall over 10 ms"]),
        (lines[:1], ["NO VERDICT +No event loop has been seen yet"]),
        ([*lines[:5], json.dumps(notice) + "\n"], ["NO VERDICT +node", "Not measured, pid 7: its loop"]),
    ):
        (tmp_path / "cut.jsonl").write_text("".join(kept))
        screen.run(LOOPLAG, "replay", tmp_path / "cut.jsonl")
        screen.expect(*expected)
        screen.type("2\n3\n4\n5jl\n1w+ ?")
        screen.expect("Keys")
        screen.type("qq")
        assert screen.status() == 0


def test_wide_and_hostile_names_stay_in_their_cells(screen, rich):
    screen.run(LOOPLAG, "replay", rich)
    screen.expect(*FIRST_SCREEN)
    title = screen.tmux("display", "-p", "#{pane_title}")
    screen.type("2/4262\n")
    screen.expect("�]0;ti", r"[\u3000-\u9fff].*\.js:4$", "q quit")
    screen.type("/\x15日\n")
    screen.expect("Filter +日", "4262", without=" 4242 ")
    assert screen.tmux("display", "-p", "#{pane_title}") == title


@pytest.mark.parametrize(
    ("environment", "colours", "is_ascii"),
    [
        ({}, {"basic", "256"}, False),
        ({"TERM": "screen"}, {"basic"}, False),
        ({"NO_COLOR": "1"}, set(), False),
        ({"LC_ALL": "C", "TERM": "vt100"}, set(), True),
    ],
)
def test_plainer_terminals(screen, rich, environment, colours, is_ascii):
    screen.run(LOOPLAG, "replay", rich, **environment)
    text = screen.expect(*FIRST_SCREEN, r"^[▸>] 4282 .*STALLED", "4272 .* blocked")
    assert text.isascii() == is_ascii
    patterns = {"basic": r"\x1b\[[34][0-7]m", "256": r"\x1b\[[34]8;5;"}
    assert {name for name, pattern in patterns.items() if re.search(pattern, screen.text("-e"))} == colours


def test_every_view_survives_any_size(screen, rich):
    screen.run(LOOPLAG, "replay", rich)
    screen.expect(*FIRST_SCREEN)
    for columns, rows in [(1, 1), (2, 50), (150, 2), (33, 9)]:
        screen.resize(columns, rows)
        for keys in ("2", "\n", "3", "4", "5jj", "?", "1"):
            screen.type(keys)
    screen.resize(30, 4)
    screen.expect("BLOCKED", r"p99 3\.60 s", r"stalled ≥4\.20 s")
    screen.resize(80, 24)
    screen.expect(*FIRST_SCREEN)
    screen.press("q")
    assert screen.status() == 0


def test_mouse_wheel_and_ctrl_z(screen, rich):
    screen.run(LOOPLAG, "replay", rich, TERM="xterm-256color")
    screen.expect(*FIRST_SCREEN)
    screen.type(UNKNOWN_KEY + 2 * WHEEL_DOWN)
    screen.expect("Loops 3 of 5")
    screen.press("C-z")
    screen.expect("Stopped")
    assert screen.status() == 128 + signal.SIGTSTP
    screen.resize(100, 30)
    screen.type("fg\n")
    screen.expect("Loops 3 of 5", r"\A(.*\n){29}.*q quit")
    screen.press("Down")
    screen.expect("Loops 4 of 5")
    screen.press("q")
    assert screen.status() == 0


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGABRT])
def test_signals_restore_the_terminal(screen, rich, ending):
    screen.run(LOOPLAG, "replay", rich, ASAN_OPTIONS="handle_abort=0")
    screen.expect(*FIRST_SCREEN)
    os.kill(screen.pid(), ending)
    assert screen.status() == (0 if ending in (signal.SIGTERM, signal.SIGHUP) else 128 + ending)


def test_a_terminal_that_cannot_draw_is_refused(screen, rich):
    for name in ("dumb", "no-such-terminal"):
        screen.run(LOOPLAG, "replay", rich, TERM=name)
        screen.expect(f"cannot draw on a terminal of type '{name}'")
        assert screen.status() == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "replay takes one file"),
        (["RICH", "RICH"], "replay takes one file"),
        (["RICH"], "needs a terminal"),
        (["--speed", "0", "RICH"], "from 0.25 to 64"),
        (["--speed", "nan", "RICH"], "from 0.25 to 64"),
        (["--from", "10", "RICH"], "not a duration"),
        ([__file__], "not a looplag recording"),
    ],
)
def test_bad_input(rich, arguments, message):
    result = looplag("replay", *[rich if argument == "RICH" else argument for argument in arguments])
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
