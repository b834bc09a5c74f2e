// Draws the Markdown that models write. HTML stays text, and links and images are never followed.

const DEEPEST = 8;
const FENCE = /^\s*(`{3,}(?!`)|~{3,}(?!~))([^`]*)$/;
const HEADING = /^(#{1,6})\s(.*)/;
const RULE = /^\s*([-*_])(?: *\1){2,} *$/;
const QUOTE = /^\s*> ?/;
const ITEM = /^( *)([-*+]|\d{1,9}[.)]) +/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[\s|:-]+$/;
// Every span has a limit on its length, so that a text full of unclosed marks is still read quickly.
const INLINE = new RegExp(
  [
    /\\(?<escaped>[!-\/:-@[-`{-~])/,
    /(?<ticks>`{1,3})(?<code>[^`].{0,1000}?)\k<ticks>/,
    /(?<image>!?)\[(?<label>[^[\]]{0,500})\]\((?<address>[^\s)]{1,2000}(?: "[^"]{0,200}")?)\)/,
    /\*\*(?<strong>\S.{0,1000}?)(?<!\s)\*\*(?!\*)/,
    /(?<![\p{L}\p{N}])__(?<underlined>\S.{0,1000}?)(?<!\s)__(?![\p{L}\p{N}])/,
    /~~(?<struck>\S.{0,1000}?)(?<!\s)~~/,
    /(?<![\p{L}\p{N}*_])(?<sign>[*_])(?<stressed>[^\s*_].{0,1000}?)(?<!\s)\k<sign>(?![\p{L}\p{N}*_])/,
  ].map((pattern) => pattern.source).join("|"),
  "gu",
);

const looksLikeMarkdown = (text) =>
  text.slice(0, LONG_TEXT).split("\n").some((line) => [FENCE, HEADING, QUOTE, ITEM, TABLE_RULE, INLINE].some((pattern) => line.search(pattern) >= 0));

function inlineSpan({ escaped, code, image, label, address, strong, underlined, struck, stressed }, depth) {
  if (escaped) return escaped;
  if (code) return el("code", code);
  if (address) return el("span", image && tag("image"), el("u", inline(label, depth)), " ", el("small", `(${address})`));
  return el(struck ? "s" : stressed ? "em" : "strong", inline(strong ?? underlined ?? struck ?? stressed, depth));
}

function inline(text, depth = 0) {
  const parts = [];
  let done = 0;
  for (const found of depth < DEEPEST ? text.matchAll(INLINE) : []) {
    parts.push(text.slice(done, found.index), inlineSpan(found.groups, depth + 1));
    done = found.index + found[0].length;
  }
  return [...parts, text.slice(done)];
}

function prose(selector, text) {
  return Object.assign(el(selector, inline(text)), { dir: isRightToLeft(text) ? "rtl" : "ltr" });
}

function tableRow(line, cell) {
  const cells = line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/);
  return el("tr", cells.map((text) => prose(cell, text.trim())));
}

/** The lines that a reader has yet to draw. */
class Lines {
  constructor(lines) {
    this.rest = lines.toReversed();
  }

  peek = (ahead = 0) => this.rest.at(-1 - ahead);
  take = () => this.rest.pop();

  takeWhile(belongs) {
    const taken = [];
    while (this.rest.length && belongs(this.peek())) taken.push(this.take());
    return taken;
  }
}

function list(lines, depth) {
  const [, indent, marker] = ITEM.exec(lines.peek());
  const isNumbered = (text) => /\d/.test(text);
  const node = isNumbered(marker) ? Object.assign(el("ol"), { start: parseInt(marker) }) : el("ul");
  for (let item; (item = ITEM.exec(lines.peek() ?? "")) && isNumbered(item[2]) === isNumbered(marker); ) {
    const first = lines.take().slice(item[0].length);
    const inside = lines.takeWhile((line) => !line.trim() || line.search(/\S/) > indent.length + 1);
    const unindented = inside.map((line) => line.slice(Math.min(item[0].length, line.search(/\S|$/))));
    node.append(el("li", blocks([first, ...unindented], depth + 1)));
  }
  return Object.assign(node, { dir: isRightToLeft(node.textContent) ? "rtl" : "ltr" });
}

function nextBlock(lines, depth) {
  const line = lines.peek();
  const startsTable = () => lines.peek().includes("|") && TABLE_RULE.test(lines.peek(1) ?? "");
  if (FENCE.test(line)) {
    const [, fence, language] = FENCE.exec(lines.take());
    const code = lines.takeWhile((each) => !(each.trim().startsWith(fence) && /^[\s`~]+$/.test(each)));
    lines.take();
    return el("div", el("small", language), plainText(code.join("\n")));
  }
  if (HEADING.test(line)) {
    const [, hashes, text] = HEADING.exec(lines.take());
    return prose(`h${Math.min(hashes.length + 3, 6)}`, text);
  }
  if (RULE.test(line)) return lines.take() && el("hr");
  if (QUOTE.test(line) && depth < DEEPEST) {
    const quoted = lines.takeWhile((each) => QUOTE.test(each));
    return el("blockquote", blocks(quoted.map((each) => each.replace(QUOTE, "")), depth + 1));
  }
  if (ITEM.test(line) && depth < DEEPEST) return list(lines, depth);
  if (startsTable()) {
    const [head, , ...body] = lines.takeWhile((each) => each.includes("|"));
    return el("div.scrolls", el("table", tableRow(head, "th"), body.map((each) => tableRow(each, "td"))));
  }
  const goesOn = (each) => each.trim() && !startsTable() && ![FENCE, HEADING, RULE, QUOTE, ITEM].some((pattern) => pattern.test(each));
  return prose("p", [lines.take(), ...lines.takeWhile(goesOn)].join("\n"));
}

function blocks(source, depth) {
  const lines = new Lines(source);
  const drawn = [];
  while (lines.takeWhile((line) => !line.trim()) && lines.rest.length) drawn.push(nextBlock(lines, depth));
  return drawn;
}

const markdown = (text) => el("div.markdown", blocks(text.split(/\r?\n/), 0));
