import { byID, html, redraw, svg } from "./dom.js";
import { count, duration } from "./format.js";

const width = 300;
const height = 64;

const charts = [
  { field: "input_per_second", title: "Input", format: count, note: () => "records a second", least: 1 },
  { field: "lag", title: "Lag", format: count, note: () => "offsets behind", least: 10 },
  { field: "batch_interval_ms", title: "Batch interval", format: duration, note: (now) => now.batch_phase, least: 1 },
  { field: "busy", title: "Busy", format: (share) => `${Math.round(100 * share)}%`, note: workers, least: 1 },
];

function workers(now) {
  return now.workers === 1 ? "of one worker" : `of ${now.workers} workers`;
}

function plot(chart, history) {
  const values = history.map((sample) => sample[chart.field]);
  const peak = Math.max(0, ...values);
  const span = history.length > 1 ? history.at(-1).at_ms - history[0].at_ms : 0;
  const points = history.map((sample, i) => {
    const x = (width * (sample.at_ms - history[0].at_ms)) / span;
    const y = height - 1 - ((height - 4) * values[i]) / Math.max(peak, chart.least);
    return `${x.toFixed(1)},${y.toFixed(1)}`;
  });
  const picture = { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", role: "img" };
  return [
    svg(
      "svg",
      { ...picture, "aria-label": `${chart.title} over time` },
      span > 0 && svg("path", { class: "area", d: `M0,${height} ${points.join(" ")} ${width},${height}Z` }),
      span > 0 && svg("path", { class: "line", d: `M${points.join(" ")}` }),
    ),
    html(
      "div",
      { class: "axis faint" },
      html("span", {}, span > 0 ? `last ${duration(Math.round(span / 1000) * 1000)}` : "no history yet"),
      html("span", {}, span > 0 && `peak ${chart.format(peak)}`),
    ),
  ];
}

export function showCharts(status) {
  const now = { ...status, ...status.load };
  const card = (chart) =>
    html(
      "section",
      { class: `chart ${chart.field}`, title: chart.field === "batch_interval_ms" ? status.batch_reason : "" },
      html("h2", {}, chart.title),
      html("p", {}, html("strong", {}, chart.format(now[chart.field])), " ", html("span", { class: "faint" }, chart.note(now))),
      plot(chart, [...status.history, now]),
    );
  redraw(byID("charts"), status.at_ms, () => charts.map(card));
}
