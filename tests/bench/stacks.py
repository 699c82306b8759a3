"""What it costs looplag to read one stack of Node and of Python: the first, and each one after it."""

import subprocess

from rig import BUILT, harness, parse_options

NODE_SLEEPER = (
    "setTimeout(() => { console.log(); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); })"
)
PYTHON_SLEEPER = """
import asyncio, time
async def handle():
    print(flush=True)
    time.sleep(600)
asyncio.run(handle())
"""
SLEEPERS = {"Node": (harness.NODE, "-e", NODE_SLEEPER), "Python": (harness.PYTHON, "-c", PYTHON_SLEEPER)}


def main() -> None:
    options = parse_options(__doc__, processes=(8, 1, "copies of each program, which share their symbols"))
    for name, argv in SLEEPERS.items():
        if options.wants(name):
            print(f"\n{name}", flush=True)
            subprocess.run([BUILT / "stack_cost", str(options.processes), *argv], check=True)


if __name__ == "__main__":
    main()
