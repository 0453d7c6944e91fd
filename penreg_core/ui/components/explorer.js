// Coefficient paths and the CV curve, with one λ cursor that moves without asking the server.
// Users' text only ever enters through textContent.

const SVG = "http://www.w3.org/2000/svg";
const LEFT = 58, RIGHT = 150, TOP = 22, BOTTOM = 26, LABEL_HEIGHT = 15, LABELLED = 12;

function add(parent, tag, attributes = {}, text) {
  const inSvg = tag === "svg" || parent.namespaceURI === SVG;
  const node = inSvg ? document.createElementNS(SVG, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (text !== undefined) node.textContent = text;
  return parent.appendChild(node);
}

function format(value, digits = 3) {
  const size = Math.abs(value);
  if (size === 0) return "0";
  let text = String(Number(size.toPrecision(digits)));
  if (size < 1e-4 || size >= 1e7) text = size.toExponential(digits - 1).replace(/\.?0+e/, "e");
  else if (size >= 1000) text = Math.round(size).toLocaleString("en");
  return value < 0 ? `−${text}` : text;
}

const shorten = (name) => (name.length > 24 ? `${name.slice(0, 10)}…${name.slice(-13)}` : name);

function linearTicks(low, high, count) {
  const rough = (high - low) / count, unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((multiple) => multiple * unit >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => (first + k) * step);
}

// λ on a falling log scale. Zero has no logarithm, so it sits a step beyond the smallest.
function lambdaAxis(lambdas, width) {
  const logs = lambdas.filter((value) => value > 0).map(Math.log10);
  const top = logs[0] ?? 0, bottom = logs.at(-1) ?? 0;
  const end = lambdas.at(-1) > 0 ? bottom : bottom - Math.max((top - bottom) / 10, 0.5);
  const place = (value) => {
    const share = lambdas.length === 1 ? 0.5 : (top - (value > 0 ? Math.log10(value) : end)) / (top - end);
    return LEFT + share * (width - LEFT - RIGHT);
  };
  let ticks = [];
  const stride = Math.ceil((top - bottom) / Math.max((width - LEFT - RIGHT) / 70, 2)) || 1;
  for (let power = Math.floor(top); power >= bottom; power -= stride) ticks.push(10 ** power);
  if (ticks.length < 2) ticks = [...new Set([lambdas[0], lambdas.at(-1)])];
  else if (lambdas.at(-1) === 0) ticks.push(0);
  return { xs: lambdas.map(place), ticks: ticks.map((value) => [place(value), format(value)]) };
}

function frame(holder, { width, height, axis, values, title, name }) {
  let low = Infinity, high = -Infinity;
  for (const value of values) [low, high] = [Math.min(low, value), Math.max(high, value)];
  const pad = high - low > 1e-9 * Math.abs(high) ? (high - low) * 0.06 : Math.abs(high) * 0.1 || 1;
  [low, high] = [low - pad, high + pad];
  const y = (value) => TOP + ((high - value) / (high - low)) * (height - TOP - BOTTOM);
  const svg = add(holder, "svg", { width, height, role: "img", "aria-label": name });
  for (const tick of linearTicks(low, high, height / 55)) {
    const kind = tick === 0 ? "zero" : "grid";
    add(svg, "line", { x1: LEFT, x2: width - RIGHT, y1: y(tick), y2: y(tick), class: kind });
    add(svg, "text", { x: LEFT - 6, y: y(tick) + 4, "text-anchor": "end", class: "tick" }, format(tick, 4));
  }
  for (const [x, text] of axis.ticks) {
    add(svg, "text", { x, y: height - 9, "text-anchor": "middle", class: "tick" }, text);
  }
  add(svg, "text", { x: width - RIGHT + 26, y: height - 9, class: "tick" }, "λ: weaker →");
  const upright = `translate(11 ${height / 2}) rotate(-90)`;
  add(svg, "text", { transform: upright, "text-anchor": "middle", class: "tick" }, title);
  const trace = (series) => series.map((value, k) => `${axis.xs[k].toFixed(1)},${y(value).toFixed(1)}`);
  return { svg, y, trace, low, high, height };
}

// Push labels apart, keeping their order and staying inside the chart.
function spread(wanted, top, bottom) {
  const placed = [];
  wanted.forEach((y, k) => placed.push(Math.max(y, k ? placed[k - 1] + LABEL_HEIGHT : top)));
  for (let k = placed.length - 1; k >= 0; k--) {
    placed[k] = Math.min(placed[k], k + 1 < placed.length ? placed[k + 1] - LABEL_HEIGHT : bottom);
  }
  return placed;
}

function drawPaths(holder, data, axis, width) {
  const values = [0, ...data.paths.flatMap((path) => [...path.values, path.truth ?? 0])];
  const chart = frame(holder, {
    width, height: 320, axis, values, title: data.axisName, name: "Coefficient paths",
  });
  const { svg, y } = chart, right = width - RIGHT;
  if (data.sigma !== null) {
    const top = y(Math.min(data.sigma, chart.high)), bottom = y(Math.max(-data.sigma, chart.low));
    add(svg, "rect", { x: LEFT, width: right - LEFT, y: top, height: bottom - top, class: "inside" });
    for (const edge of [data.sigma, -data.sigma].filter((at) => at > chart.low && at < chart.high)) {
      add(svg, "line", { x1: LEFT, x2: right, y1: y(edge), y2: y(edge), class: "sigma" });
      add(svg, "text", { x: LEFT + 4, y: y(edge) + (edge > 0 ? -4 : 13), class: "tick" }, edge > 0 ? "+σ" : "−σ");
    }
  }
  const groups = new Map();
  for (const [rank, path] of [...data.paths.entries()].reverse()) {
    const group = add(svg, "g", { class: rank < LABELLED ? "path named" : "path" });
    add(group, "title", {}, path.name);
    const points = chart.trace(path.values);
    add(group, "polyline", { points: (points.length > 1 ? points : [...points, ...points]).join(" ") });
    if (path.truth) {
      add(group, "path", { d: `M${right},${y(path.truth) - 5}l5,5l-5,5l-5,-5z`, class: "truth" });
    }
    groups.set(path, group);
  }
  const named = data.paths.slice(0, LABELLED).sort((a, b) => b.values.at(-1) - a.values.at(-1));
  const ends = named.map((path) => y(path.values.at(-1)));
  spread(ends, TOP, chart.height - BOTTOM - 4).forEach((at, k) => {
    const group = groups.get(named[k]);
    add(group, "line", { x1: axis.xs.at(-1), y1: ends[k], x2: right + 12, y2: at, class: "leader" });
    add(group, "text", { x: right + 14, y: at + 4 }, shorten(named[k].name));
  });
  return { ...chart, groups };
}

function drawCurve(holder, data, axis, width) {
  const chart = frame(holder, {
    width, height: 230, axis, values: [...data.low, ...data.high],
    title: data.errorName, name: "Cross-validation curve",
  });
  const band = [...chart.trace(data.high), ...chart.trace(data.low).reverse()];
  add(chart.svg, "polygon", { points: band.join(" "), class: "band" });
  add(chart.svg, "polyline", { points: chart.trace(data.error).join(" "), class: "curve" });
  // Rules that agree share a label; labels that would collide step down a line.
  const labels = new Map(), lineEnds = [];
  for (const [index, text] of data.marks) labels.set(index, [...(labels.get(index) ?? []), text]);
  for (const [index, texts] of labels) {
    const x = axis.xs[index], text = texts.join(", ");
    let line = lineEnds.findIndex((end) => end < x);
    if (line < 0) line = lineEnds.length;
    lineEnds[line] = x + 10 + 6.5 * text.length;
    const y = TOP - 6 + 13 * line;
    chart.svg.prepend(add(chart.svg, "line", { x1: x, x2: x, y1: y - 8, y2: chart.height - BOTTOM, class: "mark" }));
    add(chart.svg, "text", { x: x + 4, y, class: "tick halo" }, text);
  }
  return chart;
}

function listCoefficients(list, data, index, groups) {
  const size = (path) => Math.abs(path.values[index]);
  const largest = [...data.paths].sort((a, b) => size(b) - size(a)).slice(0, data.listed);
  const share = (value) => (50 * Math.abs(value)) / data.reach;
  list.replaceChildren();
  for (const path of largest) {
    const value = path.values[index];
    const faint = size(path) <= (data.sigma ?? 0);
    const row = add(list, "li", { class: faint ? "faint" : "", title: path.name });
    add(row, "span", { class: "name" }, path.name);
    add(row, "span", { class: "value" }, format(path.sd ? value / path.sd : 0));
    const track = add(row, "span", { class: "track" });
    add(track, "i", { style: `width:${share(value)}%;left:${value < 0 ? 50 - share(value) : 50}%` });
    if (path.truth !== null) add(track, "b", { style: `left:${50 + Math.sign(path.truth) * share(path.truth)}%` });
    row.onpointerenter = () => groups.get(path).classList.add("lit");
    row.onpointerleave = () => groups.get(path).classList.remove("lit");
  }
}

function build(root, data, state, report) {
  root.replaceChildren();
  root.style.setProperty("--method", data.colour);
  root.classList.toggle("narrow", root.clientWidth < 700);
  const charts = add(root, "div", { class: "charts" }), panel = add(root, "div", { class: "panel" });
  const width = Math.max(charts.clientWidth, 320), axis = lambdaAxis(data.lambdas, width);
  const origin = (data.synthetic ? " · synthetic data" : "")
    + (data.paths.some((path) => path.truth) ? ", ◆ true value" : "");
  const part = data.paths.length < data.terms
    ? ` · the ${data.paths.length} largest of ${data.terms.toLocaleString("en")}` : "";

  add(charts, "h4", {}, `Coefficient paths${part}${origin}`);
  const paths = drawPaths(charts, data, axis, width);
  add(charts, "p", {}, data.pathsSentence);
  add(charts, "h4", {}, `Cross-validation curve, ± one standard error${data.synthetic ? " · synthetic data" : ""}`);
  const curve = drawCurve(charts, data, axis, width);
  add(charts, "p", {}, data.curveSentence);

  const heading = add(panel, "div", { class: "lambda" });
  const slider = add(panel, "input", {
    type: "range", min: 0, max: data.lambdas.length - 1, "aria-label": "λ cursor",
  });
  const facts = add(panel, "div", { class: "facts" });
  add(panel, "div", { class: "hint" }, "Largest coefficients: original units, bars per SD");
  const list = add(panel, "ul");
  const use = add(panel, "button", { type: "button" }, "Use this λ for the tables below");
  use.onclick = () => report(data.order[state.index]);

  const cursors = [paths, curve].map((chart) => {
    const cursor = add(chart.svg, "g", { class: "cursor" });
    add(cursor, "line", { y1: TOP, y2: chart.height - BOTTOM });
    return cursor;
  });
  add(cursors[0], "rect", { x: -48, y: 2, width: 96, height: 18, rx: 9 });
  const handle = add(cursors[0], "text", { y: 15, "text-anchor": "middle" });
  const dot = add(cursors[1], "circle", { r: 4.5 });

  function move(index) {
    state.index = slider.value = index;
    for (const cursor of cursors) cursor.setAttribute("transform", `translate(${axis.xs[index]} 0)`);
    dot.setAttribute("cy", curve.y(data.error[index]));
    heading.textContent = `λ = ${format(data.lambdas[index])}`;
    handle.textContent = `‹ ${heading.textContent} ›`;
    const counted = `${data.kept[index].toLocaleString("en")} of ${data.terms.toLocaleString("en")}`;
    const status = data.sigma === null ? "in the model" : "beyond σ";
    facts.textContent = `${data.errorName} ${format(data.error[index])} · ${counted} ${status}`;
    use.disabled = index === data.chosen;
    listCoefficients(list, data, index, paths.groups);
  }
  slider.oninput = () => move(Number(slider.value));
  for (const { svg } of [paths, curve]) {
    const follow = (event) => {
      const x = event.clientX - svg.getBoundingClientRect().left;
      const gaps = axis.xs.map((at) => Math.abs(at - x));
      move(gaps.indexOf(Math.min(...gaps)));
    };
    svg.onpointerdown = (event) => { svg.setPointerCapture(event.pointerId); follow(event); };
    svg.onpointermove = (event) => svg.hasPointerCapture(event.pointerId) && follow(event);
  }
  move(state.index);
}

const states = new WeakMap();

export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".explorer");
  const previous = states.get(root);
  previous?.observer.disconnect();
  const state = { id: data.id, index: previous?.id === data.id ? previous.index : data.chosen };
  const reach = data.paths.reduce(
    (most, path) => Math.max(most, Math.abs(path.truth ?? 0), ...path.values.map(Math.abs)), 0,
  );
  let width = -1;
  state.observer = new ResizeObserver(() => {
    if (root.clientWidth === width) return;
    width = root.clientWidth;
    build(root, { ...data, reach: reach || 1 }, state, (index) => setTriggerValue("picked", index));
  });
  state.observer.observe(root);
  states.set(root, state);
  return () => state.observer.disconnect();
}
