import { byID, empty, redraw, setText, svg } from "./dom.js";
import { clip, count, plural, sum } from "./format.js";
import { layOut } from "./layout.js";

// Sizes are [along the flow, across it], and a gutter is in lanes. The flow runs to the right where that fits, and else down.
const right = { node: [160, 56], pitch: [236, 104], gutter: 0.43, point: (along, across) => [along, across] };
const down = { node: [56, 160], pitch: [116, 186], gutter: 0.5, point: (along, across) => [across, along] };
const margin = 30;
const leastScale = 0.7;
const mostRanksAcross = 12;

// These update the figures of the picture that is drawn.
let updates = [];

const edgeKey = (edge) => JSON.stringify([edge.from, edge.to, edge.branch]);
const cornerOf = (flow, cell) => [margin + cell.rank * flow.pitch[0], margin + cell.lane * flow.pitch[1]];
const extent = (flow, ranks, lanes) =>
  flow.point((ranks - 1) * flow.pitch[0] + flow.node[0], (lanes - 1) * flow.pitch[1] + flow.node[1]);

function drawStage(flow, stage) {
  const [x, y] = flow.point(...cornerOf(flow, { rank: stage.first, lane: stage.lane }));
  const [width, height] = extent(flow, stage.last - stage.first + 1, stage.lanes);
  return svg(
    "g",
    { class: "stage" },
    svg("rect", { x: x - 9, y: y - 25, width: width + 18, height: height + 34, rx: 13 }),
    svg("text", { x: x + 2, y: y - 9 }, stage.nodes.length > 1 ? `stage, ${stage.nodes.length} fused` : "stage"),
  );
}

// laneOf returns the line on which a long edge passes the ranks between: its own lane, or else the gutter beside it.
function laneOf(flow, from, to, cells) {
  const inTheWay = (cell) => cell.rank > from.rank && cell.rank < to.rank && Math.abs(cell.lane - from.lane) < 0.5;
  return [...cells.values()].some(inTheWay) ? from.lane + flow.gutter : from.lane;
}

function drawEdge(flow, edge, cells) {
  const [from, to] = [cells.get(edge.from), cells.get(edge.to)];
  const gap = flow.pitch[0] - flow.node[0];
  const entry = (rank, lane) => cornerOf(flow, { rank, lane }).map((n, axis) => n + (axis * flow.node[1]) / 2);
  const [start, end] = [entry(from.rank + 1, from.lane), entry(to.rank, to.lane)];
  const passing = to.rank - from.rank > 1 ? entry(0, laneOf(flow, from, to, cells))[1] : start[1];
  const at = (along, across) => flow.point(along, across).join(",");
  const bend = (along, a, b) => `C${at(along - gap / 2, a)} ${at(along - gap / 2, b)} ${at(along, b)}`;
  const detour = to.rank - from.rank > 1 ? `${bend(start[0], start[1], passing)}L${at(end[0] - gap, passing)}` : "";
  const line = svg("path", { d: `M${at(start[0] - gap, start[1])}${detour}${bend(end[0], passing, end[1])}` });
  const tip = svg("path", { class: "tip", d: `M${at(...end)} ${at(end[0] - 7, end[1] - 4.5)} ${at(end[0] - 7, end[1] + 4.5)}Z` });

  const [x, y] = flow.point(end[0] - gap / 2, end[1]);
  const under = flow === right && end[1] > passing;
  const place = flow === right ? { x: x - 2, y: y + (under ? 17 : -9), "text-anchor": "middle" } : { x: x + 9, y: y - 4 };
  const label = edge.branch ? clip(edge.branch, 10) : edge.shuffle && passing === end[1] && "shuffle";
  const title = svg("title");
  const kinds = ["edge", edge.shuffle && "shuffle", edge.updating && "updating"].filter(Boolean);
  const group = svg("g", { class: kinds.join(" ") }, title, line, tip, label && svg("text", place, label));
  const unit = edge.updating ? "insertions and retractions a second" : "a second";
  const key = edgeKey(edge);
  updates.push((now) => {
    const rate = now.edgeRate(key);
    setText(title, `${edge.from}${edge.branch ? `.${edge.branch}` : ""} to ${edge.to}: ${count(rate ?? 0)} ${unit}`);
    line.setAttribute("stroke-width", (1.25 + Math.log10(1 + (rate ?? 0)) / 3).toFixed(1));
    group.classList.toggle("flowing", rate > 0);
  });
  return group;
}

