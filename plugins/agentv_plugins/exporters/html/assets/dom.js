// Builds elements. Strings only ever become text nodes, so nothing in a run can become markup.

const byId = (id) => document.getElementById(id);

/** `el("p.muted", "text", child)`. Children that are null, undefined or false are left out. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  return fill(node, ...children);
}

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(3)) {
    if (typeof child === "string") for (const piece of directed(child)) node.append(piece);
    else if (child != null && child !== false) node.append(child);
  }
  return node;
}

const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;

/** Goes by most of the words, and not by the first as browsers do, which may be a product's name. */
function isRightToLeft(text) {
  if (!RIGHT_TO_LEFT.test(text)) return false;
  const votes = (text.match(/\p{L}[\p{L}\p{M}]*/gu) ?? []).map((word) => (RIGHT_TO_LEFT.test(word) ? 1 : -1));
  return (votes.reduce((sum, vote) => sum + vote, 0) || votes[0]) > 0;
}

/** The text in pieces, so that each line of Hebrew or Arabic, or each quotation of it, reads from the right. */
function directed(text) {
  if (!RIGHT_TO_LEFT.test(text)) return [text];
  const isolated = (piece, className) => Object.assign(document.createElement("bdi"), { dir: "rtl", textContent: piece, className });
  return text.split(/(?<=\n)/).flatMap((line) => {
    if (isRightToLeft(line)) return isolated(line, "whole-line");
    return line.split(/(['"“”\n]| [—·›] |: )/).map((piece) => (isRightToLeft(piece) ? isolated(piece, "") : piece));
  });
}

function button(selector, onclick, ...children) {
  return Object.assign(el(`button${selector}`, ...children), { type: "button", onclick });
}

/** Fills a `select` with `[value, label]` pairs, and returns it. */
function choices(select, options, chosen) {
  select.replaceChildren(...options.map(([value, label]) => new Option(label, value, false, value === chosen)));
  return select;
}

function toggle(node, pressed) {
  node.setAttribute("aria-pressed", pressed);
  return node;
}

function heading(scope, ...children) {
  return Object.assign(el("th", ...children), { scope });
}

/** Gives each cell its target's name, for narrow screens, where a row's cells are stacked. */
function labelled(cells) {
  if (cells.length > 1) cells.forEach((cell, column) => (cell.dataset.label = report.labels[column]));
  return cells;
}

/** A `dl` of the pairs that have a value. */
function pairs(selector, entries) {
  const given = entries.filter(([, value]) => value);
  return el(`dl${selector}`, given.map(([name, value]) => [el("dt", name), el("dd", value)]));
}

const STATUS = {
  pass: { sign: "✓", word: "Pass", counted: "passed", filter: "Passed" },
  fail: { sign: "✕", word: "Fail", counted: "failed", filter: "Failed" },
  error: { sign: "!", word: "Error", counted: "errored", filter: "Errors" },
  unchecked: { sign: "–", word: "Unchecked", counted: "unchecked", filter: "Unchecked" },
  skipped: { sign: "»", word: "Skipped" },
};

/** A status as a shape, which can be told apart without its colour. */
function mark(status, label = STATUS[status].word) {
  const node = el(`span.mark.${status}`, STATUS[status].sign);
  node.setAttribute(label ? "role" : "aria-hidden", label ? "img" : "true");
  if (label) node.setAttribute("aria-label", label);
  return node;
}

const badge = (status, text = STATUS[status].word) => el(`span.badge.${status}`, mark(status, ""), text);
const tag = (text) => el("span.tag", text);
const digits = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${digits(count)} ${noun}${count === 1 ? "" : "s"}`;
const dotted = (...parts) => parts.flat().filter(Boolean).join(" · ");
const isTrouble = ({ status }) => status === "fail" || status === "error";
const hasModifier = (event) => event.ctrlKey || event.metaKey || event.altKey;
const dateOf = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** `2 of 3 passed`. What has no verdict is counted apart, so that it is not read as a failure. */
function tally(statuses) {
  const count = (wanted) => statuses.filter((status) => status === wanted).length;
  const graded = count("pass") + count("fail");
  return [
    graded && `${count("pass")} of ${graded} passed`,
    count("error") && counted(count("error"), "error"),
    count("unchecked") && `${count("unchecked")} unchecked`,
    count("skipped") && `${count("skipped")} skipped`,
  ].filter(Boolean).join(", ");
}

/** Two decimals, or more where two would make a score look like 0 or 1. */
function decimal(value) {
  const text = value.toFixed(2);
  const misleads = (+text === 0 || +text === 1) && Math.abs(value - text) > 1e-9;
  return misleads ? String(+value.toPrecision(6)) : text;
}

/** The tokens, cost and time of a row's or a node's calls. */
function spending({ usage, cost_usd: cost, duration_ms: ms, cached }) {
  return [
    usage && counted(usage.input + usage.output, "token"),
    cost != null && `$${cost >= 0.1 || !cost ? cost.toFixed(2) : cost.toFixed(1 - Math.floor(Math.log10(Math.abs(cost))))}`,
    ms >= 1 && (ms < 999.5 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`),
    cached && "cached",
  ].filter(Boolean);
}

/** A disclosure whose content is made when it is first opened. */
function folded(selector, summary, content, open = false) {
  const node = el(`details${selector}`, el("summary", summary));
  if (open) node.append(el("div", content()));
  else node.addEventListener("toggle", () => node.append(markMatches(el("div", content()))), { once: true });
  return Object.assign(node, { open });
}
