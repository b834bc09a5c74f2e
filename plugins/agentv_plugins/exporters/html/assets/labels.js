// A person's labels: which cases to label, where the work is kept, and the file that it is saved as.

const LABEL_COLUMNS = ["test_id", "target", "prompt", "repeat", "check", "label", "note", "output_hash", ...(severalSuites ? ["suite"] : [])];
const KEY_START = "agentv-label ";

const identity = ({ test, column, repeat, twin }) => [test.suite, test.id, ...report.columns[column], repeat, twin];

/** The key holds the hash of the output, so a label is found again only for the very same output. */
const labelKey = (item, check) => KEY_START + JSON.stringify([check, ...identity(item), item.outputHash]);

/** Each `{label, note}` by its key. It includes those of other reports that share the browser's storage. */
const labels = new Map();
let storageWorks = true;

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    storageWorks = false;
  }
}

function loadLabels() {
  withStorage((storage) => {
    for (const key of Object.keys(storage)) if (key.startsWith(KEY_START)) labels.set(key, JSON.parse(storage[key]));
  });
}

const labelOf = (item, check) => labels.get(labelKey(item, check)) ?? {};

function keepLabel(item, check, changes) {
  const key = labelKey(item, check);
  labels.set(key, { ...labels.get(key), ...changes });
  withStorage((storage) => storage.setItem(key, JSON.stringify(labels.get(key))));
}

/** FNV-1a with MurmurHash3's last steps, which spread texts that differ only at the end. */
function scramble(text) {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return (hash ^ (hash >>> 16)) >>> 0;
}

const askedJudge = (node) => node.judge != null || node.usage != null;
const isVote = (node) => node.aggregation === "majority" && node.children.some((vote) => vote.type === node.type && askedJudge(vote));

/** The checks among these nodes, at any depth, on which a judge or a panel gave a verdict. */
function judgedChecks(nodes) {
  const given = nodes.filter((node) => !node.skipped);
  return given.flatMap((node) => (isVote(node) || (askedJudge(node) && !node.children) ? [node] : judgedChecks(node.children ?? [])));
}

/** What `agentv calibrate` knows a check by. Other tools' results have no ids. */
const checkId = (node) => node.id ?? node.name;

let judged;

/** Each judged check by its id, with one of its nodes and the cases that have it. */
function judgedInRun() {
  const found = new Map();
  const note = (pack, rows) => {
    for (const item of pack.cases) {
      for (const node of judgedChecks(rows[item.line].subscores)) {
        if (!found.has(checkId(node))) found.set(checkId(node), { node, cases: new Set() });
        found.get(checkId(node)).cases.add(item);
      }
    }
  };
  return (judged ??= scan(packs, note).then(() => found));
}

/** Those of the cases that have an output, in an order that depends on the seed and their names, and never on a verdict. */
function shuffled(among, seed) {
  const open = [...among].filter((item) => item.outputHash);
  const drawn = open.map((item) => [scramble(JSON.stringify([seed, identity(item)])), item]);
  return drawn.sort(([a], [b]) => a - b).map(([, item]) => item);
}

/** Every label that belongs to an output of this report, as the cells of `LABEL_COLUMNS`. */
function labelRows() {
  const kept = Array.from(labels, ([key, label]) => [JSON.parse(key.slice(KEY_START.length)), label]);
  const byTest = Map.groupBy(kept, ([[, , id]]) => id);
  return tests.flatMap((test) =>
    cellsOf(test).flat().flatMap((item) =>
      (byTest.get(test.id) ?? []).flatMap(([[check], given]) => {
        if (!given.label || given !== labelOf(item, check)) return [];
        const cells = [test.id, ...report.columns[item.column], item.repeat, check, given.label, given.note ?? "", item.outputHash];
        return [severalSuites ? [...cells, test.suite] : cells];
      }),
    ),
  );
}

/** Text that a spreadsheet would run as a formula gets a leading apostrophe, as in the CSV export. */
function csvCell(value) {
  const text = String(value);
  const isFormula = /^([\t\r\n]|[\s\x00-\x1f]*[=+\-@＝＋－＠])/.test(text) && !/^-\d+(\.\d+)?$/.test(text);
  const guarded = isFormula ? `'${text}` : text;
  return /[",;\t\r\n]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
}

function saveLabels() {
  const lines = [LABEL_COLUMNS, ...labelRows()].map((cells) => `${cells.map(csvCell).join(",")}\r\n`);
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  Object.assign(el("a"), { href, download: "labels.csv" }).click();
}
