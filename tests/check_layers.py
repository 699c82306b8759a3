#!/usr/bin/python3
"""Fails if a folder includes what the table in docs/architecture.md does not allow it."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LIBRARIES = {
    "<bpf/": "libbpf",
    "<elfutils/": "libdw",
    "<curses.h": "ncurses",
    "<microhttpd.h": "libmicrohttpd",
}


def allowed_by_folder() -> dict[str, set[str]]:
    rows = re.findall(r"(?m)^\| `([a-z/]+)/` \|.*\|(.*)\|$", (ROOT / "docs" / "architecture.md").read_text())
    return {folder: {folder.removeprefix("lib/"), *re.findall(r"\w+", uses)} for folder, uses in rows}


def used_by(source: Path) -> set[str]:
    text = source.read_text()
    folders = set(re.findall(r'(?m)^#include "(\w+)/', text))
    return folders | {name for header, name in LIBRARIES.items() if f"#include {header}" in text}


def main() -> int:
    allowed = allowed_by_folder()
    faults = []
    for source in sorted(path for top in ("bpf", "cmd", "lib") for path in (ROOT / top).rglob("*.[ch]")):
        name = source.relative_to(ROOT)
        folder = next((str(parent) for parent in name.parents if str(parent) in allowed), None)
        faults += [
            f"{name} may not use {used}" for used in used_by(source) - allowed.get(folder or "", set())
        ]
    print(*faults, sep="\n", end="\n" if faults else "")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
