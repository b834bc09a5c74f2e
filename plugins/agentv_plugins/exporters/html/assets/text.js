// Shows prompts, answers and other values, and marks parts of them.

const SHORT_TEXT = 1500;
const LONG_TEXT = 20000;
const JSON_TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:])/;

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

/** A JSON object or array with indents, or null for any other text. Numbers keep their spelling. */
function indentedJson(text) {
  if (!/^\s*[[{]/.test(text)) return null;
  try {
    JSON.parse(text);
  } catch {
    return null;
  }
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, 30))}`;
  const tokens = text.split(JSON_TOKEN).map((token) => token.trim()).filter(Boolean);
  const laidOut = tokens.map((token, at) => {
    if ("{[".includes(token)) return ++depth && "}]".includes(tokens[at + 1]) ? token : token + newLine();
    if ("}]".includes(token)) return depth-- && "{[".includes(tokens[at - 1]) ? token : newLine() + token;
    return token === "," ? token + newLine() : token === ":" ? ": " : token;
  });
  return laidOut.join("");
}

const plainText = (text) => el("pre", text);

function jsonText(text) {
  const tokens = text.split(JSON_TOKEN).filter(Boolean);
  return el("pre.json", tokens.map((token, at) => (tokens[at + 1] === ":" ? el("span.key", token) : token)));
}

/** Draws the start of a long text, with a button for the rest. A match of the search is never cut off. */
function shortened(text, draw, limit) {
  if (!text) return el("pre.muted", el("i", "empty"));
  if (text.length <= limit || isMatch(text.slice(limit - (view.q?.length ?? 0)))) return draw(text);
  const showAll = () => {
    const whole = Object.assign(markMatches(draw(text)), { tabIndex: -1 });
    start.replaceWith(whole);
    whole.focus({ preventScroll: true });
  };
  const start = el("div.shortened", draw(`${text.slice(0, limit)}…`), button("", showAll, `Show all ${digits(text.length)} characters`));
  return start;
}

function block(value, limit = SHORT_TEXT) {
  return shortened(asText(value), typeof value === "string" ? plainText : jsonText, limit);
}

const values = (entries) => pairs(".values", entries.map(([name, value]) => [name, block(value)]));

const preferred = { json: "Formatted", markdown: "Text" };

/** An answer at full height. JSON or Markdown has a switch between its text and its formatted form. */
function answer(text) {
  const json = indentedJson(text);
  const kind = json ? "json" : looksLikeMarkdown(text) && "markdown";
  if (!kind) return block(text, LONG_TEXT);
  const forms = json
    ? { Formatted: () => shortened(json, jsonText, LONG_TEXT), Text: () => block(text, LONG_TEXT) }
    : { Text: () => block(text, LONG_TEXT), Markdown: () => shortened(text, markdown, LONG_TEXT) };
  const body = el("div");
  const show = (form) => {
    preferred[kind] = form;
    for (const each of buttons) toggle(each, each.textContent === form);
    return fill(body, forms[form]());
  };
  const buttons = Object.keys(forms).map((form) => button("", () => markMatches(show(form)), form));
  return el("div.answer", el("div.switch", buttons), show(preferred[kind]));
}

/** Wraps each `[start, end]` of the node's text in an element. The ranges are in order, and apart. */
function markRanges(root, ranges, tag) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (ranges.length && walker.nextNode()) nodes.push(walker.currentNode);
  let [offset, next] = [0, 0];
  for (const node of nodes) {
    const pieces = document.createDocumentFragment();
    let done = 0;
    for (; next < ranges.length && ranges[next][0] < offset + node.length; next++) {
      const [start, end] = ranges[next].map((at) => Math.max(at - offset, 0));
      pieces.append(node.data.slice(done, start), Object.assign(el(tag), { textContent: node.data.slice(start, end) }));
      done = end;
      if (end > node.length) break;
    }
    offset += node.length;
    if (done) node.replaceWith(pieces, node.data.slice(done));
  }
  return root;
}

const searchPattern = () => new RegExp(view.q.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");

/** Whether the search finds anything in the value. */
const isMatch = (value) => Boolean(view.q) && searchable(value).includes(view.q.toLowerCase());

function markMatches(root) {
  if (!view.q) return root;
  const ranges = Array.from(root.textContent.matchAll(searchPattern()), (found) => [found.index, found.index + found[0].length]);
  return markRanges(root, ranges, "mark");
}

/** One short line of the text: its start, or the part where the search matches. */
function excerpt(text) {
  const at = view.q ? text.search(searchPattern()) : 0;
  const start = at > 40 ? at - 20 : 0;
  return (start ? "…" : "") + text.slice(start, start + 400).replace(/\s+/g, " ");
}
