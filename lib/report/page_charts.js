// The timeline and the distribution.

const AXIS_WIDTH = 58;
const LANE_TITLE_HEIGHT = 26;
const STALL_REACH_PX = 6;

function shape(parent, tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function newChart(container, width, height, label) {
  container.replaceChildren();
  const chart = shape(container, "svg", { width, height, role: "img", "aria-label": label });
  chart.onpointerleave = hideTooltip;
  return chart;
}

function gridLine(chart, width, y, label) {
  shape(chart, "line", { class: "grid", x1: AXIS_WIDTH, x2: width, y1: y, y2: y });
  shape(chart, "text", { x: AXIS_WIDTH - 8, y: y + 4, "text-anchor": "end" }, label);
}

// The least of 1, 2, 3, 4, 6, 8, 10, 20 ... that reaches the value.
function roundUp(value) {
  const decade = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 3, 4, 6, 8, 10].map((step) => step * decade).find((top) => top >= value);
}

const mebibytes = (point) => point.rss / 2 ** 20;
const memory = (mib) => (mib < 1024 ? `${Math.round(mib)} MiB` : `${+(mib / 1024).toFixed(2)} GiB`);
const cpuPercent = (cores) => `${count(Math.round(100 * cores))}%`;
const highest = (value, least) => Math.max(least, ...data.timeline.map(value));

// Delays span decades, so their scale is logarithmic above 1 ms. The other lanes are linear.
function timelineLanes() {
  const longest = Math.max(highest((point) => point.p99, 100), data.stalls[0]?.duration ?? 0);
  const decades = Array.from({ length: Math.ceil(Math.log10(longest)) + 1 }, (_, power) => 10 ** power);
  const linear = (title, value, top, format) => (
    { title, value, height: 46, ticks: [0, top], format, scale: (amount) => amount / top });
  return [
    { title: "Delay", remark: "the line is p99, and each dot a stall at its length", value: (point) => point.p99,
      height: 150, ticks: [0, ...decades], format: roundDuration,
      scale: (ms) => (ms < 1 ? ms / 2 : 0.5 + Math.log10(ms)) / (decades.length - 0.5) },
    linear("Utilization", (point) => point.utilization, 1, percent),
    linear("CPU", (point) => point.cpu, roundUp(highest((point) => point.cpu, 1)), cpuPercent),
    { ...linear("Memory", mebibytes, 2 ** Math.ceil(Math.log2(highest(mebibytes, 1))), memory),
      points: data.timeline.filter((point) => point.rss > 0) },
  ];
}

// A step for each point, with a break wherever nothing was observed.
function drawSeries(chart, x, { y, value, points = data.timeline }) {
  const runs = [];
  points.forEach((point, index) => {
    if (index === 0 || x(point.from) - x(points[index - 1].to) > 1) runs.push([]);
    runs.at(-1).push(point);
  });
  for (const run of runs) {
    const steps = run.map((point) => `${x(point.from)},${y(value(point))} ${x(point.to)},${y(value(point))}`).join(" ");
    shape(chart, "polygon", { class: "area", points: `${x(run[0].from)},${y(0)} ${steps} ${x(run.at(-1).to)},${y(0)}` });
    shape(chart, "polyline", { class: data.timeline.length > 300 ? "line dense" : "line", points: steps });
  }
}

function drawTimeAxis(chart, x, width, y) {
  const seconds = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
  const least = ((data.to - data.from) * 120) / width;
  const step = seconds.map((each) => each * 1000).find((each) => each >= least) ?? Math.ceil(least / 864e5) * 864e5;
  const local = data.wall - new Date(data.wall).getTimezoneOffset() * 60000;
  for (let since = step - (local % step); since < data.to - data.from; since += step) {
    const at = x(data.from + since);
    shape(chart, "line", { class: "grid", x1: at, x2: at, y1: y, y2: y + 5 });
    const anchor = at > width - 40 ? "end" : "middle";
    shape(chart, "text", { x: at, y: y + 18, "text-anchor": anchor }, clock(data.wall + since, step < 60000 ? undefined : {}));
  }
}

function describeStall(event, stall) {
  showTooltip(event,
    element("span", "", element("b", "", `${stallLength(stall)} stall`), ` at ${preciseClock(stall.wall)}, PID ${stall.pid}`),
    element("span", "", chip(stall.cause), " ", element("code", "", stall.detail)),
    culpritView(stall));
}

function describePoint(event, point) {
  showTooltip(event,
    element("span", "", element("b", "", clock(point.wall)), ` for ${duration(point.to - point.from)}`),
    `Delay: p99 ${duration(point.p99)}, longest ${duration(point.max)}`,
    `Utilization ${percent(point.utilization)} · CPU ${cpuPercent(point.cpu)} · memory ${memory(mebibytes(point))}`);
}

