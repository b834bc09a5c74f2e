// Two whole answers side by side, with their differences marked.

function caseName({ test, column, repeat }) {
  return report.labels[column] + (cellsOf(test)[column].length > 1 ? `, repeat ${repeat + 1}` : "");
}

/** What a case can be read beside: its test on another target, another repeat, the baseline, or the expected output. */
function rivals(item, row) {
  const stored = (name, place) => ({ name, row: () => rowOf(place) });
  const others = (items) => items.filter((other) => other !== item);
  return [
    row.notes.earlier && { name: "baseline", row: () => parseRow(...row.notes.earlier) },
    ...others(counterparts(item)).map((other) => stored(report.labels[other.column], other)),
    ...others(cellsOf(item.test)[item.column]).map((other) => stored(`repeat ${other.repeat + 1}`, other)),
    row.expected_output != null && {
      name: "expected output",
      row: () => ({ answered: true, output: asText(row.expected_output), subscores: [], notes: {} }),
    },
  ].filter(Boolean);
}

/** All that the target said: its output, or the whole of a conversation. */
function wholeAnswer(row) {
  if (!row.turns) return row.output;
  return row.transcript.map(({ role, content }) => `${role}: ${asText(content ?? "")}`).join("\n\n");
}

function markedAnswers(rows) {
  const said = rows.map(wholeAnswer);
  const indented = said.map(indentedJson);
  const [texts, draw] = indented.every(Boolean) ? [indented, jsonText] : [said, plainText];
  const ranges = rows.every((row) => row.answered) ? differences(...texts) : [[], []];
  return rows.map((row, side) => (row.answered ? markRanges(draw(texts[side]), ranges[side], side ? "del" : "ins") : noOutput(row)));
}

/** Each side is a name and a row. */
function sideBySide(...sides) {
  const rows = sides.map(([, row]) => row);
  const [own, other] = rows;
  const answers = markedAnswers(rows);
  const samePrompt = other.prompt == null || own.prompt === other.prompt;
  // The answers come first, so that they stay together where a narrow screen stacks the columns.
  const said = sides.map(([name, row], side) => {
    const header = el("header", row.status && badge(row.status), el("b", name), el("small", caseFacts(row)));
    return el("article", header, !samePrompt && promptPart(row), answers[side], toolCallsPart(row));
  });
  const graded = sides.map(([name, row]) => el("article", row.status && [el("header", el("b", name)), decision(row), gradingPart(row)]));
  const isSame = own.answered && other.answered && wholeAnswer(own) === wholeAnswer(other);
  return [
    samePrompt && !own.turns && promptPart(own),
    isSame && el("p.muted", "The two texts are the same."),
    [said, graded].map((columns) => el("div.versus", columns)),
  ];
}
