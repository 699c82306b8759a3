// What the parts of the page share, and its text and tables. The build joins this file, page_charts.js and
// page_flame.js, in that order. The target's text only ever becomes a text node.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const frames = data.frames.map(([name, file, line, kind, owner, precision]) => (
  { name, file, line, kind, owner, precision }));
const CULPRITS_AT_FIRST = 8;
const select = (selector) => document.querySelector(selector);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

// As the terminal shows a duration.
function duration(ms) {
  const seconds = Math.round(ms / 1000);
  const twoDigits = (value) => String(Math.floor(value)).padStart(2, "0");
  if (ms < 0.005) return "0";
  if (ms < 999.5) return `${ms.toFixed(ms < 0.995 ? 2 : ms < 99.95 ? 1 : 0)} ms`;
  if (seconds < 60) return `${(ms / 1000).toFixed(ms < 9995 ? 2 : 1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${twoDigits(seconds % 60)}s`;
  return `${Math.floor(seconds / 3600)}h ${twoDigits((seconds / 60) % 60)}m`;
}

const percent = (share) => (share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(share % 1 ? 1 : 0)}%`);
const count = (number) => number.toLocaleString("en");
const roundDuration = (ms) => (ms === 0 ? "0" : ms < 1000 ? `${ms} ms` : `${count(ms / 1000)} s`);
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const chip = (tone, text = tone) => element("span", `chip ${tone}`, text);
const stallLength = (stall) => (stall.atLeast ? "≥ " : "") + duration(stall.duration);

// In the reader's time zone, with the date where the report spans more than one.
function clock(wall, options = { second: "2-digit" }) {
  const day = (ms) => new Date(ms).toDateString();
  const date = day(data.wall) === day(data.wall + data.to - data.from) ? {} : { month: "short", day: "numeric" };
  return new Date(wall).toLocaleString("en-GB", { ...date, hour: "2-digit", minute: "2-digit", ...options });
}

const preciseClock = (wall) => clock(wall, { second: "2-digit", fractionalSecondDigits: 3 });

function place(frame) {
  if (!frame.file || !frame.line) return frame.file;
  return `${frame.precision === "definition" ? "defined at " : ""}${frame.file}:${frame.line}`;
}

const frameView = (frame, tag = "b") =>
  element("code", "", element(tag, "", frame.name), " ", element("span", "place", place(frame)));

const culpritView = (stall) =>
  stall.culprit === null ? element("span", "muted", data.causePhrases[stall.cause]) : frameView(frames[stall.culprit]);

function showTooltip(event, ...lines) {
  const tooltip = select("#tooltip");
  tooltip.replaceChildren(...lines.filter(Boolean).map((line) => element("div", "", line)));
  tooltip.hidden = false;
  const beside = (at, size, room) => Math.max(4, at + 16 + size < room ? at + 16 : at - 16 - size);
  tooltip.style.left = `${beside(event.clientX, tooltip.offsetWidth, innerWidth - 16)}px`;
  tooltip.style.top = `${beside(event.clientY, tooltip.offsetHeight, innerHeight)}px`;
}

function hideTooltip() {
  select("#tooltip").hidden = true;
}

// Each column is [title, class, the function that gives a row's cell].
function table(columns, rows) {
  const head = element("tr", "", ...columns.map(([title, className]) => element("th", className, title)));
  const body = rows.map((row) =>
    element("tr", "", ...columns.map(([, className, cell]) => element("td", className, cell(row)))));
  return element("table", "", head, ...body);
}

function drawHeader() {
  const labels = [...new Set(data.loops.map((loop) => loop.label))];
  const subject = labels.slice(0, 2).join(", ") + (labels.length > 2 ? " and others" : "");
  const start = clock(data.wall, { year: "numeric", month: "short", day: "numeric", timeZoneName: "short" });
  document.title = `looplag: ${subject || "no loop"}`;
  select("#subject").textContent = subject && `${subject} · ${start} · ${duration(data.to - data.from)}`;
  select("footer").textContent =
    `looplag ${data.version} · ${plural(data.recordings, "recording")} · times are in this browser's time zone`;

  const setTheme = (theme) => {
    document.documentElement.dataset.theme = theme;
    select("#theme").textContent = theme === "dark" ? "Light" : "Dark";
  };
  setTheme(matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  select("#theme").onclick = () => setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark");
}

function drawDiagnosis() {
  select("#diagnosis").className = data.health;
  select("h1").textContent = data.headline;
  select("#diagnosis ul").append(...data.findings.map((finding) => element("li", "", finding)));
  if (!data.figures.observed) return;
  const worst = data.loops[0].figures;
  const tiles = [
    [data.loopCount > 1 ? "p99 delay, worst loop" : "p99 delay", duration(worst.delay.p99), worst.health],
    ["Longest delay", duration(data.figures.delay.max)],
    [`Stalls over ${roundDuration(data.threshold)}`, count(data.tally.count)],
    ["Time blocked", duration(data.tally.blocked)],
    [data.loopCount > 1 ? "Mean utilization" : "Utilization", percent(data.figures.utilization)],
  ];
  select("#diagnosis dl").append(...tiles.map(([title, value, tone]) =>
    element("div", "", element("dt", "", title), element("dd", tone, value))));
}

const heaviestFirst = (split) => Object.entries(split).sort((a, b) => b[1] - a[1]);

function splitBar(split, widest) {
  return element("div", "bar", ...heaviestFirst(split).map(([cause, ms]) => {
    const part = element("span", cause);
    part.style.width = `${(100 * ms) / widest}%`;
    return part;
  }));
}

