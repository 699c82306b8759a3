// The Node server of the benchmarks: node_server.js [express]. It speaks the protocol of tests/live/harness.py.
'use strict';
const http = require('http');
const { Worker, isMainThread, parentPort } = require('worker_threads');
const { now, pause, serve } = require('../targets/protocol');

const HEARTBEAT_MS = 50;
let sink = 0;

function beneath(depth, work) {
  return depth ? beneath(depth - 1, work) + 1 : work();
}

function count(steps) {
  for (let i = 0, x = 0; i < steps; i++) sink = x = (x + i) & 255;
  return sink;
}

// Under as many frames as a web framework puts there.
const countDeep = (steps) => beneath(40, () => count(steps));

function block(ms) {
  for (const end = now() + ms * 1e6; now() < end; ) countDeep(20000);
}

// Runs step() in each turn, for as long as it gives true.
function everyTurn(step) {
  const start = now();
  let count = 0;
  return new Promise((resolve) => {
    const turn = () => (step(++count) ? setImmediate(turn) : resolve({ count, ns: now() - start }));
    setImmediate(turn);
  });
}

const startWorker = () => new Promise((resolve) => {
  const worker = new Worker(__filename).once('message', () => resolve(worker));
});

const commands = {
  port: () => ({ port: server.address().port }),
  spin(ms) {
    const end = now() + ms * 1e6;
    return everyTurn((count) => count % 256 || now() < end);
  },
  // A stall of fixed work, whose length shows whatever interrupts it.
  work: (steps) => everyTurn(() => countDeep(steps) < 0),
  storm: (turns, ms) => everyTurn((count) => (block(Number(ms)), count < turns)),
  async workers(count) {
    setInterval(() => {}, HEARTBEAT_MS);
    await Promise.all(Array.from({ length: count }, startWorker));
    return {};
  },
  // Every period: a stall on the CPU, one asleep, and a new worker that stalls and ends.
  churn(periodMs) {
    const cell = new Int32Array(new SharedArrayBuffer(4));
    (async () => {
      for (;;) {
        const next = pause(periodMs);
        const worker = await startWorker();
        block(15);
        await pause(HEARTBEAT_MS);
        Atomics.wait(cell, 0, 0, 15);
        worker.postMessage(20);
        await next;
        await worker.terminate();
      }
    })();
    return {};
  },
};

function handler() {
  if (process.argv[2] !== 'express') return (_, response) => response.end('~');
  return require('express')().get('/', (_, response) => response.send('~'));
}

const server = isMainThread && http.createServer({ keepAliveTimeout: 0 }, handler());
if (isMainThread) {
  server.listen(0, '127.0.0.1', () => serve(commands));
} else {
  setInterval(() => {}, HEARTBEAT_MS);
  parentPort.on('message', block).postMessage('ready');
}
