// The panel that shows one case in full.

const detail = byId("detail");

const part = (title, ...content) => el("section", el("h3", title), ...content);

function toolCall(call) {
  const summary = [el("b", call.tool), el("code.muted", JSON.stringify(call.input)?.slice(0, 200)), el("small", dotted(call.status, spending(call)))];
  const sides = Object.entries({ Input: call.input, Output: call.output }).filter(([, value]) => value != null);
  return folded(".call", summary, () => values(sides), isMatch([call.input, call.output]));
}

function conversation(messages) {
  return values(messages.map(({ role, ...rest }) => {
    const plain = Object.keys(rest).length === 1 && rest.content != null;
    return [asText(role ?? "message"), plain ? rest.content : rest];
  }));
}

/** Buttons that lead to the same test on other targets, and to this target's other repeats. */
function siblings(item) {
  const choice = (other, text) => toggle(button(".chip", () => change(caseAddress(other), true), mark(other.status), text), other === item);
  const targets = counterparts(item).map((other) => choice(other, report.labels[other.column]));
  const repeats = cellsOf(item.test)[item.column].map((other) => choice(other, `Repeat ${other.repeat + 1}`));
  return [targets, repeats].map((chips) => chips.length > 1 && el("div.chips", chips));
}

/** The test's case on each target: the same repeat, where there is one. */
function counterparts(item) {
  const cells = cellsOf(item.test).filter((cell) => cell.length);
  return cells.map((cell) => (cell.includes(item) ? item : (cell.find(({ repeat }) => repeat === item.repeat) ?? cell[0])));
}

function madeFiles(row) {
  return Object.fromEntries(Object.entries(row.kept_files?.files ?? {}).filter(([, file]) => file.mode != null || file.omitted));
}

/** Text is shown. Any other file is offered as a download, and is never opened in the page. */
function madeFile(name, file) {
  if (file.omitted) return el("p.muted", `Not kept: ${file.omitted}.`);
  if (file.text != null) return block(file.text);
  const href = `data:application/octet-stream;base64,${file.base64}`;
  return Object.assign(el("a", "Download"), { download: name.split("/").pop(), href });
}

function asides(row) {
  const asides = {
    Vars: [row.vars, (vars) => values(Object.entries(vars))],
    Files: [row.files, (files) => block(files.join("\n"))],
    Prompt: [row.history && (row.messages ?? [{ role: "user", content: row.prompt }]), conversation],
    Transcript: [row.turns ? null : row.transcript, conversation],
    "Retrieved context": [row.context, (passages) => values(passages.map((passage, at) => [`Passage ${at + 1}`, passage]))],
    Calls: [row.calls, (calls) => pairs(".figures", calls.map((call) => [call.provider, dotted(spending(call)) || "nothing reported"]))],
    "File changes": [row.file_changes, block],
    "Files made": [madeFiles(row), (files) => pairs(".values", Object.entries(files).map(([name, file]) => [name, madeFile(name, file)]))],
    "Raw output": [row.raw_output, block],
    "Named scores": [row.named_scores, (scores) => pairs(".figures", Object.entries(scores).map(([name, score]) => [name, decimal(score)]))],
    "Test metadata": [row.metadata, block],
    "Response metadata": [row.response_metadata, block],
  };
  const present = Object.entries(asides).filter(([, [value]]) => value != null && (typeof value !== "object" || Object.keys(value).length));
  return el("section", present.map(([title, [value, draw]]) => folded(".aside", title, () => draw(value), isMatch(value))));
}

function promptPart(row) {
  if (row.messages?.length) return part("Prompt", conversation(row.messages));
  return row.prompt ? part("Prompt", block(row.prompt)) : null;
}

const noOutput = (row) => el("p.muted", row.status === "error" ? "The target gave no output." : "The output was not stored.");
const toolCallsPart = (row) => row.tool_calls?.length > 0 && part("Tool calls", el("div.panel", row.tool_calls.map(toolCall)));

/** What was asked, what was answered and what was expected. */
function exchange(row) {
  return [
    row.description ? el("p", row.description) : null,
    row.turns || row.history ? part("Conversation", chat(row)) : [promptPart(row), part("Output", row.answered ? answer(row.output) : noOutput(row))],
    row.expected_output != null && part("Expected output", block(row.expected_output)),
    row.criteria ? part("Criteria", el("p", row.criteria)) : null,
    toolCallsPart(row),
  ];
}

/** The checks that decided a failure or an error, in the words of the terminal. */
function decision({ status, notes }) {
  return notes.why && el(`div.notice.${status}`, el("b", status === "error" ? "No verdict" : "Decided by"), notes.why.map((line) => el("p", line)));
}

function gradingPart(row) {
  if (row.subscores.length) return part("Grading", gradingTree(row));
  if (row.error != null) return part("Error", block(row.error));
  return row.status === "unchecked" && part("Grading", el("p.muted", "This test has no checks."));
}

const caseFacts = (row) =>
  dotted(
    row.score != null && `score ${decimal(row.score)}`,
    spending(row),
    row.finish_reason && row.finish_reason !== "stop" && `finished: ${row.finish_reason}`,
  );

async function drawCase() {
  const wanted = view;
  const item = view.case != null && !view.label && addressedCase();
  byId("unknown-case").hidden = item !== undefined;
  if (!item) return detail.close();
  const row = await rowOf(item);
  const others = rivals(item, row);
  const rival = others.find(({ name }) => name === wanted.with);
  const rivalRow = await rival?.row();
  if (view !== wanted) return; // the reader has moved on meanwhile
  markMatches(fill(byId("detail-title"), badge(row.status), el("span", row.test_id)));
  fill(byId("detail-facts"), dotted(report.labels[item.column], caseFacts(row)), item.change && [" ", changeTag(item.change)]);
  choices(byId("with"), [["", rival ? "One answer" : "Compare with…"], ...others.map(({ name }) => [name, `vs. ${name}`])], rival?.name).hidden = !others.length;
  detail.classList.toggle("wide", Boolean(rival));
  const parts = rival ? sideBySide([caseName(item), row], [rival.name, rivalRow]) : [decision(row), exchange(row), gradingPart(row), asides(row)];
  const body = markMatches(fill(byId("detail-body"), siblings(item), ...parts));
  const keepsFocus = detail.open && detail.contains(document.activeElement);
  if (!detail.open) detail.showModal();
  if (!keepsFocus) body.focus();
  body.scrollTop = 0;
  body.querySelector("mark")?.scrollIntoView({ block: "nearest" });
}

/** Moves through the cases that the table lets through. While two answers are compared, it stays on one target. */
function stepCase(step) {
  const here = addressedCase();
  const isStop = (item) => item === here || (table.isShown(item) && !(view.with && (item.column !== here.column || item.repeat !== here.repeat)));
  const stops = table.listed.flatMap((test) => cellsOf(test).flat().filter(isStop));
  const item = stops[stops.indexOf(here) + step];
  if (item) change(caseAddress(item), true);
}

const CASE_KEYS = { j: () => stepCase(1), k: () => stepCase(-1) };

function wireDetail() {
  byId("close").onclick = () => change(NO_CASE);
  byId("previous").onclick = CASE_KEYS.k;
  byId("next").onclick = CASE_KEYS.j;
  byId("with").onchange = ({ target }) => change({ with: target.value }, true);
  detail.onmousedown = (event) => event.target === detail && change(NO_CASE);
  detail.oncancel = () => change(NO_CASE);
}
