// What the analyzer found.

function findingBody(finding) {
  const more = finding.testCount - finding.tests.length;
  const links = finding.tests.map((id) => button(".chip", () => showTest(id), id));
  const exhibits = finding.exhibits.map(({ test_id: id, target, note, output }) => [
    el("p", [id, target, note].filter(Boolean).join(" · ")),
    output && block(output),
  ]);
  return pairs(".values", [
    ["Check", finding.evaluator],
    ["Evidence", finding.evidence],
    ["Advice", finding.advice],
    ["Suggestion", finding.yaml && block(finding.yaml.trimEnd())],
    ["Replay", finding.replay],
    ["Saves", finding.savings],
    ["Cases", exhibits.length && exhibits],
    ["Tests", links.length && el("div.chips", links, more > 0 && el("small", `and ${digits(more)} more`))],
  ]);
}

function drawFindings() {
  const items = report.findings.map((finding) => {
    const summary = [tag(finding.kind), el("span", finding.subject), el("small", counted(finding.testCount, "test"))];
    return folded(".finding", summary, () => findingBody(finding));
  });
  if (items.length) items[0].open = true;
  fill(byId("finding-list"), items, report.findingsNote && el("p.muted", report.findingsNote));
  if (report.findingCount) byId("findings-link").append(" ", el("small", digits(report.findingCount)));
}
