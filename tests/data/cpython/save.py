"""Saves the memory of a blocked handler, and its traceback, for tests/unit/test_cpython.c.

Usage: pythonX.Y save.py build/tests/unit/test_cpython
"""

import asyncio
import ctypes
import os
import socket
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path

APP = """
class Café:
    def __init__(self, peer):
        self.menu = len(peer.recv(int("1")))


def 菜单(peers):
    for peer in peers:
        yield Café(
            peer,
        )


async def handle(peers):
    return sorted(
        [peers], key=lambda peers: list(菜单(peers))
    )
"""


class Ready:
    def recv(self, size):
        return b""


app = {}
exec(compile(APP, "/srv/app/shop.py", "exec"), app)
for _ in range(100):  # so that the calls are specialized
    list(app["菜单"]([Ready()]))
ours, theirs = socket.socketpair()
thread = threading.Thread(target=asyncio.run, args=[app["handle"]([ours])], daemon=True)
thread.start()
while "unix_stream" not in Path(f"/proc/self/task/{thread.native_id}/wchan").read_text():
    time.sleep(0.01)

stem = Path(__file__).with_name("{}.{}".format(*sys.version_info))
runtime = ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, "_PyRuntime"))
frames = traceback.walk_stack(sys._current_frames()[thread.ident])
lines = [f"{frame.f_code.co_qualname} ({frame.f_code.co_filename}:{line})\n" for frame, line in frames]
Path(f"{stem}.txt").write_text("".join(lines))
facts = map(str, [os.getpid(), sys.hexversion, runtime, thread.native_id])
Path(f"{stem}.memory").write_bytes(subprocess.check_output([sys.argv[1], "--save", *facts]))
