// Stands in for Sentry's server on loopback: sentry_mock.js LOG. It logs each block event as peer.js would.
'use strict';
const fs = require('fs');
const http = require('http');
const { buffer } = require('stream/consumers');
const zlib = require('zlib');
const { now, serve } = require('../targets/protocol');

const server = http.createServer(async (request, response) => {
  const time_ns = now();
  const body = await buffer(request).catch(() => '');
  const envelope = body && request.headers['content-encoding'] === 'gzip' ? zlib.gunzipSync(body) : body;
  for (const item of String(envelope).split('\n').filter(Boolean).map((line) => JSON.parse(line))) {
    const block = item.exception?.values[0];
    if (!block) continue;
    const frames = (block.stacktrace.frames ?? []).map((f) => [f.function ?? '', f.filename ?? '', f.lineno]);
    fs.appendFileSync(process.argv[2], JSON.stringify({ time_ns, length_ms: null, frames: frames.reverse() }) + '\n');
  }
  response.end('{}');
});
server.listen(0, '127.0.0.1', () => serve({ port: () => ({ port: server.address().port }) }));
