// The heading, a card for each target, and the chart of named scores.

const FIRST_SCORES = 8;

function drawHeading() {
  document.title = `${report.title} · agentv`;
  fill(byId("title"), report.title);
  fill(byId("verdict"), badge(...report.verdict));
  fill(byId("about"), report.about).hidden = !report.about || report.about === report.title;
  fill(byId("facts"), dotted(report.outcomes, report.facts, report.started && dateOf(report.started)));
  fill(byId("caveats"), report.caveats.map((text) => el("p", text))).hidden = !report.caveats.length;
  fill(byId("footer"), dotted(report.source));
}

/** `0.75 (3 of 4 cases)`, with the remark in lighter type. */
function figure(text) {
  const at = text.indexOf(" (");
  return at < 0 ? [text] : [el("span", text.slice(0, at)), " ", el("small", text.slice(at + 2, -1))];
}

function targetCard({ label, rate, coverage, interval, corrected, counts, figures }) {
  const present = Object.entries(counts).filter(([, count]) => count);
  const shares = present.map(([status, count]) => {
    const share = el(`span.${status}`);
    share.style.flexGrow = count;
    return share;
  });
  const legend = present.map(([status, count]) =>
    el("li", listLink(status, label, mark(status, ""), `${digits(count)} ${STATUS[status].counted}`)),
  );
  return el(
    "article.panel.target",
    el("h2", label),
    el(
      "div.rate",
      el("strong", rate),
      el("p.muted", `pass rate, ${coverage}`, el("br"), interval && `95% interval ${interval}`),
    ),
    corrected && el("p.corrected", "Corrected by labels: ", el("b", figure(corrected.text)), corrected.caveat && el("small.problem", corrected.caveat)),
    el("div.shares", shares),
    el("ul.legend", legend),
    pairs(".figures", figures.map(([name, text]) => [name, figure(text)])),
  );
}

function scoreBar(bar) {
  if (!bar) return el("td.muted", "not reported");
  const length = el("span");
  length.style.width = `${bar[0] * 100}%`;
  return el("td", el("div.score", el("div.bar", length), figure(bar[1])));
}

function drawScores(limit) {
  const { scores, targets, unshownScores } = report;
  byId("scores").hidden = !scores.length;
  const rows = scores.slice(0, limit).map(({ name, bars }) => el("tr", heading("row", name), labelled(bars.map(scoreBar))));
  fill(
    byId("chart"),
    el("thead", el("tr", heading("col", "Mean"), targets.map(({ label }) => heading("col", label)))),
    el("tbody", rows),
    unshownScores > 0 && limit >= scores.length && el("caption.muted", `${digits(unshownScores)} more are left out.`),
  );
  const isWhole = limit >= scores.length;
  const more = fill(byId("more-scores"), isWhole ? "Show fewer" : `Show ${digits(scores.length - limit)} more`);
  more.hidden = scores.length <= FIRST_SCORES;
  more.onclick = () => drawScores(isWhole ? FIRST_SCORES : scores.length);
}

function drawOverview() {
  drawHeading();
  fill(byId("targets"), report.targets.map(targetCard));
  drawScores(FIRST_SCORES);
}
