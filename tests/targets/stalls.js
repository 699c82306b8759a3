// Stalls its event loop in each of the ways that Node servers do.
//
// Each line of standard input is "KIND MILLISECONDS [PHASE or PATH]". The answer is the stall's start_ns and end_ns on
// CLOCK_MONOTONIC. A comment "guilty: KIND" marks each line that should be blamed.
'use strict';
const { execSync } = require('child_process');
const crypto = require('crypto');
const fs = require('fs');
const net = require('net');
const v8 = require('v8');
const vm = require('vm');
const { Worker, isMainThread, parentPort } = require('worker_threads');
const zlib = require('zlib');
const { now, pause, serve } = require('./protocol');

const randomNumbers = (count) => Array.from({ length: count }, Math.random);
let sink = 0;

function busyLoop(end) {
  for (let i = 1, x = 0; i % 4096 || now() < end; i++) sink = x = (x + i) & 255; // guilty: busy
}

function endlessLoop() {
  for (let x = 0; ; x = (x + 1) & 255) sink = x; // guilty: endless
}

function parseJson(end, text) {
  while (now() < end) sink = JSON.parse(text).length; // guilty: json
}

function hashPassword(end) {
  while (now() < end) crypto.pbkdf2Sync('password', 'salt', 50000, 32, 'sha512'); // guilty: pbkdf2
}

function matchPattern(end, text) {
  while (now() < end) sink = /^(a+)+$/.test(text) ? 1 : 0; // guilty: regexp
}

function sortNumbers(numbers) {
  numbers.sort(); // guilty: sort
}

function sortWithComparator(numbers) {
  numbers.sort((a, b) => a - b); // guilty: comparator
}

function readWholeFile(path) {
  sink = fs.readFileSync(path).length; // guilty: file
}

function runCommand(ms) {
  execSync(`sleep ${ms / 1000}`); // guilty: exec
}

function compress(end, data) {
  while (now() < end) sink = zlib.deflateSync(data).length; // guilty: deflate
}

function waitOnAtomic(ms) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms); // guilty: atomics
}

function tickAgain(end, done) {
  for (let i = 0, x = 0; i < 20000; i++) sink = x = (x + i) & 255; // guilty: nexttick
  if (now() < end) process.nextTick(tickAgain, end, done);
  else done();
}

function chainAgain(end, done) {
  for (let i = 0, x = 0; i < 20000; i++) sink = x = (x + i) & 255; // guilty: promises
  if (now() < end) Promise.resolve().then(() => chainAgain(end, done));
  else done();
}

function collectGarbage(end, collect) {
  while (now() < end) collect(); // guilty: gc
}

function shortCallback(end) {
  for (let i = 1, x = 0; i % 4096 || now() < end; i++) sink = x = (x + i) & 255; // guilty: callbacks
}

function innocent() {
  sink++;
}

function parseThenInnocent(text) {
  JSON.parse(text); // guilty: innocent
  innocent();
}

function stepA(end) {
  for (let i = 1, x = 0; i % 4096 || now() < end; i++) sink = x = (x + i) & 255; // guilty: a
}

function stepB(end) {
  for (let i = 1, x = 0; i % 4096 || now() < end; i++) sink = x = (x + i) & 255; // guilty: b
}

// Ways to have a callback run in each phase of the loop.
const phases = {
  timers: (callback) => setTimeout(callback, 1),
  check: (callback) => setImmediate(callback),
  poll: (callback) => fs.stat('/', callback),
  nexttick: (callback) => setImmediate(() => process.nextTick(callback)),
  microtasks: (callback) => setImmediate(() => Promise.resolve().then(callback)),
  close: (callback) => withSocket((socket) => socket.on('close', callback).destroy()),
  // libuv puts off a refusal that it knows of at once.
  pending: (callback) => (net.connect('/nonexistent/socket')._destroy = callback),
};

function withSocket(use) {
  const server = net.createServer(() => server.close());
  server.listen(0, '127.0.0.1', () => {
    const socket = net.connect(server.address().port, '127.0.0.1', () => use(socket));
  });
}

