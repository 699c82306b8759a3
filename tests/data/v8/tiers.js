// Falls asleep beneath frames of every tier and every kind of name, after printing what V8 says of them. See save.c.
'use strict';
const source = `
const cell = new Int32Array(new SharedArrayBuffer(4));
const sleep = Atomics.wait.bind(Atomics, cell, 0, 0);
const native = (code) => new Function('f', code);
const prepare = native('%PrepareFunctionForOptimization(f)');
const optimize = native('%OptimizeFunctionOnNextCall(f)');
const maglev = native('%OptimizeMaglevOnNextCall(f)');
const baseline = native('%CompileBaseline(f)');
const neverOptimize = native('%NeverOptimizeFunction(f)');
const deoptimize = native('%DeoptimizeFunction(f)');
let armed = false;

function asleep() {
  if (!armed) return 1;
  deoptimize(givenUp);
  deoptimize(midTierGivenUp);
  for (const act of [report, sleep]) act();
}
function 読む() { return asleep() + 1; }\r
class Menu {
  constructor() { this.size = this.#count; }
  get #count() { return 読む() + 1; }
  static load() { return new Menu().size; }
}
const holder = {};
holder.inferred = function () { return Menu.load() + 1; };
function* generate() { yield holder.inferred(); }
function manyLocals() {
  let ${Array.from({ length: 90 }, (_, i) => `v${i} = 0`)};
  const keep = () => ${Array.from({ length: 90 }, (_, i) => `v${i}`).join('+')};
  return generate().next().value + keep();
}
function givenUp() {
  return manyLocals() + 1;
}
function barrier() { return givenUp(); }
function inlinedTwice(x) { return barrier() + x; }
function inlinedOnce(x) { return inlinedTwice(x + 1) + 1; }
function turbofan(x) {
  return inlinedOnce(x) + 1;
}
function secondBarrier() { return turbofan(1); }
function inlinedByMaglev(call) { return call() % 2; }
function midTier() {
  let sum = 0;
  for (let i = 0; i < 3; i++) {
    sum += i;
    sum += inlinedByMaglev(i === 2 ? secondBarrier : Date.now);
  }
  return sum;
}
function thirdBarrier() { return midTier(); }
function midTierGivenUp() {
  return thirdBarrier() + 1;
}
function sparkplug() {
  const wide = 70000 + 300;
  return [wide].map(function callback() { return midTierGivenUp(); })[0];
}

[asleep, manyLocals, barrier, secondBarrier, thirdBarrier].forEach(neverOptimize);
[givenUp, inlinedTwice, inlinedOnce, turbofan, inlinedByMaglev, midTier, midTierGivenUp].forEach(prepare);
for (let i = 0; i < 10; i++) sparkplug();
optimize(givenUp);
optimize(turbofan);
if (hasMaglev) [midTier, midTierGivenUp].forEach(maglev);
baseline(sparkplug);
sparkplug();
armed = true;
Promise.resolve().then(async function resumed() { await null; sparkplug(); });
`;

globalThis.hasMaglev = Boolean(process.config.variables.v8_enable_maglev);
globalThis.report = () => {
  Error.stackTraceLimit = Infinity;
  Error.prepareStackTrace = (_, sites) => sites.filter((site) => site.getFileName()?.startsWith('/srv'));
  const label = (site) =>
    `${site.getFunctionName()} ${site.getFileName()}:${site.getLineNumber()}:${site.getColumnNumber()}\n`;
  require('fs').writeSync(1, new Error().stack.map(label).join(''));
  require('fs').closeSync(1);
};
setImmediate(() => require('vm').runInThisContext(source, { filename: '/srv/app/tiers.js', lineOffset: 100 }));
