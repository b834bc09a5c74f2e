// The grading tree of one case. Its rules, and the parts that decided, come from the row's `notes`.

const COMBINED = new Map([
  ["weighted", "Weighted mean"],
  ["all", "Lowest score"],
  ["any", "Highest score"],
  ["majority", "Majority vote"],
]);

function statusOf({ skipped, error, passed, weight, raised }) {
  if (skipped) return "skipped";
  if (error != null) return "error";
  return (weight < 0 ? !passed && !raised : passed) ? "pass" : "fail";
}

/** How a parent's score follows from its children, and how they fared. */
function combination({ aggregation, children }) {
  const counting = children.filter((child) => child.weight || child.error != null);
  return dotted(COMBINED.get(aggregation) ?? (aggregation ? `Combined by ${aggregation}` : "Parts"), tally(counting.map(statusOf)));
}

/** The settings by which a check or a criterion counts. */
function settings({ weight, required, threshold, min_score: least, parameters }) {
  const label = weight < 0 ? `penalty ${-weight}` : weight || required ? `weight ${weight}` : "weight 0, does not decide";
  const minScore = least ?? parameters?.min_score;
  return [
    weight !== 1 && tag(label),
    required ? tag("required") : null,
    minScore != null ? tag(`min_score ${minScore}`) : threshold != null && tag(`threshold ${threshold}`),
  ];
}

const decidedTag = (note) => note?.decided && el("span.tag.decided", "decided");

function criterionItem(line, note) {
  const status = statusOf(line);
  const score = line.score != null && el("span.value", decimal(line.score));
  const words = line.weight < 0 ? { pass: "Avoided", fail: "Incurred" } : { pass: "Met", fail: "Not met" };
  return el(
    "li",
    mark(status, words[status]),
    el("div", el("div.line", el("span", line.criterion), settings(line), decidedTag(note), score), line.reason && el("p.muted", line.reason)),
  );
}

function isSplit({ aggregation, children, judge }) {
  const votes = aggregation === "majority" ? children.filter((vote) => vote.error == null && !vote.skipped && (vote.judge || judge)) : [];
  return new Set(votes.map((vote) => vote.passed)).size > 1;
}

/** `above` is the description of the node's parent, which is not said again. */
function nodeItem(node, note, above) {
  const { parameters = {}, metadata = {}, children, criteria } = node;
  const status = statusOf(node);
  const inherited = children?.some((child) => child.error === node.error);
  const repeated = criteria?.some((line) => line.reason && node.reason?.includes(line.reason));
  const described = node.description ?? (parameters.value != null && `Value: ${asText(parameters.value)}`);
  const asked = dotted(node.judge && `Judge: ${node.judge}`, spending(node));
  const line = el(
    "div.line",
    el("b", node.name || node.type),
    !node.name.includes(node.type) && el("code.muted", node.type),
    settings(node),
    node.negated && tag("negated"),
    isSplit(node) && el("span.tag.split", "judges split"),
    decidedTag(note),
    status !== "error" && el("span.value", node.skipped ? "skipped" : decimal(node.raw_value ?? node.value)),
  );
  const extra = Object.entries({ ...metadata, ...node.named_scores });
  const body = el(
    "div",
    line,
    described && described !== above && (!criteria || node.negated) && el("p", described),
    children && el("p.muted", combination(node)),
    note?.rule && el("p.rule", note.rule),
    node.error != null && !inherited && el("p.problem", node.error),
    node.reason && !repeated && node.aggregation !== "majority" && el("p.muted", node.reason),
    criteria && el("ul.tree", criteria.map((each, at) => criterionItem(each, note?.criteria?.[at]))),
    children && el("ul.tree", children.map((child, at) => nodeItem(child, note?.children?.[at], described))),
    asked && el("p.muted.small", asked),
    extra.length > 0 && folded(".small", "Details", () => values(extra)),
  );
  return el("li", mark(status), body);
}

function gradingTree({ subscores, threshold, notes: { tree } }) {
  return [
    el("p.muted", dotted(combination({ aggregation: "weighted", children: subscores }), !tree?.rule && threshold != null && `threshold ${threshold}`)),
    tree?.rule && el("p.rule", tree.rule),
    el("ul.tree.panel", subscores.map((node, at) => nodeItem(node, tree?.children?.[at]))),
  ];
}
