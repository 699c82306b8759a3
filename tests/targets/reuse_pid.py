"""Records two loops, ends one, and gives its PID to a third that stalls. Run in a new PID namespace."""

import json
import signal
import subprocess
import sys
from pathlib import Path

looplag, loop, path = sys.argv[1:]


def start():
    process = subprocess.Popen([loop, "epoll_wait"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    process.stdout.readline()
    return process


first, keeper = start(), start()
watch = subprocess.Popen([looplag, "--json", str(first.pid), str(keeper.pid)], stdout=subprocess.PIPE)
lines = []
while sum(json.loads(line)["type"] == "loop" for line in lines) < 2:
    lines.append(watch.stdout.readline())
first.kill()
first.wait()
Path("/proc/sys/kernel/ns_last_pid").write_text(str(first.pid - 1))
second = start()
second.stdin.write(b"doze 100\n")
second.stdout.readline()
watch.send_signal(signal.SIGINT)
Path(path).write_bytes(b"".join(lines) + watch.stdout.read())
print(json.dumps({"first_pid": first.pid, "second_pid": second.pid, "keeper_pid": keeper.pid}))
