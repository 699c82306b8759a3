"""Recordings of exactly the turns that a test names. Times are in milliseconds."""

import json
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from harness import BUILD

Json = dict[str, Any]


def place(function: str, file: str = "/srv/app/server.js", line: int = 10) -> Json:
    return {"function": function, "file": file, "line": line}


def turn(at: float, own: float, *stack: Json, queued: float = 0, startup: bool = False) -> Json:
    return {"at": at, "own": own, "queued": queued, "startup": startup, "stack": stack or [place("handle")]}


def loop(turns: Iterable[Json] = (), script: str = "server.js", wait: str = "epoll") -> Json:
    return {"script": script, "wait": wait, "turns": sorted(turns, key=lambda turn: turn["at"])}


class Recordings:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.count = 0

    def __call__(self, *loops: Json, length: int = 10_000, **rest: object) -> Path:
        self.count += 1
        path = self.directory / f"scripted-{self.count}.jsonl"
        script = json.dumps({"loops": loops, "length": length, **rest}).encode()
        with path.open("wb") as file:
            subprocess.run([BUILD / "tests" / "bench" / "from_turns"], input=script, stdout=file, check=True)
        return path
