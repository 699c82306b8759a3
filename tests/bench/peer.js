// Preloaded into Node: starts the peer that PEER names. With PEER_LOG, it is set to see stalls of 2 ms and
// appends each to that file.
'use strict';
const fs = require('fs');
const { now } = require('../targets/protocol');

const { PEER, PEER_LOG, PEER_PORT } = process.env;
const LEAST_MS = 2;

function log(length_ms, frames = []) {
  if (PEER_LOG) fs.appendFileSync(PEER_LOG, JSON.stringify({ time_ns: now(), length_ms, frames }) + '\n');
}

function parseFrame(text) {
  const [, name, file, line] = text.match(/at (?:(.*) \()?(.*):(\d+):\d+\)?$/) ?? [];
  return [name ?? '', file ?? '', Number(line ?? 0)];
}

const peers = {
  monitorEventLoopDelay() {
    const histogram = require('perf_hooks').monitorEventLoopDelay(PEER_LOG ? { resolution: 1 } : {});
    histogram.enable();
    if (!PEER_LOG) return;
    // A reset loses the next reading, so there is one only after a stall.
    const check = () => histogram.max > LEAST_MS * 1e6 && (log(histogram.max / 1e6), histogram.reset());
    setInterval(check, 5).unref();
  },
  'blocked-at'() {
    const onBlock = (ms, stack) => log(ms, stack.map(parseFrame));
    require('blocked-at')(onBlock, PEER_LOG ? { threshold: LEAST_MS } : {});
  },
  sentry() {
    const { eventLoopBlockIntegration } = require('@sentry/node-native');
    require('@sentry/node').init({
      dsn: `http://key@127.0.0.1:${PEER_PORT}/1`,
      defaultIntegrations: false,
      integrations: [eventLoopBlockIntegration({ threshold: 50, maxEventsPerHour: 1e6 })],
    });
  },
};

peers[PEER]();
