// Run with --expose-gc --compact-on-every-full-gc. "churn MS" stalls in closures that are made, moved and freed as
// fast as V8 allows. Every script has a number N, and in a true stack innerN is called by middleN, and that by
// outerN, on the lines that they have below. No decoyN is ever called.
'use strict';
const vm = require('vm');
const { now, pause, serve } = require('./protocol');

const source = (n) => `(function outer${n}(kept) {
  const decoy${n} = () => kept;
  const inner${n} = (i) => { for (let j = 0; j < 50; j++) kept[(i * 50 + j) & 4095] = [function decoy${n}() {}]; };
  const middle${n} = (i) => { inner${n}(i); return decoy${n}; };
  for (let i = 0; i < 40; i++) middle${n}(i);
})`;

const kept = new Array(4096);
const functions = [];
let scripts = 0;
let nextCollection = 0;

function churnOnce(round) {
  if (round % 4 === 0 || !functions[round % 16]) {
    const n = scripts++;
    functions[n % 16] = vm.runInThisContext(source(n), { filename: `/churn/${n}.js` });
  }
  functions[round % 16]?.(kept);
  if (now() > nextCollection) {
    gc();
    nextCollection = now() + 100e6;
  }
}

serve({
  async churn(ms) {
    await pause(1);
    const start_ns = now();
    for (let round = 0; now() < start_ns + ms * 1e6; round++) churnOnce(round);
    return { start_ns, end_ns: now() };
  },
});
