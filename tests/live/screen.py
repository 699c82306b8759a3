"""A real terminal to type into and read: an interactive shell in a tmux server of its own."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import wait_until


class Screen:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.runs = 0

    def tmux(self, *args: object) -> str:
        argv = ["tmux", "-u", "-f", "/dev/null", "-S", str(self.directory / "socket"), *map(str, args)]
        environment = {**os.environ, "LC_ALL": "C.UTF-8", "TZ": "UTC", "PS1": "ready$ "}
        environment.pop("NO_COLOR", None)
        return subprocess.run(argv, env=environment, check=True, capture_output=True, text=True).stdout

    def resize(self, columns: int, rows: int) -> None:
        self.tmux("resize-window", "-x", columns, "-y", rows)
        # tmux tells the terminal a moment later.
        terminal = os.open(self.tmux("display", "-p", "#{pane_tty}").strip(), os.O_RDONLY | os.O_NOCTTY)
        try:
            wait_until(lambda: os.get_terminal_size(terminal) == (columns, rows), "the new size")
        finally:
            os.close(terminal)

    def run(self, *argv: object, **environment: str) -> None:
        """Types a command into the shell."""
        self.runs += 1
        settings = [f"{name}={value}" for name, value in {"TERM": "screen-256color", **environment}.items()]
        command = shlex.join(["env", *settings, *map(str, argv)])
        (self.directory / "run").write_text(f"ulimit -c 0; stty -g >modes; echo $$ >pid; exec {command}\n")
        self.type("clear; sh run\n")

    def pid(self) -> int:
        return int((self.directory / "pid").read_text())

    def type(self, text: str) -> None:
        self.tmux("send-keys", "-l", "--", text)

    def press(self, *keys: str) -> None:
        self.tmux("send-keys", "--", *keys)

    def text(self, *options: str) -> str:
        return self.tmux("capture-pane", "-p", *options)

    def wait(self, condition: Callable[[str], object], what: object) -> str:
        shown = [""]

        def holds() -> object:
            shown[0] = self.text()
            return condition(shown[0])

        try:
            wait_until(holds, what)
        except AssertionError as failure:
            raise AssertionError(f"{failure}, on this screen:\n{shown[0]}") from None
        return shown[0]

    def expect(self, *patterns: str, without: str = "(?!)") -> str:
        """Waits for a screen that matches every regular expression, and returns it."""
        return self.wait(
            lambda text: (
                all(re.search(pattern, text, re.M) for pattern in patterns)
                and not re.search(without, text, re.M)
            ),
            (patterns, without),
        )

    def status(self) -> int:
        """Waits for the shell, checks that the terminal is as it was, and returns the exit status."""
        self.wait(lambda _: self.tmux("display", "-p", "#{pane_current_command}") == "bash\n", "the shell")
        self.expect(r"ready\$$")
        self.runs += 1
        self.type(f'echo "status {self.runs}:$? $(stty -g | cmp - modes && echo same)."\n')
        found = re.search(rf"status {self.runs}:(\d+) (\w*)\.", self.expect(rf"status {self.runs}:\d+ .*\."))
        assert found and found[2] == "same", self.text()
        modes = self.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{mouse_any_flag}")
        assert modes == "0 1 0\n"
        return int(found[1])


@contextlib.contextmanager
def open_screen(columns: int = 80, rows: int = 24) -> Iterator[Screen]:
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="looplag-") as directory:
        screen = Screen(Path(directory))
        shell = ["env", "PS1=ready$ ", "HISTFILE=", "bash", "--norc", "--noprofile"]
        screen.tmux(
            "set",
            "-g",
            "status",
            "off",
            ";",
            "new-session",
            "-d",
            "-x",
            columns,
            "-y",
            rows,
            "-c",
            directory,
            *shell,
        )
        shell_pid = int(screen.tmux("display", "-p", "#{pane_pid}"))
        try:
            screen.resize(columns, rows)
            screen.expect(r"ready\$")
            yield screen
        finally:
            for child in Path(f"/proc/{shell_pid}/task/{shell_pid}/children").read_text().split():
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(int(child), signal.SIGKILL)
            screen.tmux("kill-server")
