// A conversation as a chat, with the verdict on each turn beside its reply.

const ENDINGS = new Map([
  ["user_finished", "The user finished."],
  ["max_turns", "The turns ran out before the user had finished."],
]);

const below = (nodes) => nodes.flatMap((node) => [node, ...below(node.children ?? [])]);
const turnNodes = (row) => below(row.subscores).filter((node) => node.type === "turn" && node.parameters?.number);

/** Why a turn did not pass: what each of its checks that fell short has to say. */
function faults(node) {
  const short = (node.children ?? []).filter((check) => check.weight && isTrouble({ status: statusOf(check) }));
  return short.map((check) => el(`p.fault.${statusOf(check)}`, check.error ?? check.reason ?? `Expected: ${check.description ?? check.name}`));
}

function bubble({ role, content, tool_calls: calls, turn }, row) {
  const verdicts = turn ? turnNodes(row).filter((node) => node.parameters.number === turn) : [];
  const facts = [role, turn && `turn ${turn}`, ...(row.turns?.[turn - 1] ? spending(row.turns[turn - 1]) : [])];
  const side = role === "user" || role === "assistant" ? role : "others";
  return el(
    `li.from-${side}`,
    el("div.line", el("small.muted", dotted(facts)), verdicts.map((node) => badge(statusOf(node)))),
    content != null && el("div.said", role === "assistant" ? answer(asText(content)) : block(content)),
    calls?.map(toolCall),
    verdicts.map(faults),
  );
}

function chat(row) {
  const asked = row.messages?.at(-1) ?? { role: "user", content: row.prompt };
  const reply = row.answered ? [{ role: "assistant", content: row.output }] : [];
  const messages = row.turns ? row.transcript : [...row.history, asked, ...reply];
  const unsent = turnNodes(row).filter((node) => node.parameters.number > row.turns?.length).length;
  const ending = !row.answered
    ? "The conversation broke off here."
    : unsent && row.error == null
      ? `It stopped at this failure, with ${unsent} more ${unsent > 1 ? "turns" : "turn"} to go.`
      : ENDINGS.get(row.response_metadata?.stopReason);
  return el("ul.chat", messages.map((message) => bubble(message, row)), ending && el("li.ending", ending));
}