// Runs stall(end, done) in a turn of its own, apart from whatever prepared it. A stall that takes no `done` is over
// when it returns.
async function timed(ms, stall, phase = 'timers') {
  await pause(20);
  return new Promise((resolve) => {
    phases[phase](() => {
      const start_ns = now();
      const done = () => resolve({ start_ns, end_ns: now() });
      stall(start_ns + ms * 1e6, done);
      if (stall.length < 2) done();
    });
  });
}

function prepared(prepare, stall) {
  return (ms) => {
    const input = prepare();
    return timed(ms, (end) => stall(end, input));
  };
}

function manyCallbacks(ms, done) {
  for (let i = 0; i < ms / 0.4; i++) setImmediate(() => shortCallback(now() + 0.4e6));
  setImmediate(done);
}

function largeHeap() {
  v8.setFlagsFromString('--expose-gc');
  return { collect: vm.runInNewContext('gc'), kept: Array.from({ length: 1e6 }, (_, i) => ({ i })) };
}

function aThenB(ms, end) {
  stepA(end - ms * 0.9e6);
  stepB(end);
}

// Whoever asks for this must send SIGCONT.
function spinAndStop(end) {
  busyLoop(end);
  process.kill(process.pid, 'SIGSTOP');
}

let worker;
async function inWorker(ms) {
  const message = () => new Promise((resolve) => worker.once('message', resolve));
  if (!worker) {
    worker = new Worker(__filename);
    worker.unref();
    await message();
  }
  worker.postMessage(ms);
  return message();
}

// Keeps all four threads of libuv's pool busy, and the loop free.
async function fillPool(ms, work) {
  const data = Buffer.from(crypto.randomBytes(2e5).toString('hex'));
  const jobs = {
    crypto: (done) => crypto.pbkdf2('password', 'salt', 20000, 32, 'sha512', done),
    zlib: (done) => zlib.deflate(data, { chunkSize: 1 << 20 }, done),
  };
  const job = jobs[work] ?? ((done) => fs.readFile(work, done));
  const start_ns = now();
  const repeat = async () => {
    do await new Promise(job);
    while (now() < start_ns + ms * 1e6);
  };
  await Promise.all(Array.from({ length: 8 }, repeat));
  return { start_ns, end_ns: now() };
}

const numbersAsJson = (count) => `[${`${randomNumbers(1000)},`.repeat(count / 1000)}0]`;

const kinds = {
  busy: (ms, phase) => timed(ms, busyLoop, phase),
  endless: () => timed(0, endlessLoop),
  json: prepared(() => numbersAsJson(2e5), parseJson),
  pbkdf2: (ms) => timed(ms, hashPassword),
  regexp: prepared(() => 'a'.repeat(22) + '!', matchPattern),
  sort: prepared(() => Float64Array.from(randomNumbers(1e6)), (_, numbers) => sortNumbers(numbers)),
  comparator: prepared(() => randomNumbers(1e6).map((x) => (x * 1e9) | 0), (_, numbers) => sortWithComparator(numbers)),
  file: (ms, path) => timed(ms, () => readWholeFile(path)),
  exec: (ms) => timed(ms, () => runCommand(ms)),
  deflate: prepared(() => Buffer.from(crypto.randomBytes(5e5).toString('hex')), compress),
  atomics: (ms) => timed(ms, () => waitOnAtomic(ms)),
  nexttick: (ms) => timed(ms, (end, done) => process.nextTick(tickAgain, end, done)),
  promises: (ms) => timed(ms, (end, done) => Promise.resolve().then(() => chainAgain(end, done))),
  gc: prepared(largeHeap, (end, heap) => collectGarbage(end, heap.collect)),
  callbacks: (ms) => timed(ms, (_, done) => manyCallbacks(ms, done)),
  stopped: (ms) => timed(ms, spinAndStop),
  worker: inWorker,
  pool: fillPool,
  innocent: prepared(() => numbersAsJson(2e6), (_, text) => parseThenInnocent(text)),
  a_then_b: (ms) => timed(ms, (end) => aThenB(ms, end)),
};

if (isMainThread) {
  serve(kinds);
} else {
  parentPort.on('message', async (ms) => parentPort.postMessage(await timed(ms, busyLoop)));
  setTimeout(() => parentPort.postMessage('ready'), 20);
}
