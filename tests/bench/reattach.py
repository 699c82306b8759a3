"""Attaches and detaches over and over on a server under load, and counts the requests that fail."""

import http.client
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import servers
from rig import harness, new_rig, parse_options


class Client(threading.Thread):
    def __init__(self, port: int) -> None:
        super().__init__(daemon=True)
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=harness.PATIENCE_S)
        self.stopping = threading.Event()
        self.answered = self.failed = 0

    def run(self) -> None:
        while not self.stopping.wait(0.001):
            try:
                self.connection.request("GET", "/")
                with self.connection.getresponse() as response:
                    is_whole = response.status == 200 and bool(response.read())
            except (OSError, http.client.HTTPException):
                is_whole = False
                self.connection.close()
            self.answered += is_whole
            self.failed += not is_whole


def main() -> None:
    options = parse_options(__doc__, times=(1000, 3, "attaches"), together=(4, 1, "looplags at once"))
    with new_rig() as rig:
        target = servers.node_target(rig)
        client = Client(target.ask("port")["port"])
        client.start()
        start_s, failures = time.monotonic(), 0
        with ThreadPoolExecutor(options.together) as pool:
            for run in pool.map(
                lambda _: harness.looplag("--json", "-d", "20ms", target.pid), range(options.times)
            ):
                failures += run.returncode != 0
        client.stopping.set()
        client.join()
    print(f"{options.times} attaches in {time.monotonic() - start_s:.0f} s, of which {failures} failed.")
    print(f"{client.answered} requests answered, {client.failed} failed.")
    assert not failures and not client.failed


if __name__ == "__main__":
    main()
