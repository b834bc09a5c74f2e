// Finds where two texts differ.

const WORD = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}]|[\p{L}\p{M}\p{N}]+|\s+|./gu;
const LINE = /[^\n]*\n|[^\n]+/g;
const MOST_STEPS = 25e6;

/** For each of two lists, which items are outside their longest common subsequence. Null if that would take too long. */
function unshared(a, b) {
  let [head, tail] = [0, 0];
  const shortest = Math.min(a.length, b.length);
  while (head < shortest && a[head] === b[head]) head++;
  while (head + tail < shortest && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const [height, width] = [a.length - head - tail, b.length - head - tail];
  if (height * width > MOST_STEPS) return null;
  const common = Array.from({ length: height + 1 }, () => new Uint16Array(width + 1));
  for (let i = height - 1; i >= 0; i--) {
    const [row, below, item] = [common[i], common[i + 1], a[head + i]];
    for (let j = width - 1; j >= 0; j--) row[j] = item === b[head + j] ? below[j + 1] + 1 : Math.max(below[j], row[j + 1]);
  }
  const [left, right] = [a, b].map((items) => items.map((_, at) => at >= head && at < items.length - tail));
  for (let i = 0, j = 0; i < height && j < width; ) {
    if (a[head + i] === b[head + j]) left[head + i++] = right[head + j++] = false;
    else if (common[i + 1][j] >= common[i][j + 1]) i++;
    else j++;
  }
  return [left, right];
}

/** The `[start, end]` of each run of changed pieces. A space between two changes joins them. */
function changedRanges(pieces, changed) {
  const ranges = [];
  let offset = 0;
  pieces.forEach((piece, at) => {
    if (changed[at] || (piece === " " && changed[at - 1] && changed[at + 1])) {
      if (ranges.at(-1)?.[1] !== offset) ranges.push([offset]);
      ranges.at(-1)[1] = offset + piece.length;
    }
    offset += piece.length;
  });
  return ranges;
}

/** For each text, the ranges that the other lacks: by words, or by lines if the texts are very long. */
function differences(...texts) {
  for (const unit of [WORD, LINE]) {
    const sides = texts.map((text) => text.match(unit) ?? []);
    const changed = unshared(...sides);
    if (changed) return sides.map((pieces, side) => changedRanges(pieces, changed[side]));
  }
  return texts.map((text) => [[0, text.length]]);
}
