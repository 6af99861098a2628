// Showing users' text. It only ever becomes text nodes, and never markup.

// Characters that draw nothing or reorder their neighbours. Emoji keep their joiners.
const HIDDEN = /((?![\t\n\r]|\u200d\p{Extended_Pictographic})[\p{Cf}\p{Cc}])/u;
const STRONG_ODDS = 2;
const FAINT_ODDS = 1.25;

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
const wordsOf = (text) => Array.from(segmenter.segment(text), ({ segment }) => segment);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

export function plain(text) {
  return text.split(HIDDEN).map((part, index) => (index % 2 ? codePointTag(part) : part));
}

export const strength = (odds) => Math.max(odds, 1 / odds);
export const isTelling = ({ odds }) => strength(odds) >= FAINT_ODDS;
export const leaning = (odds) =>
  `${odds > 1 ? "against" : "for"} ${strength(odds) >= STRONG_ODDS ? "strong" : ""}`;
export const formatOdds = (odds) => `${odds > 1 ? "×" : "÷"}${+strength(odds).toPrecision(2)}`;

// Spans count code points, and come strongest first: the stronger keeps any overlap.
export function withEvidence(text, evidence) {
  const points = Array.from(text);
  const owners = new Array(points.length).fill(null);
  for (const piece of evidence.toReversed()) {
    if (piece.span && isTelling(piece)) owners.fill(piece, ...piece.span);
  }
  return runs(points, owners).flatMap(([run, piece]) => {
    if (!piece) return plain(run);
    const look = { className: leaning(piece.odds), title: formatOdds(piece.odds) };
    return element("mark", look, plain(run));
  });
}

// Underlines the words that the row's first text lacks.
export function withDifferences(text, first) {
  const known = new Set(wordsOf(first));
  const parts = wordsOf(text);
  const areNew = parts.map((part) => !known.has(part));
  return runs(parts, areNew).flatMap(([run, isNew]) =>
    isNew ? element("ins", {}, plain(run)) : plain(run),
  );
}

// Joins neighbouring parts that have the same key, giving [text, key] pairs.
function runs(parts, keys) {
  const joined = [];
  parts.forEach((part, index) => {
    if (index && keys[index] === keys[index - 1]) joined.at(-1)[0] += part;
    else joined.push([part, keys[index]]);
  });
  return joined;
}

function codePointTag(character) {
  const code = character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  return element("span", { className: "code-point" }, code);
}
