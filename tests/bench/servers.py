"""The servers that are measured, each with a client whose connections stay open between slices of load."""

import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import usage
from rig import BUILT, HERE, SERVER_CORE, Rig, harness

HTTP_REQUEST = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"
NODE_SERVER = HERE / "node_server.js"
LEAD_IN_S = 0.05
NGINX_CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off; keepalive_requests 2000000000; keepalive_timeout 1h;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server { listen 127.0.0.1:PORT; return 200 "~"; }
}
"""


class Slice(NamedTuple):
    requests: int
    wall_ns: int
    cpu_ns: int

    @property
    def rate(self) -> float:
        return self.requests / self.wall_ns * 1e9

    @property
    def cpu_ns_each(self) -> float:
        return self.cpu_ns / self.requests


@dataclass
class Server:
    pid: int
    drive: Callable[[int, int], dict[str, int]]
    takes_rate: bool = True

    def load(self, seconds: float, rate: int = 0) -> Slice:
        """With no rate, 32 connections each send a request as soon as the last is answered."""
        before_ns = usage.cpu_ns(self.pid)
        answer = self.drive(round(seconds * 1000), rate)
        return Slice(answer["count"], answer["ns"], usage.cpu_ns(self.pid) - before_ns)

    def lead_in(self) -> None:
        self.load(LEAD_IN_S)

    def saturate(self, seconds: float) -> Slice:
        self.lead_in()
        return self.load(seconds)


def with_client(rig: Rig, pid: int, port: int, request: str = HTTP_REQUEST) -> Server:
    return Server(pid, rig.target(BUILT / "load", port, request).ask)


def node_target(rig: Rig, *args: str, flags: Sequence[object] = (), **options: Any) -> harness.Target:
    return rig.pinned(harness.NODE, *flags, NODE_SERVER, *args, **options)


def loaded(rig: Rig, target: harness.Target) -> Server:
    return with_client(rig, target.pid, target.ask("port")["port"])


def node_http(rig: Rig) -> Server:
    return loaded(rig, node_target(rig))


def express(rig: Rig) -> Server:
    return loaded(rig, node_target(rig, "express"))


def immediate_spin(rig: Rig) -> Server:
    target = node_target(rig)
    return Server(target.pid, lambda ms, _: target.ask("spin", ms), takes_rate=False)


def aiohttp(rig: Rig) -> Server:
    target = rig.pinned(harness.PYTHON, HERE / "aiohttp_server.py")
    return with_client(rig, target.pid, target.ready["port"])


def start_listening(rig: Rig, port: int, *argv: object) -> int:
    process = rig.start("taskset", "-c", SERVER_CORE, *argv, cwd=rig.directory)

    def listens() -> bool:
        assert process.poll() is None, f"{argv[0]} did not start"
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    harness.wait_until(listens, f"{argv[0]} to listen")
    return int(process.pid)


def redis(rig: Rig) -> Server:
    port = harness.free_port()
    settings = ("--bind", "127.0.0.1", "--port", port, "--save", "", "--logfile", "redis.log")
    pid = start_listening(rig, port, "redis-server", *settings)
    with socket.create_connection(("127.0.0.1", port)) as client:
        client.sendall(b"SET key ~\r\n")
        assert client.recv(16) == b"+OK\r\n"
    return with_client(rig, pid, port, "*2\r\n$3\r\nGET\r\n$3\r\nkey\r\n")


def nginx(rig: Rig) -> Server:
    port = harness.free_port()
    (rig.directory / "nginx.conf").write_text(NGINX_CONFIGURATION.replace("PORT", str(port)))
    pid = start_listening(rig, port, "/usr/sbin/nginx", "-p", rig.directory, "-c", "nginx.conf")
    return with_client(rig, pid, port)
