// An express app that calls itself. "block" stalls one request deep in its middleware and answers with V8's own
// account of that stack; "warm N" sends N requests, so that the code is optimized.
'use strict';
const http = require('http');
const express = require('express');
const { now, serve } = require('./protocol');

const cell = new Int32Array(new SharedArrayBuffer(4));
const sleep = Atomics.wait.bind(Atomics, cell, 0, 0, 60);
let answer;

function describe() {
  Error.stackTraceLimit = Infinity;
  Error.prepareStackTrace = (_, sites) => sites.slice(1).filter((site) => site.getFileName());
  const frames = new Error().stack.map((site) => [
    site.getFunctionName() ?? '(anonymous)',
    site.getFileName(),
    site.getLineNumber(),
    site.getColumnNumber(),
  ]);
  answer = { frames, start_ns: now() };
}

// Both acts are called from one place, so that even the innermost column can be compared.
function perform(acts) {
  for (let i = 0; i < acts.length; i++) acts[i]();
}

function listMenu(request, response) {
  const acts = request.params.mode === 'block' ? [describe, sleep, () => (answer.end_ns = now())] : [now, Date.now];
  perform(acts);
  response.json({ steps: request.steps });
}

const app = express();
for (let i = 0; i < 10; i++) {
  app.use(function countStep(request, _, next) {
    request.steps = (request.steps ?? 0) + 1;
    next();
  });
}
app.use('/api', express.Router().get('/menu/:mode', listMenu));

const agent = new http.Agent({ keepAlive: true });
const server = app.listen(0, '127.0.0.1', () =>
  serve({
    block: () => get('block').then(() => answer),
    async warm(count) {
      for (let i = 0; i < count; i++) await get('pass');
      return {};
    },
  }),
);

function get(mode) {
  const options = { host: '127.0.0.1', port: server.address().port, path: `/api/menu/${mode}`, agent };
  return new Promise((resolve) => http.get(options, (response) => response.resume().on('end', resolve)));
}