function culpritBody(culprit) {
  const line = (title, ...content) => element("p", "", element("span", "label", title), ...content);
  const stack = culprit.stack.map((number) => {
    const className = number === culprit.frame ? "guilty" : frames[number].owner === "system" ? "muted" : "";
    return element("li", className, frameView(frames[number], "span"));
  });
  const call = [culprit.api, culprit.detail].filter(Boolean).join(" · ");
  return element("div", "body",
    culprit.advice && element("p", "advice", culprit.advice),
    line("Time spent", heaviestFirst(culprit.stalls.split)
      .map(([cause, ms]) => `${data.causePhrases[cause]} ${duration(ms)}`).join(" · ")),
    call && line("Longest stall", element("code", "", call)),
    stack.length > 0 && line("Its stack", element("span", "muted", "innermost first")),
    stack.length > 0 && element("ol", "stack", ...stack));
}

function culpritRow(culprit, rank) {
  const title = element("div", "",
    culprit.frame === null ? culprit.label : frameView(frames[culprit.frame]),
    culprit.caller !== null && element("div", "muted", "called from ", frameView(frames[culprit.caller], "span")));
  const row = element("details", "", element("summary", "",
    title,
    chip(culprit.cause),
    splitBar(culprit.stalls.split, data.culprits[0].stalls.blocked),
    element("b", "number", duration(culprit.stalls.blocked)),
    element("span", "number", count(culprit.stalls.count)),
    element("span", "number", duration(culprit.stalls.longest))));
  row.addEventListener("toggle", () => row.append(culpritBody(culprit)), { once: true });
  row.open = rank === 0;
  row.hidden = rank >= CULPRITS_AT_FIRST;
  return row;
}

function drawCulprits() {
  const cut = data.culpritCount > data.culprits.length ? ` These are the worst ${data.culprits.length} of ${count(data.culpritCount)}.` : "";
  select("#culprits .note").textContent = data.culprits.length
    ? `Stalls grouped by the line that blocked, most time first. Open a row for its advice and stack.${cut}`
    : `No stall over ${roundDuration(data.threshold)} to show.`;
  if (!data.culprits.length) return;
  const rows = data.culprits.map(culpritRow);
  const heading = [["Line"], ["Cause"], ["", "share"], ["Blocked", "number"], ["Stalls", "number"], ["Longest", "number"]];
  select("#culprits .list").append(
    element("div", "heading", ...heading.map(([title, className]) => element("span", className, title))), ...rows);
  const more = select("#culprits .more");
  more.hidden = rows.length <= CULPRITS_AT_FIRST;
  more.textContent = `Show ${rows.length - CULPRITS_AT_FIRST} more`;
  more.onclick = () => {
    for (const row of rows) row.hidden = false;
    more.hidden = true;
  };
}

function drawTables() {
  const measures = [["Delay", "delay"], ["Own delay", "own_delay"], ["Turn length", "turn"]];
  if (data.figures.hasTimers) measures.push(["Timer lateness", "timer_late"]);
  select("#distribution .table").append(table([
    ["", "muted", (rank) => (rank === "p999" ? "p99.9" : rank)],
    ...measures.map(([title, key]) => [title, "number", (rank) => duration(data.figures[key][rank])]),
  ], Object.keys(data.figures.delay)));

  select("#stalls").hidden = !data.stalls.length;
  select("#stalls .table").append(table([
    ["Began", "", (stall) => preciseClock(stall.wall)],
    ["Length", "number", (stall) => element("b", "", stallLength(stall))],
    ["PID", "number", (stall) => String(stall.pid)],
    ["Cause", "", (stall) => chip(stall.cause)],
    ["Line", "wraps", culpritView],
    ["Detail", "wraps", (stall) => element("code", "", stall.detail)],
  ], data.stalls.slice(0, data.longestCount)));

  select("#loops .note").textContent = data.loopCount > data.loops.length
    ? `The worst ${data.loops.length} of ${count(data.loopCount)}, by p99 delay.`
    : data.loopCount > 1 ? "Worst p99 delay first." : "";
  const startup = data.loops.some((loop) => loop.startup) ? [["Start-up", "number", (loop) => (loop.startup ? duration(loop.startup) : "")]] : [];
  select("#loops .table").append(table([
    ["Loop", "wraps", (loop) => element("span", "", loop.label, " ", element("span", "muted number", loop.runtime))],
    ["PID", "number", (loop) => (loop.pid === loop.tid ? `${loop.pid}` : `${loop.pid}, thread ${loop.tid}`)],
    ["Health", "", (loop) => chip(loop.figures.health)],
    ...["p50", "p99", "max"].map((rank) => [`${rank} delay`, "number", (loop) => duration(loop.figures.delay[rank])]),
    ["Utilization", "number", (loop) => percent(loop.figures.utilization)],
    ["Stalls", "number", (loop) => count(loop.stalls.count)],
    ["Observed", "number", (loop) => duration(loop.figures.observed)],
    ...startup,
  ], data.loops));
}

// Draws now, and again whenever the container's width changes.
function drawToWidth(container, draw) {
  let drawnWidth = 0;
  const redraw = () => {
    if (container.clientWidth && container.clientWidth !== drawnWidth) draw((drawnWidth = container.clientWidth));
  };
  redraw();
  addEventListener("resize", redraw);
}

drawHeader();
drawDiagnosis();
drawCulprits();
drawTables();
for (const part of document.querySelectorAll("section:not(#diagnosis), nav a")) part.hidden ||= !data.figures.observed;
addEventListener("scroll", hideTooltip);
