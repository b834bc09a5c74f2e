// The table of tests by targets, with its filter, search, order and pages.

const PAGE = 50;
const MOST_MARKS = 24;
const MOST_COLUMNS = 4; // with more, the table scrolls in a frame of its own

/** What became of a cell since the baseline, by the names that `agentv compare` uses. */
const CHANGES = { regressed: "Regressed", fixed: "Fixed", flaky: "Flaky", regraded: "Regraded", ungraded: "Lost verdict", graded: "Gained verdict", added: "New" };

/** Each filter's name in the address, its label, and the cases that it keeps. */
const FILTERS = [
  [undefined, "All", () => true],
  ...["fail", "error", "pass", "unchecked"].map((status) => [status, STATUS[status].filter, (item) => item.status === status]),
  ["targets-differ", "Targets differ", (item) => item.test.differs],
  ["repeats-differ", "Repeats differ", (item) => item.flips],
  ["judges-split", "Judges split", (item) => item.split],
  ...Object.entries(CHANGES).map(([kind, label]) => [kind, label, (item) => item.change?.kind === kind]),
  ["output-changed", "Output changed", (item) => item.change?.newOutput],
];
const collator = new Intl.Collator(undefined, { numeric: true });

/** The table as it was last drawn: the choices that it follows, the tests that it lists, and which cases count. */
let table = { listed: [], isShown: () => true };

/** A mark for each repeat. If there are too many, those that failed are the ones to show. */
function repeatMarks(cell) {
  const kept = new Set([...cell.filter(isTrouble), ...cell.filter((item) => !isTrouble(item))].slice(0, MOST_MARKS));
  const marks = cell.filter((item) => kept.has(item)).map(({ status }) => mark(status));
  return el("span.marks", marks, cell.length > kept.size && el("small", `+${cell.length - kept.size}`));
}

function changeTag({ kind, was }) {
  return kind in CHANGES ? el(`span.tag.${kind}`, CHANGES[kind].toLowerCase(), was && `, was ${was}`) : tag("output changed");
}

/** The one of a cell's repeats that it previews and opens. */
function leadingCase(cell) {
  const shown = cell.filter(table.isShown);
  const among = shown.length ? shown : cell;
  return among.find(isTrouble) ?? among[0];
}

function caseCell(cell) {
  if (!cell.length) return el("td.muted.absent", "not run");
  const item = leadingCase(cell);
  const verdict =
    cell.length > 1
      ? [repeatMarks(cell), tally(cell.map(({ status }) => status))]
      : [badge(item.status), item.score != null && el("span.value", decimal(item.score))];
  const tags = [cell.some(({ split }) => split) && el("span.tag.split", "judges split"), item.change && changeTag(item.change)];
  const open = button(".cell", () => change(caseAddress(item)), el("span.line", verdict, tags));
  open.tabIndex = -1;
  rowOf(item).then(({ answered, output, notes }) => {
    if (answered) open.append(markMatches(el("span.preview", excerpt(output) || el("i", "empty"))));
    if (notes.why) open.append(markMatches(el(`span.why.${item.status}`, notes.why[0])));
  });
  return el(table.isShown(item) ? "td" : "td.faded", open);
}

/** What tells a test from the others at a glance. */
function gist({ description, vars, prompt }) {
  const named = Object.entries(vars).filter(([name]) => name !== "_conversation");
  if (description || !named.length) return description || prompt || "";
  return dotted(named.map(([name, value]) => (named.length > 1 ? `${name}: ${asText(value)}` : asText(value))));
}

const inTable = (perColumn) => perColumn.filter((_, column) => table.column < 0 || column === table.column);

function testRow(test) {
  const name = heading("row", markMatches(el("b", test.id)), severalSuites && el("small", test.suite));
  rowOf(test.cases[0]).then((row) => name.append(markMatches(el("span.preview.muted", excerpt(gist(row))))));
  return el("tr", name, labelled(inTable(cellsOf(test)).map(caseCell)));
}

function drawPage() {
  const { listed } = table;
  table.page = Math.max(1, Math.min(parseInt(view.page) || 1, Math.ceil(listed.length / PAGE)));
  const first = (table.page - 1) * PAGE;
  const rows = listed.slice(first, first + PAGE);
  const labels = inTable(report.labels);
  const matrix = fill(
    byId("matrix"),
    el("thead", el("tr", heading("col", "Test"), labels.map((label) => heading("col", label)))),
    el("tbody", rows.map(testRow)),
  );
  matrix.parentNode.classList.toggle("framed", labels.length > MOST_COLUMNS);
  matrix.querySelector(".cell")?.setAttribute("tabindex", 0);
  const range = listed.length > PAGE ? `${digits(first + 1)}–${digits(first + rows.length)} of ` : "";
  fill(byId("count"), rows.length ? range + counted(listed.length, "test") : "No test matches.");
  byId("earlier").hidden = byId("later").hidden = listed.length <= PAGE;
  byId("earlier").disabled = !first;
  byId("later").disabled = first + PAGE >= listed.length;
}

