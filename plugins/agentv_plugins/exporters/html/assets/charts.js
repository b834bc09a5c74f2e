// The run against its baseline, the trend over the suite's runs, and pass rate against cost.

const COLOURS = 8;

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Places are shares of the chart, so that it fits any width while its text keeps its size.
const across = (share) => `${share * 100}%`;
const up = (share) => `${(1 - share) * 100}%`;
const colour = (column) => `series-${column % COLOURS}`;
const segment = (x1, y1, x2, y2, style) => shape("line", { x1: across(x1), y1: up(y1), x2: across(x2), y2: up(y2), class: style });
const dot = (x, y, style, title) => shape("circle", { cx: across(x), cy: up(y), r: 4.5, class: style }, shape("title", {}, title));
const footLabel = (x, text) => shape("text", { x: across(x), y: up(0), dy: 20, "text-anchor": ["start", "end"][x] ?? "middle" }, text);

/** A chart with the pass rate up its side. `draw` is given the function that turns a rate into a height. */
function rateChart(label, rates, draw) {
  const floor = [0.96, 0.8, 0.6, 0].find((least) => rates.every((rate) => rate >= least));
  const grid = [0, 0.25, 0.5, 0.75, 1].flatMap((y) => [
    segment(0, y, 1, y, "grid"),
    shape("text", { x: 0, y: up(y), dx: -10, dy: 4, "text-anchor": "end" }, `${Math.round((floor + y * (1 - floor)) * 100)}%`),
  ]);
  return el("div.plot", shape("svg", { role: "img", "aria-label": label }, ...grid, ...draw((rate) => (rate - floor) / (1 - floor))));
}

const key = (entries) => el("ul.legend", entries.map(([column, ...text]) => el("li", el(`span.swatch.${colour(column)}`), ...text)));
const chartCard = (id, title, remark, ...content) => Object.assign(el("article.panel.chart", el("h2", title), el("p.muted.small", remark), ...content), { id });

function trendCard(runs) {
  const series = report.labels.map((_, column) => runs.flatMap((run, at) => (run.rates[column] ? [{ run, x: at / (runs.length - 1), ...run.rates[column] }] : [])));
  const chart = rateChart("Pass rate in each run", series.flat().map(({ rate }) => rate), (height) => [
    ...series.flatMap((points, column) => [
      ...points.slice(1).map(({ x, rate }, at) => segment(points[at].x, height(points[at].rate), x, height(rate), colour(column))),
      ...points.map(({ run, x, rate, text, whole }) =>
        dot(x, height(rate), `${colour(column)} ${whole ? "" : "hollow"}`, `${report.labels[column]}: ${text}\n${dotted(run.about, run.started && dateOf(run.started))}`),
      ),
    ]),
    footLabel(0, dateOf(runs[0].started)),
    footLabel(1, "this run"),
  ]);
  const hollow = series.flat().some(({ whole }) => !whole) ? " A hollow dot is a run with errors, or with another number of tests." : "";
  return chartCard("trend", "Trend", `Pass rate over the last ${runs.length} runs of this suite.${hollow}`, chart, key(report.labels.map((label, column) => [column, label])));
}

function costCard({ points, dearest: mostDollars, leftOut }) {
  const dearest = Math.max(...points.map(({ cost }) => cost));
  const chart = rateChart("Pass rate against cost", points.map(({ low }) => low), (height) => [
    ...points.flatMap(({ column, cost, rate, low, high, text }) => [
      segment(cost / dearest, height(low), cost / dearest, height(high), `${colour(column)} range`),
      dot(cost / dearest, height(rate), colour(column), `${report.labels[column]}: ${text}`),
    ]),
    footLabel(0, "$0"),
    footLabel(1, `${mostDollars} per 1,000 cases`),
  ]);
  const legend = key(points.map(({ column, text }) => [column, report.labels[column], el("small", text)]));
  return chartCard("cost", "Pass rate against cost", "The target's own cost. A line is the 95% interval.", chart, legend, el("p.muted.small", leftOut));
}

function baselineRow({ label, column, tests: compared, before, after, counts }) {
  const rate = (style, side) => (side ? [dot(side.rate, 0.5, style, side.text)] : []);
  const way = before && after ? ["fail", "unchecked", "pass"][Math.sign(after.rate - before.rate) + 1] : "unchecked";
  const move = before && after ? [segment(before.rate, 0.5, after.rate, 0.5, way)] : [];
  const links = Object.keys(CHANGES).filter((kind) => counts[kind]).map((kind) => {
    return listLink(kind, report.labels[column], el(`span.tag.${kind}`, `${digits(counts[kind])} ${CHANGES[kind].toLowerCase()}`));
  });
  return el(
    "li",
    el("div.line", el("b", label ?? report.labels[column]), el("span.value", before ? `${before.text} → ${after.text} on ${counted(compared, "test")}` : "nothing to compare")),
    shape("svg", { "aria-hidden": true }, segment(0, 0.5, 1, 0.5, "grid"), ...move, ...rate("unchecked hollow", before), ...rate(way, after)),
    el("div.line", links.length ? links : el("small", "No verdict changed.")),
  );
}

function baselineCard({ about, started, columns, caveats, hint }) {
  const moves = el("ul.moves", columns.map(baselineRow));
  return chartCard("baseline", "Against the baseline", dotted(about, started && dateOf(started)), moves, caveats.map((text) => el("p.problem.small", text)), hint && el("p.muted.small", hint));
}

function drawCharts() {
  const { baseline, trend, costs } = report;
  const cards = [baseline && baselineCard(baseline), trend.length > 1 && trendCard(trend), costs && costCard(costs)];
  fill(byId("charts"), cards).hidden = !cards.some(Boolean);
}
