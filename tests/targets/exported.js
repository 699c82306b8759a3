// A service for `looplag serve` to watch. It answers each line of its standard input (see harness.py).
"use strict";
const { spawn } = require("node:child_process");
const { pbkdf2 } = require("node:crypto");
const { once } = require("node:events");
const { existsSync } = require("node:fs");
const { createInterface } = require("node:readline");
const { promisify } = require("node:util");

let worker;

const commands = {
  spin(ms) {
    const end = performance.now() + Number(ms);
    while (performance.now() < end);
  },
  hangUntil(path) {
    while (!existsSync(path)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
  },
  pool: () => promisify(pbkdf2)("a", "b", 20000, 32, "sha256"),
  async startWorker() {
    worker = spawn(process.execPath, [__filename], { stdio: "pipe" });
    await once(worker.stdout, "data");
  },
  async killWorker() {
    worker.kill("SIGKILL");
    await once(worker, "exit");
  },
};

setInterval(() => {}, 50);
createInterface({ input: process.stdin })
  .on("line", async (line) => {
    const [name, argument] = line.split(" ");
    await commands[name](argument);
    console.log("{}");
  })
  .on("close", () => process.exit());
setImmediate(() => console.log("{}"));
