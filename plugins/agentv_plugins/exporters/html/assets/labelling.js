// The labelling mode: one case of a random sample at a time, with its verdict hidden until it has a label.

const SAMPLE_SIZE = 50;
const MOST_CHECKS = 40;

/** All that a person may see of a row before labelling it. Nothing that grading wrote is among it. */
const UNGRADED_FIELDS = [
  ...["description", "vars", "files", "prompt", "messages", "history", "expected_output", "criteria"],
  ...["answered", "output", "tool_calls", "transcript", "turns", "context", "file_changes", "kept_files"],
];

let sample = { cases: [] };
/** The case that is on the screen, with its row and the id of the check that is labelled, if one is. */
let onScreen = null;

const ungraded = (row) => ({ ...Object.fromEntries(UNGRADED_FIELDS.map((name) => [name, row[name]])), subscores: [] });
const checkIn = (row, id) => judgedChecks(row.subscores).find((node) => checkId(node) === id);
const isLabelled = (item) => Boolean(labelOf(item, sample.check).label);

/** What a check asks of an output, as sentences. */
function demands({ name, description, children, aggregation, negated }) {
  if (description || !children) return [description ?? name];
  const parts = countedDemands(children);
  const needed = (negated ? { any: "None", majority: "At most half" } : { any: "At least one", majority: "Most" })[aggregation];
  return needed || negated ? [`${needed ?? "Not all"} of these: ${parts.join("; ")}`] : parts;
}

const countedDemands = (nodes) =>
  nodes.filter(({ weight }) => weight).flatMap((node) => (node.weight < 0 ? `Must not hold: ${demands(node).join("; ")}` : demands(node)));

/** `among` is the cases that have the check, or all of them. */
function chooseSample({ seed = "1", check = "", size }, among) {
  const order = seed === sample.seed && check === sample.check ? sample.order : shuffled(among, seed);
  sample = { seed, check, order, cases: order.slice(0, Math.max(1, parseInt(size) || SAMPLE_SIZE)) };
}

/** Offers the judged checks that most cases have. */
async function drawCheckChoices() {
  const commonest = [...(await judgedInRun())].sort(([, a], [, b]) => b.cases.size - a.cases.size).slice(0, MOST_CHECKS);
  const options = commonest.map(([id, { node, cases: holders }]) => {
    const words = asText(node.templates?.value ?? demands(node).join("; "));
    return [id, `${node.name}: ${words.replace(/\s+/g, " ").slice(0, 60)} (${digits(holders.size)})`];
  });
  choices(byId("label-check"), [["", "The whole case"], ...options], sample.check);
}

function revealed({ item, row, check }, label) {
  const node = check && checkIn(row, check);
  const status = node ? statusOf({ ...node, weight: 1 }) : row.status;
  const agreement = status === label ? "You agree." : status === "pass" || status === "fail" ? "You disagree." : "";
  return [
    el("div.line", el("b", node ? "The judge said" : "The checks said"), badge(status), el("span", agreement), el("small", caseName(item))),
    node ? el("ul.tree.panel", nodeItem(node)) : gradingPart(row),
  ];
}

function drawProgress() {
  const done = sample.cases.filter(isLabelled).length;
  Object.assign(byId("label-progress"), { max: sample.cases.length || 1, value: done });
  fill(byId("label-count"), `${digits(done)} of ${digits(sample.cases.length)} labelled`);
  byId("label-done").hidden = !done || done < sample.cases.length;
  byId("label-unkept").hidden = storageWorks;
}

function drawLabel() {
  const { label } = labelOf(onScreen.item, onScreen.check);
  for (const each of ["pass", "fail"]) toggle(byId(`label-${each}`), each === label);
  fill(byId("label-verdict"), label ? revealed(onScreen, label) : el("p.muted", "The verdict is hidden until you give your own."));
  drawProgress();
}

async function drawLabelling() {
  const wanted = view;
  const wasHidden = byId("labelling").hidden;
  byId("labelling").hidden = !view.label;
  byId("report").hidden = Boolean(view.label);
  onScreen = null;
  if (!view.label) return;
  if (wasHidden) drawCheckChoices();
  const among = view.check ? ((await judgedInRun()).get(view.check)?.cases ?? []) : cases;
  if (view !== wanted) return;
  chooseSample(view, among);
  const place = parseInt(view.label);
  // Any other place, such as `next`, stands for the first case that has no label yet.
  if (!(place >= 1 && place <= Math.max(sample.cases.length, 1))) {
    return change({ label: Math.max(sample.cases.findIndex((item) => !isLabelled(item)), 0) + 1 }, true);
  }
  byId("label-check").value = sample.check;
  byId("label-seed").value = sample.seed;
  Object.assign(byId("label-size"), { value: sample.cases.length, max: sample.order.length });
  drawProgress();
  const item = sample.cases[place - 1];
  byId("label-form").hidden = !item;
  if (!item) return fill(byId("label-case"), el("p.muted", "No case has an output to label."));

  const row = await rowOf(item);
  if (view !== wanted) return;
  if (sample.cases[place]) rowOf(sample.cases[place]); // unpacked now, the next case appears within the key press
  onScreen = { item, row, check: sample.check };
  const asked = new Set(sample.check ? demands(checkIn(row, sample.check)) : countedDemands(row.subscores));
  const title = el("h2", el("span.muted", `Case ${digits(place)} of ${digits(sample.cases.length)}`), el("span", row.test_id));
  fill(byId("label-case"), title, ...exchange(ungraded(row)), asides(ungraded(row))).focus({ preventScroll: true });
  fill(byId("label-asked"), Array.from(asked, (text) => el("li", text)));
  byId("label-note").value = labelOf(item, sample.check).note ?? "";
  byId("label-previous").disabled = place === 1;
  byId("label-next").disabled = place === sample.cases.length;
  drawLabel();
  scrollTo(0, 0);
}

function giveLabel(label) {
  if (!onScreen) return;
  keepLabel(onScreen.item, onScreen.check, { label });
  drawLabel();
  byId("label-case").focus({ preventScroll: true });
}

function stepLabel(step) {
  const place = +view.label + step;
  if (sample.cases[place - 1]) change({ label: place }, true);
}

const LABELLING_KEYS = {
  p: () => giveLabel("pass"),
  f: () => giveLabel("fail"),
  u: () => giveLabel(undefined),
  n: () => byId("label-note").focus(),
  j: () => stepLabel(1),
  k: () => stepLabel(-1),
  enter: () => stepLabel(1),
  s: saveLabels,
};

function wireLabelling() {
  loadLabels();
  addEventListener("storage", loadLabels); // another tab has labelled something
  for (const [id, key] of Object.entries({ pass: "p", fail: "f", previous: "k", next: "j", save: "s" })) byId(`label-${id}`).onclick = LABELLING_KEYS[key];
  for (const name of ["check", "size", "seed"]) byId(`label-${name}`).onchange = ({ target }) => change({ [name]: target.value, label: "next" }, true);
  const note = byId("label-note");
  note.oninput = () => onScreen && keepLabel(onScreen.item, onScreen.check, { note: note.value });
  note.onkeydown = (event) => {
    if (event.isComposing || !(event.key === "Escape" || (event.key === "Enter" && !event.shiftKey))) return;
    event.preventDefault();
    byId("label-case").focus({ preventScroll: true });
  };
}