const chips = FILTERS.filter(([, , keeps]) => cases.some(keeps)).map(([name, label, keeps]) => {
  const count = el("small");
  const chip = button(".chip", () => change({ show: name, page: null }), name in STATUS && mark(name, ""), label, " ", count);
  return { name, chip, count, keeps };
});

function sorted(listed) {
  if (view.order === "name") return listed.sort((a, b) => collator.compare(a.id, b.id));
  if (view.order === "suite") return listed;
  const trouble = new Map(listed.map((test) => {
    const counted = test.cases.filter(({ column }) => table.column < 0 || column === table.column);
    return [test, counted.filter(isTrouble).length / counted.length];
  }));
  return listed.sort((a, b) => trouble.get(b) - trouble.get(a));
}

async function drawMatrix() {
  const chosen = JSON.stringify([view.show, view.target, view.q, view.order, view.page]);
  if (chosen === table.chosen) return;
  table.chosen = chosen;
  const column = report.labels.indexOf(view.target);
  if (byId("search").value.trim() !== (view.q ?? "")) byId("search").value = view.q ?? "";
  byId("order").value = ["name", "suite"].includes(view.order) ? view.order : "";
  byId("target").selectedIndex = column + 1;

  const abandoned = () => table.chosen !== chosen;
  byId("matrix").setAttribute("aria-busy", true);
  if (view.q) fill(byId("count"), "Searching…");
  const found = view.q && (await search(view.q, abandoned));
  if (abandoned()) return;
  byId("matrix").removeAttribute("aria-busy");

  const isCounted = (item) => (column < 0 || item.column === column) && (!found || found.has(item));
  const [show, , keeps] = FILTERS.find(([name]) => name === view.show) ?? FILTERS[0];
  table = { chosen, column, isShown: (item) => keeps(item) && isCounted(item) };
  table.listed = sorted(tests.filter((test) => test.cases.some(table.isShown)));
  drawPage();
  const counted = cases.filter(isCounted);
  for (const each of chips) {
    toggle(each.chip, each.name === show);
    // A change is that of a test on a target, however many repeats it has.
    const isOnce = each.name in CHANGES || each.name === "output-changed";
    const kept = counted.filter(each.keeps);
    fill(each.count, digits(isOnce ? new Set(kept.map(({ test, column }) => cellsOf(test)[column][0])).size : kept.length));
  }
}

/** A link to the table with one filter on one target. */
function listLink(show, target, ...children) {
  const node = link("", { show, target: report.labels.length > 1 && target }, ...children);
  node.onclick = () => byId("cases").scrollIntoView();
  return node;
}

/** The table is one stop for Tab, and the arrow keys move inside it. */
function moveFocus(event) {
  const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
  const from = event.target.closest("td");
  if (!move || !from || hasModifier(event)) return;
  event.preventDefault();
  let [row, column] = [from.parentNode.rowIndex, from.cellIndex];
  for (let cell; (cell = byId("matrix").rows[(row += move[0])]?.cells[(column += move[1])]); ) {
    const to = cell.querySelector(".cell");
    if (!to) continue;
    for (const stop of byId("matrix").querySelectorAll('[tabindex="0"]')) stop.tabIndex = -1;
    to.tabIndex = 0;
    return to.focus();
  }
}

function wireMatrix() {
  fill(byId("filters"), chips.map(({ chip }) => chip));
  choices(byId("target"), [["", "All targets"], ...report.labels.map((label) => [label, label])]).hidden = report.labels.length < 2;
  for (const id of ["target", "order"]) byId(id).onchange = ({ target }) => change({ [id]: target.value, page: null });
  // A search is one step in the history, however many keys it takes.
  byId("search").oninput = ({ target }) => change({ q: target.value.trim(), page: null }, Boolean(view.q && target.value));
  byId("matrix").onkeydown = moveFocus;
  for (const [id, step] of [["earlier", -1], ["later", 1]]) {
    byId(id).onclick = () => {
      change({ page: table.page + step });
      byId("cases").scrollIntoView();
      byId("cases").focus({ preventScroll: true });
    };
  }
}
