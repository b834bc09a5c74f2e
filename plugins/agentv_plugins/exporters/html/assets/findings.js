// What the analyzer found.

function copyButton(text, source) {
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      fill(node, "Copied");
    } catch {
      // A page that is served without HTTPS has no clipboard.
      getSelection().selectAllChildren(source);
      fill(node, "Selected; copy it now");
    }
  };
  const node = button(".copy", copy, "Copy");
  node.onblur = () => fill(node, "Copy");
  return node;
}

const copyable = (text, source) => el("div.copyable", source, copyButton(text, source));

/** The stored case that a finding quotes. If its repeat is not named, it is the one with the quoted output. */
async function citedCase({ test_id: id, target, prompt_label: prompt, repeat, output }) {
  const isOn = ([name, label]) => name === target && (prompt ?? label) === label;
  const named = cases.filter((item) => item.test.id === id && isOn(report.columns[item.column]) && (repeat ?? item.repeat) === item.repeat);
  const quoted = output.replace(/…$/, "");
  for (const item of named) {
    if (named.length === 1 || (await rowOf(item)).output.replace(/\s+/g, " ").trim().startsWith(quoted)) return item;
  }
}

function exhibit(cited) {
  const name = el("span", dotted(cited.test_id, cited.target));
  citedCase(cited).then((item) => item && fill(name, link("", caseAddress(item), dotted(item.test.id, caseName(item)))));
  return [el("p", name, cited.note && ` · ${cited.note}`), cited.output && block(cited.output)];
}

function testLink(id) {
  const test = tests.find((each) => each.id === id);
  return test ? link(".chip", caseAddress(test.cases.find(isTrouble) ?? test.cases[0]), id) : el("span.chip", id);
}

function findingBody(finding) {
  const more = finding.testCount - finding.tests.length;
  const advice = el("p", finding.advice);
  const note = [finding.subject, finding.place, finding.evidence, finding.advice].filter(Boolean).join("\n");
  return pairs(".values", [
    ["Check", finding.evaluator],
    ["File", finding.place],
    ["Evidence", finding.evidence],
    ["Advice", finding.yaml ? advice : copyable(note, advice)],
    ["Suggestion", finding.yaml && copyable(finding.yaml, plainText(finding.yaml.trimEnd()))],
    ["Replay", finding.replay],
    ["Saves", finding.savings],
    ["Cases", finding.exhibits.length && finding.exhibits.map(exhibit)],
    ["Tests", finding.tests.length && el("div.chips", finding.tests.map(testLink), more > 0 && el("small", `and ${digits(more)} more`))],
  ]);
}

function drawFindings() {
  const items = report.findings.map((finding, at) => {
    const summary = [tag(finding.kind), el("span", finding.subject), el("small", counted(finding.testCount, "test"))];
    return folded(".finding", summary, () => findingBody(finding), at === 0);
  });
  fill(byId("finding-list"), report.findingsScope && el("p.notice", report.findingsScope), items, report.findingsNote && el("p.muted", report.findingsNote));
  if (report.findingCount) byId("findings-link").append(" ", el("small", digits(report.findingCount)));
}