function drawTimeline(width) {
  const lanes = timelineLanes();
  const bottom = lanes.reduce((sum, lane) => sum + LANE_TITLE_HEIGHT + lane.height + 8, -8);
  const chart = newChart(select("#timeline .chart"), width, bottom + 24, "Delay, utilization, CPU and memory over time");
  const x = (at) => +(AXIS_WIDTH + (Math.max(at - data.from, 0) / (data.to - data.from)) * (width - AXIS_WIDTH)).toFixed(1);
  let top = 0;
  for (const lane of lanes) {
    const base = top + LANE_TITLE_HEIGHT + lane.height;
    lane.y = (value) => +(base - Math.min(lane.scale(value), 1) * lane.height).toFixed(1);
    const title = shape(chart, "text", { x: AXIS_WIDTH, y: top + LANE_TITLE_HEIGHT - 8 });
    shape(title, "tspan", { class: "title" }, lane.title);
    shape(title, "tspan", { dx: 8 }, lane.remark);
    for (const tick of lane.ticks) gridLine(chart, width, lane.y(tick), lane.format(tick));
    drawSeries(chart, x, lane);
    top = base + 8;
  }
  drawTimeAxis(chart, x, width, bottom);

  const dots = data.stalls.map((stall) => ({ stall, cx: x(stall.at), cy: lanes[0].y(stall.duration) }));
  const r = dots.length > 200 ? 2.2 : 3.5;
  for (const { stall, cx, cy } of dots) shape(chart, "circle", { class: `mark ${stall.cause}`, cx, cy, r });

  const cursor = shape(chart, "rect", { class: "cursor", y: LANE_TITLE_HEIGHT, height: bottom - LANE_TITLE_HEIGHT });
  chart.addEventListener("pointerleave", () => cursor.setAttribute("width", 0));
  chart.onpointermove = (event) => {
    const box = chart.getBoundingClientRect();
    const [left, down] = [event.clientX - box.left, event.clientY - box.top];
    const distance = (dot) => Math.hypot(dot.cx - left, dot.cy - down);
    const [dot] = dots.filter((each) => distance(each) < STALL_REACH_PX).sort((a, b) => distance(a) - distance(b));
    const point = !dot && data.timeline.find((each) => x(each.from) <= left && left <= x(each.to));
    cursor.setAttribute("x", point ? x(point.from) : 0);
    cursor.setAttribute("width", point ? x(point.to) - x(point.from) : 0);
    if (dot) describeStall(event, dot.stall);
    else if (point) describePoint(event, point);
    else hideTooltip();
  };
}

function drawDistribution(width) {
  const [top, base] = [16, 186];
  const chart = newChart(select("#distribution .chart"), width, base + 22, "The share of arrivals at each delay");
  const shares = data.bands.map((band, index) => (band.above - (data.bands[index + 1]?.above ?? 0)) / data.figures.observed);
  const most = roundUp(Math.max(...shares, 1e-6));
  const share = (value) => `${+(100 * value).toPrecision(2)}%`;
  const y = (value) => base - (value / most) * (base - top);
  for (const tick of [0, most / 2, most]) gridLine(chart, width, y(tick), share(tick));

  const step = (width - AXIS_WIDTH) / data.bands.length;
  data.bands.forEach((band, index) => {
    const x = AXIS_WIDTH + index * step;
    const height = shares[index] > 0 ? Math.max(base - y(shares[index]), 1) : 0;
    shape(chart, "rect", { class: `mark ${band.health}`, x: x + 1, y: base - height, width: step - 2, height, opacity: 0.85 });
    if (step > 46 || index % 3 === 1) shape(chart, "text", { x, y: base + 17, "text-anchor": "middle" }, roundDuration(band.floor));
    const next = data.bands[index + 1];
    const range = next ? `${roundDuration(band.floor)} to ${roundDuration(next.floor)}` : `Over ${roundDuration(band.floor)}`;
    shape(chart, "rect", { x, y: top, width: step, height: base - top, fill: "transparent" }).onpointermove = (event) =>
      showTooltip(event, element("b", "", range), `${share(shares[index])} of arrivals`,
        next && `${share(next.above / data.figures.observed)} waited longer`);
  });
}

if (data.figures.observed) {
  const merged = data.loopCount > 1 ? `All ${count(data.loopCount)} loops together. ` : "";
  const thinned = data.stalls.length < data.tally.count ? " Where stalls crowd, the longest is marked." : "";
  select("#timeline .note").textContent =
    `${merged}Delay is how long work that arrives at a random instant waits for the loop.${thinned}`;
  select("#timeline .legend").append(...Object.entries(data.causePhrases)
    .filter(([cause]) => data.stalls.some((stall) => stall.cause === cause))
    .map(([cause, phrase]) => chip(cause, phrase)));
  select("#distribution .note").textContent =
    `${merged}${percent(1 - data.figures.utilization)} of arrivals found the loop idle; the bars show how long the rest waited. ` +
    "Own delay leaves out the time that the machine kept the loop off the CPU.";
  drawToWidth(select("#timeline .chart"), drawTimeline);
  drawToWidth(select("#distribution .chart"), drawDistribution);
}
