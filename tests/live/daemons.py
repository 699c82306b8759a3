"""Real servers from Debian's packages, each on a loopback port of its own, and a way to stall each."""

import contextlib
import socket
import subprocess
from pathlib import Path

from harness import Processes, free_port, wait_until

NGINX = """
daemon off; worker_processes 2; user root; pid {directory}/nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path {directory}; proxy_temp_path {directory}; fastcgi_temp_path {directory};
    uwsgi_temp_path {directory}; scgi_temp_path {directory};
    server {{
        listen 127.0.0.1:{port};
        location / {{ return 200 ok; }}
        location ~ ^/(a+)+$ {{ return 200 ok; }}
    }}
}}
"""

HAPROXY = """
global
    nbthread 2
defaults
    mode http
    timeout client 1m
frontend test
    bind 127.0.0.1:{port}
    http-request return status 200 if {{ path_reg ^/(a+)+$ }}
    http-request return status 200
"""

BACKTRACKING_REQUEST = b"GET /" + b"a" * 40 + b"! HTTP/1.0\r\n\r\n"


class Server:
    def __init__(self, processes: Processes, name: str) -> None:
        self.port = free_port()
        directory, port = processes.directory, self.port
        configuration = Path(directory, f"{name}.conf")
        configuration.write_text(
            {"nginx": NGINX, "haproxy": HAPROXY}.get(name, "").format(directory=directory, port=port)
        )
        argv = {
            "redis": f"redis-server --bind 127.0.0.1 --port {port} --dir {directory} "
            "--enable-debug-command local",
            "nginx": f"/usr/sbin/nginx -e stderr -c {configuration}",
            "haproxy": f"/usr/sbin/haproxy -db -f {configuration}",
            "memcached": f"memcached -u root -l 127.0.0.1 -p {port} -t 2 -m 256",
        }[name]
        self.process = processes.start(*argv.split(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.pid = self.process.pid
        greeting = {"redis": b"PING\r\n", "memcached": b"version\r\n"}.get(name, b"GET / HTTP/1.0\r\n\r\n")
        wait_until(lambda: self._answers(greeting), f"{name} to answer")

    def _answers(self, request: bytes) -> bytes:
        with contextlib.suppress(ConnectionError):
            return self.ask(request)
        return b""

    def ask(self, request: bytes) -> bytes:
        with socket.create_connection(("127.0.0.1", self.port)) as client:
            client.sendall(request)
            return client.recv(65536)
