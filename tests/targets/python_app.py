"""An asyncio or uvloop server that blocks on request, and says when and on which line.

Each action's guilty line is the last of its function.
"""

import asyncio
import contextlib
import gc
import inspect
import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
import traceback

LENGTH_S = 0.08
DOCUMENT = json.dumps([1.2345678901234567e-100] * 250_000)
PATTERN = re.compile("(a+)+$")
gc.disable()
HEAP = [[] for _ in range(600_000)]
# Never accepted, so a client of it connects and then waits.
silent = socket.create_server(("127.0.0.1", 0))


def spin():
    for _ in range(4_000_000): pass  # noqa: E701  # fmt: skip


def sleep():
    time.sleep(LENGTH_S)


def parse():
    json.loads(DOCUMENT)


def match():
    re.match("(a+)+$", "a" * 20 + "b")


def compiled_match():
    PATTERN.match("a" * 20 + "b")


def receive(timeout_s=LENGTH_S):
    with socket.create_connection(silent.getsockname(), timeout=timeout_s) as peer:
        peer.recv(1)


def child():
    subprocess.run(["sleep", str(LENGTH_S)], check=True)


def system():
    os.system(f"sleep {LENGTH_S}")


def collect():
    gc.collect(), gc.collect(), gc.collect()  # noqa: B018


def lock():
    held = threading.Lock()
    held.acquire()
    held.acquire(timeout=LENGTH_S)


def gil():
    """Another thread takes the GIL, and keeps it through one long call."""
    holder = threading.Thread(target=PATTERN.match, args=["a" * 21 + "b"])
    holder.start()
    while holder.is_alive():
        time.sleep(0.001)


def hang():
    os.set_blocking(0, True)
    answer(line=last_line(hang))
    os.read(0, 1)


def churn():
    """Code that is freed at once, and whose successor takes its place in memory."""
    for serial in range(1000, 2500):
        names = {}
        source = "\n" * (serial % 7) + f"def f{serial}(): sum(range(20_000))"
        exec(compile(source, f"/made/{serial}.py", "exec"), names)
        names.pop(f"f{serial}")()


def wait_for_input():
    os.set_blocking(0, True)
    os.read(0, 1)


def answer(**fields):
    print(json.dumps(fields), flush=True)


def last_line(function):
    return max(line or 0 for _, _, line in function.__code__.co_lines())


def timed(action):
    start_ns = time.monotonic_ns()
    with contextlib.suppress(TimeoutError):
        action()
    return {"start_ns": start_ns, "end_ns": time.monotonic_ns(), "line": last_line(action)}


async def in_workers():
    def work():
        for _ in range(12):
            timed(lambda: receive(0.005))
            time.sleep(0.015)
        return threading.get_native_id()

    return {"tids": await asyncio.gather(*(asyncio.to_thread(work) for _ in range(3)))}


async def serve():
    from aiohttp import web

    def load_menu(seconds):
        start_ns = time.monotonic_ns()
        frames = time.sleep(seconds) or list(traceback.walk_stack(sys._getframe()))
        stack = [[frame.f_code.co_qualname, frame.f_code.co_filename, line] for frame, line in frames]
        return {"start_ns": start_ns, "end_ns": time.monotonic_ns(), "stack": stack}

    @web.middleware
    async def middleware(request, handler):
        return await handler(request)

    class Menu(web.View):
        async def get(self):
            return web.json_response(next(load_menu(float(s)) for s in [self.request.query["seconds"]]))

    app = web.Application(middlewares=[middleware] * 10)
    app.router.add_view("/menu", Menu)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return {"port": runner.addresses[0][1]}


async def main():
    commands = asyncio.Queue()
    asyncio.get_running_loop().add_reader(0, lambda: commands.put_nowait(os.read(0, 100).decode().strip()))
    answer(pid=os.getpid(), version="{}.{}.{}".format(*sys.version_info))
    while (command := await commands.get()) not in ("", "leave"):
        action = globals()[command]
        answer(**(await action() if inspect.iscoroutinefunction(action) else timed(action)))


def run_twice():
    """With a script's ordinary work after each run. The second loop is left open."""
    factory = __import__("uvloop").new_event_loop if "uvloop" in sys.argv else None
    for closes in (True, False):
        runner = asyncio.Runner(loop_factory=factory)
        runner.run(main())
        if closes:
            runner.close()
        answer(work=[timed(sleep), timed(spin), timed(receive)])
        wait_for_input()


# No line is blamed for a stall that was mostly a wait for a CPU, so get ahead of a busy machine.
with contextlib.suppress(PermissionError):
    os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(1))

if "fork" in sys.argv and os.fork():
    os.wait()
elif "thread" in sys.argv:
    thread = threading.Thread(target=run_twice)
    thread.start()
    thread.join()
else:
    run_twice()
