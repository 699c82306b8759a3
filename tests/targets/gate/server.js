// A server for the gate to launch, on $PORT. Each path is one way to behave.
'use strict';
const http = require('node:http');

function busy(ms) {
  // By CPU time, so that a crowded machine does not shorten the work.
  const start = process.cpuUsage();
  for (let used = process.cpuUsage(start); used.user + used.system < ms * 1000; ) {
    for (let i = 0; i < 1e5; i++); // spins here
    used = process.cpuUsage(start);
  }
}

function nap(ms) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms); // sleeps here
}

function forever() {
  for (;;); // hangs here
}

const routes = {
  '/clean': () => JSON.stringify(Array.from({ length: 2000 }, (_, id) => ({ id }))),
  '/spin': () => busy(100),
  '/sleep': () => nap(100),
  '/hang': (socket) => {
    socket.write('HTTP/1.0 200 OK\r\n\r\n');
    forever();
  },
};

if (process.env.STUCK) forever();

// As a server does that loads modules after its first poll, both before and after it listens.
setTimeout(() => {
  nap(80);
  http
    .createServer((request, response) => response.end(routes[request.url](request.socket)))
    .listen(process.env.PORT, '127.0.0.1', () => nap(80));
}, 20);
