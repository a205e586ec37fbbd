import { byID, empty, html, redraw, setText } from "./dom.js";
import { bytes, count, duration, plural, sum } from "./format.js";

const hues = 8;
const manyTasks = 160;

let tasks = [];
let chosen;

// Each instance has a letter as well as a colour, since colours repeat and not everyone can tell them apart.
const letter = (i) => (i < 26 ? "" : letter(Math.floor(i / 26) - 1)) + String.fromCharCode(65 + (i % 26));

// alone is what the instance knows without Kafka.
function alone(status) {
  const own = status.tasks.filter((task) => task.role === "running" || task.role === "restoring");
  const topics = new Map(status.graph.segments.map((segment) => [segment.name, segment.topic]));
  const standby = status.tasks.filter((task) => task.role === "standby").length;
  return {
    instances: status.instance ? [{ id: status.instance, standby, batch_interval_ms: status.batch_interval_ms }] : [],
    tasks: own.map((task) => ({ ...task, topic: topics.get(task.segment), owner: status.instance, copies: [] })),
  };
}

function describe(task) {
  const copies = task.copies.map((copy) => `${copy.role} on ${copy.instance}${copy.ready ? "" : ` (${copy.percent}%)`}`);
  const watermark = new Date(task.watermark_ms ?? Number.NaN).toJSON();
  const facts = [
    `lag ${count(task.lag)}`,
    task.state_bytes > 0 && `state ${bytes(task.state_bytes)}`,
    watermark && `watermark ${watermark}`,
  ];
  return [`${task.task} ${task.owner ? `on ${task.owner}` : "has no owner"}`, ...facts.filter(Boolean), ...copies].join(" · ");
}

function showChosen() {
  const task = tasks.find((task) => task.task === chosen);
  setText(byID("task"), task ? describe(task) : tasks.length > 0 ? "Point at a task for its lag, state and copies." : "");
}

function drawInstances({ instances, files_differ }, self) {
  const owned = Map.groupBy(tasks, (task) => task.owner);
  const row = (instance, i) => {
    const own = owned.get(instance.id) ?? [];
    const notes = [instance.id === self && "this one", instance.leaving && "leaving", instance.warming > 0 && "warming up"];
    if (files_differ) notes.push(`file ${instance.file ?? "unknown"}`);
    const figures = [
      `${own.length}`,
      `${instance.standby}`,
      count(sum(own.map((task) => task.lag))),
      bytes(sum(own.map((task) => task.state_bytes))),
      instance.batch_interval_ms ? duration(instance.batch_interval_ms) : "",
    ];
    const name = [html("b", { class: `cell hue-${i % hues}` }, letter(i)), html("bdi", {}, instance.id)];
    return html(
      "tr",
      {},
      html("td", { title: instance.host ?? "" }, name, html("span", { class: "faint" }, notes.filter(Boolean).join(", "))),
      figures.map((figure) => html("td", {}, figure)),
    );
  };
  const head = ["Instance", "Tasks", "Standby", "Lag", "State", "Batch"].map((name) => html("th", {}, name));
  return instances.length > 0 ? html("table", {}, html("tr", {}, head), instances.map(row)) : [];
}

function drawCell(task) {
  const cell = html("button", { type: "button" });
  for (const event of ["pointerenter", "focus"]) {
    cell.addEventListener(event, () => {
      chosen = task.task;
      showChosen();
    });
  }
  return cell;
}

function drawRows(rows, segments) {
  const names = new Map(segments.map((segment) => [segment.topic, segment.name]));
  return [...rows].flatMap(([topic, row]) => [
    html("span", { class: "segment", title: topic }, names.get(topic) ?? topic),
    html("div", { class: "cells" }, row.map(drawCell)),
  ]);
}

function paint(cells, instances) {
  const places = new Map(instances.map((instance, i) => [instance.id, i]));
  // Bars are in fifths of the greatest lag. A few offsets are only the batch in flight, and get none.
  const most = tasks.reduce((most, task) => Math.max(most, task.lag), 2000);
  for (const [i, task] of tasks.entries()) {
    const place = places.get(task.owner);
    const moving = task.copies.some((copy) => copy.role !== "standby");
    cells[i].className = `cell ${place === undefined ? "unowned" : `hue-${place % hues}`}${moving ? " moving" : ""}`;
    cells[i].style.setProperty("--lag", `${20 * Math.round((5 * task.lag) / most)}%`);
    cells[i].setAttribute("aria-label", describe(task));
    setText(cells[i], place === undefined ? "–" : letter(place));
  }
}

export function showTasks(status) {
  const known = status.group && !status.group.error;
  const group = known ? status.group : alone(status);
  const rows = Map.groupBy(group.tasks, (task) => task.topic);
  tasks = [...rows.values()].flat();
  const summary = known
    ? `${plural(tasks.length, "task")} on ${plural(group.instances.length, "instance")}${group.state === "running" ? "" : `, ${group.state}`}`
    : `of this instance alone${status.group ? `: ${status.group.error}` : ""}`;
  setText(byID("group"), group.files_differ ? `${summary}; the instances run different files` : summary);

  redraw(byID("instances"), group, () => drawInstances(group, status.instance));
  const box = byID("tasks");
  const shape = [tasks.map((task) => task.task), status.graph.segments.length];
  redraw(box, shape, () => (tasks.length > 0 ? drawRows(rows, status.graph.segments) : empty("No tasks yet.")));
  box.classList.toggle("dense", tasks.length > manyTasks);
  paint(box.querySelectorAll("button"), group.instances);
  showChosen();
}
