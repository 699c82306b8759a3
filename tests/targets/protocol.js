// What tests/live/harness.py expects of a target.
'use strict';
const fs = require('fs');
const readline = require('readline');

const now = () => Number(process.hrtime.bigint());
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const say = (answer) => fs.writeSync(1, JSON.stringify(answer) + '\n');

// Answers each line "COMMAND [NUMBER] [WORD]" with what commands[COMMAND] gives.
function serve(commands) {
  const lines = readline.createInterface({ input: process.stdin });
  lines.on('line', async (line) => {
    const [command, number, word] = line.trim().split(' ');
    const answer = await commands[command](Number(number), word);
    // The turn must be over before anyone acts on the answer.
    await pause(2);
    say(answer);
  });
  lines.on('close', () => process.exit());
  setTimeout(() => say({ node: process.versions.node }), 1);
}

module.exports = { now, pause, serve };
