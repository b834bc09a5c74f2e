// The run's data. The index is read at once; whole rows are unpacked when they are needed.

const report = JSON.parse(byId("data").textContent);
const testsByKey = new Map();

function testOf(suite, id, key, place) {
  const name = `${suite} ${key} ${id}`;
  if (!testsByKey.has(name)) testsByKey.set(name, { id, suite: report.suites[suite], place: [suite, place ?? 0], cases: [] });
  return testsByKey.get(name);
}

/** Each pack of rows is followed by its index. The fields of an entry are those of `Cases._entry`. */
const packs = Array.from(document.querySelectorAll("script.rows"), (element) => {
  const pack = { element };
  pack.cases = JSON.parse(element.nextElementSibling.textContent).map((entry, line) => {
    const [suite, id, key, place, column, repeat, status, score, outputHash, split, change] = entry;
    const item = { pack, line, test: testOf(suite, id, key, place), column, repeat, status, score, outputHash, split, change };
    item.test.cases.push(item);
    return item;
  });
  return pack;
});
const cases = packs.flatMap((pack) => pack.cases);
const tests = [...testsByKey.values()].sort((a, b) => a.place[0] - b.place[0] || a.place[1] - b.place[1]);
const severalSuites = tests.some((test) => test.suite !== tests[0].suite);

/** A test's cases, as one list of repeats for each column. */
function cellsOf(test) {
  if (!test.cells) {
    test.cells = report.labels.map(() => []);
    for (const item of test.cases.toSorted((a, b) => a.repeat - b.repeat)) test.cells[item.column].push(item);
  }
  return test.cells;
}

const namesakes = new Map();
for (const test of tests) {
  const verdicts = new Map();
  for (const item of test.cases) {
    const { column, repeat, status } = item;
    if (status === "pass" || status === "fail") verdicts.set(column, (verdicts.get(column) ?? status) === status ? status : "both");
    // Tests may share an id. `twin` counts the earlier cases that have all the same names.
    const name = `${test.place[0]} ${column} ${repeat} ${test.id}`;
    item.twin = namesakes.get(name) ?? 0;
    namesakes.set(name, item.twin + 1);
  }
  test.differs = new Set(verdicts.values()).size > 1;
  for (const item of test.cases) item.flips = verdicts.get(item.column) === "both";
}

/** The lines of a pack: each row's, and then that of its notes. */
async function unpack({ element }) {
  const binary = atob(element.textContent);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(stream).text()).split("\n");
}

const UNPACKED_AT_ONCE = 16;

/** Shows each of these packs to `visit` with its rows, which lack their notes, until `abandoned()`. */
async function scan(chosen, visit, abandoned = () => false) {
  for (let at = 0; at < chosen.length && !abandoned(); at += UNPACKED_AT_ONCE) {
    const read = async (pack) => {
      const lines = await unpack(pack);
      visit(pack, pack.cases.map(({ line }) => parseRow(lines[2 * line])));
    };
    await Promise.all(chosen.slice(at, at + UNPACKED_AT_ONCE).map(read));
  }
}

/** A number that is too large for JavaScript, such as an id, keeps its digits. */
function keepDigits(_, value, context) {
  return typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && context ? JSON.rawJSON(context.source) : value;
}

/** Format 1 kept a check's fields in its metadata. */
function liftParameters(node) {
  const { _parameters: parameters, _templates: templates, ...metadata } = node.metadata ?? {};
  Object.assign(node, { parameters, templates, metadata }).children?.forEach(liftParameters);
}

function parseRow(line, notes = {}) {
  const row = JSON.parse(line, /[:,[] ?-?\d{16}/.test(line) ? keepDigits : undefined);
  if (row.format_version === 1) row.subscores?.forEach(liftParameters);
  return { output: "", answered: true, vars: {}, subscores: [], ...row, notes };
}

const RECENT_PACKS = 200;
const unpacked = new Map();

async function rowOf({ pack, line }) {
  if (!unpacked.has(pack)) unpacked.set(pack, unpack(pack));
  const pending = unpacked.get(pack);
  if (unpacked.size > RECENT_PACKS) unpacked.delete(unpacked.keys().next().value);
  const lines = await pending;
  return parseRow(lines[2 * line], JSON.parse(lines[2 * line + 1]));
}

/** All the text and numbers in a value, without its keys, in lower case. */
function searchable(value) {
  const words = [];
  const gather = (part) => (part && typeof part === "object" ? Object.values(part).forEach(gather) : part != null && words.push(part));
  gather(value);
  return words.join("\n").toLowerCase();
}

const nodeWords = (node) => [
  [node.name, node.description, node.reason, node.error],
  node.criteria?.map((line) => [line.criterion, line.reason]),
  node.children?.map(nodeWords),
];

const rowWords = (row) => [
  [row.test_id, row.suite, row.description, row.target, row.prompt_label, row.metadata],
  [row.vars, row.prompt, row.output, row.error, row.expected_output, row.tool_calls, row.context, row.turns && row.transcript],
  row.subscores.map(nodeWords),
];

let searchRoom = 1e8; // characters to keep; the packs beyond them are unpacked for each search

/** The cases that hold the text. It gives up once `abandoned()` comes true. */
async function search(text, abandoned) {
  const needle = text.toLowerCase();
  const found = new Set();
  const look = (pack, texts) => texts.forEach((each, line) => each.includes(needle) && found.add(pack.cases[line]));
  const read = (pack, rows) => {
    const texts = rows.map((row) => searchable(rowWords(row)));
    if (!pack.texts && (searchRoom -= texts.reduce((sum, each) => sum + each.length, 0)) > 0) pack.texts = texts;
    look(pack, texts);
  };
  for (const pack of packs) if (pack.texts) look(pack, pack.texts);
  await scan(packs.filter((pack) => !pack.texts), read, abandoned);
  return found;
}