function describe(node) {
  const reasons = (what, counts) => Object.entries(counts ?? {}).map(([reason, n]) => `${what}, ${reason}: ${count(n)}`);
  const lines = [
    `${node.id} (${node.kind})`,
    node.added && `added by the planner: it ${node.added}`,
    node.topic && `topic: ${node.topic}`,
    `in: ${count(node.in)}, out: ${count(node.out)}`,
  ];
  return [...lines.filter(Boolean), ...reasons("dead", node.dead), ...reasons("skipped", node.skipped)].join("\n");
}

function drawNode(flow, node, cell) {
  const [width, height] = right.node;
  const isTopic = node.kind === "source" || node.kind === "sink";
  const title = svg("title");
  const rate = svg("text", { class: "rate", x: width - 13, y: 43 });
  const dead = svg("text", { class: "dead", x: width - 4, y: -9 });
  updates.push((now) => {
    const counted = now.nodes.get(node.id);
    const perSecond = now.nodeRate(node.id);
    const lost = sum(Object.values(counted.dead ?? {}));
    setText(title, describe(counted));
    setText(rate, perSecond === undefined ? "" : `${count(perSecond)}/s`);
    setText(dead, lost > 0 ? `${count(lost)} dead` : "");
  });
  return svg(
    "g",
    { class: isTopic ? "node topic" : "node", transform: `translate(${flow.point(...cornerOf(flow, cell))})` },
    title,
    svg("rect", { width, height, rx: 8 }),
    svg("text", { class: "name", x: 13, y: 23 }, clip(node.kind === "sink" ? node.topic : node.id, node.stateful ? 17 : 18)),
    svg("text", { class: "kind", x: 13, y: 43 }, clip(node.kind, 11)),
    node.stateful && svg("circle", { cx: width - 12, cy: 12, r: 3.5 }),
    rate,
    dead,
  );
}

function draw(graph, room) {
  const { cells, stages, ranks, lanes } = layOut(graph);
  const fitsAcross = ranks <= mostRanksAcross && ranks * right.pitch[0] * leastScale <= room;
  const flow = fitsAcross ? right : down;
  const [width, height] = extent(flow, ranks, lanes).map((n) => n + 2 * margin);
  const scale = Math.max(leastScale, Math.min(1, room / width));
  const size = { width: Math.floor(width * scale), height: Math.floor(height * scale) };
  return svg(
    "svg",
    { ...size, viewBox: `0 0 ${width} ${height}`, "aria-label": `The topology, with ${plural(stages.length, "stage")}` },
    stages.map((stage) => drawStage(flow, stage)),
    graph.edges.map((edge) => drawEdge(flow, edge, cells)),
    graph.nodes.map((node) => drawNode(flow, node, cells.get(node.id))),
  );
}

// figures gives the counts of one status, and their rates since an earlier one. A rate is undefined until time has passed.
function figures(status, earlier) {
  const seconds = (status.at_ms - earlier.at_ms) / 1000;
  const rates = (list, entry) => {
    const [now, before] = [status, earlier].map(({ graph }) => new Map(graph[list].map(entry)));
    return (key) => (seconds > 0 ? Math.max(0, now.get(key) - (before.get(key) ?? 0)) / seconds : undefined);
  };
  return {
    nodes: new Map(status.graph.nodes.map((node) => [node.id, node])),
    nodeRate: rates("nodes", (node) => [node.id, node.out]),
    edgeRate: rates("edges", (edge) => [edgeKey(edge), edge.records]),
  };
}

export function showGraph(status, earlier) {
  const { graph } = status;
  const box = byID("graph");
  const room = box.offsetWidth;
  const shape = [room, graph.nodes.map((node) => [node.id, node.kind]), graph.edges.map(edgeKey), graph.segments];
  redraw(box, shape, () => {
    updates = [];
    return graph.nodes.length > 0 ? draw(graph, room) : empty("The topology appears once the instance has started.");
  });
  const now = figures(status, earlier);
  for (const update of updates) update(now);
}
