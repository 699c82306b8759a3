"""The aiohttp server of the benchmarks. It prints its port once it listens."""

import json
import socket

from aiohttp import web


async def answer(_: web.Request) -> web.Response:
    return web.Response(body=b"~")


if __name__ == "__main__":
    app = web.Application()
    app.router.add_get("/", answer)
    listener = socket.create_server(("127.0.0.1", 0))
    print(json.dumps({"port": listener.getsockname()[1]}), flush=True)
    web.run_app(app, sock=listener, print=lambda _: None, access_log=None, keepalive_timeout=3600)
