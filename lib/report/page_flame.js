// The flame graph, callers at the top.

const ROW_HEIGHT = 22;
const NARROWEST_PX = 1.5;
const NARROWEST_LABEL_PX = 32;
const RUNTIME_ONLY = { name: "runtime and system only", file: "", owner: "system" };

const flame = { root: null, zoomed: null };
const flameControl = (selector) => select(`#flame .controls ${selector}`);
const newFlameNode = (frame, parent) => ({ frame, parent, total: 0, children: new Map() });

function flameTone(node) {
  if (!node.frame || (!node.frame.file && /^\(.*\)$/.test(node.frame.name) && !node.parent.frame)) return "stackless";
  return node.frame.kind === "kernel" ? "kernel" : node.frame.owner;
}

// The entries come as [depth, frame, total], each before its children. Gives every path that has time of its own.
function flamePaths(entries) {
  const open = [];
  return entries.map(([depth, number, total]) => {
    const parent = open[depth - 1];
    if (parent) parent.self -= total;
    return (open[depth] = { path: parent ? [...parent.path, frames[number]] : [], self: total });
  }).filter(({ self }) => self > 1e-6);
}

// Keeps the program's own frames and the call that the innermost of them made. Of a stack with none, it keeps
// the innermost frame outside the kernel.
function withoutRuntime(path) {
  const innermost = path.findLastIndex((frame) => frame.owner !== "system");
  if (innermost >= 0) return path.filter((frame, index) => frame.owner !== "system" || index === innermost + 1);
  return path.length > 1 ? [RUNTIME_ONLY, path.findLast((frame) => frame.kind !== "kernel") ?? path.at(-1)] : path;
}

function buildFlame() {
  const source = data[flameControl("select").value];
  flame.root = flame.zoomed = newFlameNode(null, null);
  for (const { path, self } of flamePaths(source.nodes)) {
    let node = flame.root;
    node.total += self;
    for (const frame of flameControl("[type=checkbox]").checked ? path : withoutRuntime(path)) {
      const key = `${frame.name}\n${frame.file}`;
      if (!node.children.has(key)) node.children.set(key, newFlameNode(frame, node));
      node = node.children.get(key);
      node.total += self;
    }
  }
  flame.title = source === data.busyFlame ? "all busy time" : "all stall time";
  const cut = source.isCut ? " The narrowest calls are counted in their callers." : "";
  select("#flame .note").textContent =
    `Width is time, on or off the CPU, and callers are above the functions that they call. Click to zoom.${cut}`;
}

function isFound(node) {
  const wanted = flameControl("[type=search]").value.toLowerCase();
  return Boolean(wanted && node.frame) && `${node.frame.name} ${node.frame.file}`.toLowerCase().includes(wanted);
}

const foundTime = (node) =>
  isFound(node) ? node.total : [...node.children.values()].reduce((sum, child) => sum + foundTime(child), 0);

function zoomFlame(node) {
  flame.zoomed = node;
  hideTooltip();
  drawFlame().focus({ preventScroll: true });
}

function flameBox(node, row, left, width, widthPx) {
  const name = node.frame?.name ?? flame.title;
  const label = widthPx > 260 ? `${name} · ${duration(node.total)}` : name;
  const box = element("button", flameTone(node), widthPx > NARROWEST_LABEL_PX && label);
  box.classList.toggle("found", isFound(node));
  box.ariaLabel = `${name}, ${duration(node.total)}`;
  Object.assign(box.style, { top: `${row * ROW_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%` });
  box.onclick = () => zoomFlame(node);
  // A node merges all the lines of a function, so it names none of them.
  box.onpointermove = (event) => showTooltip(event, node.frame && frameView({ ...node.frame, line: 0 }),
    `${duration(node.total)}, ${percent(node.total / flame.root.total)} of ${flame.title}`);
  return box;
}

// Returns the box of the zoomed node.
function drawFlame() {
  const graphPx = select("#flame .graph").clientWidth;
  const canvas = element("div");
  const above = [];
  for (let node = flame.zoomed.parent; node; node = node.parent) above.unshift(node);
  above.forEach((node, row) => canvas.appendChild(flameBox(node, row, 0, 1, graphPx)).classList.add("above"));

  let rows = 0;
  const drawSubtree = (node, row, left) => {
    const width = node.total / flame.zoomed.total;
    if (width * graphPx < NARROWEST_PX) return;
    canvas.append(flameBox(node, row, left, width, width * graphPx));
    rows = Math.max(rows, row + 1);
    for (const child of [...node.children.values()].sort((a, b) => b.total - a.total)) {
      drawSubtree(child, row + 1, left);
      left += child.total / flame.zoomed.total;
    }
  };
  drawSubtree(flame.zoomed, above.length, 0);
  canvas.style.height = `${rows * ROW_HEIGHT}px`;
  canvas.onpointerleave = hideTooltip;
  select("#flame .graph").replaceChildren(canvas);

  const found = foundTime(flame.root);
  flameControl("button").disabled = flame.zoomed === flame.root;
  flameControl("output").textContent = flameControl("[type=search]").value &&
    (found ? `${duration(found)}, ${percent(found / flame.root.total)}` : "No match");
  return canvas.children[above.length];
}

if (data.tally.blocked || data.busyFlame) {
  flameControl("select").hidden = !data.busyFlame;
  flameControl("option[value=stallFlame]").disabled = !data.tally.blocked;
  flameControl("select").value = data.tally.blocked ? "stallFlame" : "busyFlame";
  flameControl("[type=checkbox]").checked = frames.every((frame) => frame.owner === "system");
  flameControl("select").onchange = flameControl("[type=checkbox]").onchange = () => {
    buildFlame();
    drawFlame();
  };
  flameControl("[type=search]").oninput = drawFlame;
  flameControl("button").onclick = () => zoomFlame(flame.root);
  select("#flame .graph").onkeydown = (event) => {
    if (event.key === "Escape") zoomFlame(flame.root);
  };
  select("#flame .legend").append(chip("app", "application"), chip("dependency"), chip("system", "runtime and system"),
    chip("kernel"), chip("stackless", "no stack"));
  buildFlame();
  drawToWidth(select("#flame .graph"), drawFlame);
} else {
  select("#flame").hidden = select("nav a[href='#flame']").hidden = true;
}
