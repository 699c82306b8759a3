// A whole Node service: cluster processes, worker threads, the thread pool, and many connections.
//
// Each line of standard input is "COMMAND [ARGUMENT...]", answered with one JSON line.
'use strict';
const { execSync } = require('child_process');
const cluster = require('cluster');
const crypto = require('crypto');
const { once } = require('events');
const fs = require('fs');
const net = require('net');
const { performance } = require('perf_hooks');
const readline = require('readline');
const { promisify } = require('util');
const { Worker, isMainThread, parentPort } = require('worker_threads');

const now = () => Number(process.hrtime.bigint());
const say = (answer) => fs.writeSync(1, JSON.stringify(answer) + '\n');
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const threadId = () => Number(fs.readlinkSync('/proc/thread-self').split('/').pop());

function spin(ms) {
  const start_ns = now();
  for (let i = 1; i % 4096 || now() < start_ns + ms * 1e6; i++);
  return { start_ns, end_ns: now() };
}

function block(ms) {
  const start_ns = now();
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
  return { start_ns, end_ns: now() };
}

const members = [];
let timer;

async function join(member) {
  const [answer] = await once(member, 'message');
  members.push(member);
  return answer;
}

async function timed(work) {
  const start_ns = now();
  await work();
  return { start_ns, end_ns: now() };
}

async function every(period_ms, count, ms) {
  const spans = [];
  for (const start_ns = now(); spans.length < count; spans.push(block(ms)))
    await pause((start_ns - now()) / 1e6 + spans.length * period_ms);
  return spans;
}

const commands = {
  spin,
  block,
  every,
  fork: () => join(cluster.fork()),
  thread: () => join(new Worker(__filename)),
  async member(index, ms) {
    const member = members[index];
    member.send ? member.send(ms) : member.postMessage(ms);
    return (await once(member, 'message'))[0];
  },
  async retire(index) {
    const member = members[index];
    member.kill ? member.process.kill('SIGKILL') : member.terminate();
    await once(member, 'exit');
    return {};
  },
  hang(how, path) {
    say({});
    if (how === 'spin') spin(Infinity);
    if (how === 'read') fs.readFileSync(path);
    execSync('sleep 600');
  },
  hash: (count, rounds) =>
    timed(() => Promise.all(Array.from({ length: count }, () => promisify(crypto.pbkdf2)('a', 'b', rounds, 32, 'sha512')))),
  readSync: (path) => timed(() => fs.readFileSync(path)),
  readAsync: (path) => timed(() => fs.promises.readFile(path)),
  utilization: () => performance.eventLoopUtilization(),
  // With `ms`, the timer's own callback blocks for that long.
  arm(due_ms, ms) {
    const due_ns = now() + due_ms * 1e6;
    timer = pause(due_ms).then(() => ({ late_ns: now() - due_ns, ...block(ms) }));
    return { due_ns };
  },
  timer: () => timer,
  async listen() {
    const server = net.createServer((socket) => socket.on('error', () => {}).pipe(socket));
    await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
    return server.address();
  },
};

async function serve() {
  await pause(1);
  say({ pid: process.pid });
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [name, ...words] = line.split(' ');
    say(await commands[name](...words.map((word) => (isNaN(word) ? word : Number(word)))));
  }
  process.exit();
}

async function belong(port, send) {
  port.on('message', (ms) => send(block(ms)));
  await pause(1);
  send({ pid: process.pid, tid: threadId() });
}

if (!isMainThread) belong(parentPort, (answer) => parentPort.postMessage(answer));
else if (cluster.isWorker) belong(process, (answer) => process.send(answer));
else serve();
