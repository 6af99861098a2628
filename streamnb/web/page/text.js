// Showing users' text: what is hidden in it, what the model made of it, and how it differs.

import { element } from "./dom.js";

// These scripts are spelled with joiners, as are emoji.
const JOINING = "Arab Syrc Deva Beng Guru Gujr Orya Taml Telu Knda Mlym Sinh"
  .split(" ")
  .map((script) => String.raw`\p{scx=${script}}`)
  .join("");
const JOINER = String.raw`(?<=[${JOINING}])[\u200c\u200d]|\u200d\p{Extended_Pictographic}`;
// What draws nothing, or reorders its neighbours.
const INVISIBLE = String.raw`(?:(?![\t\n\r]|${JOINER})[\p{Cf}\p{Cc}])+`;
const TOWER_OF_ACCENTS = String.raw`(?<=\p{M}{8})\p{M}+`;
const PADDING = String.raw`(?<=(?:\n[^\S\n]*){3}\n)\s+`; // pushes what follows out of view
const HIDDEN = new RegExp(`(${INVISIBLE}|${TOWER_OF_ACCENTS}|${PADDING})`, "u");
const MOST_TAGS = 100; // in one text; elements are slow to lay out, so the rest become a dot
const LONGEST_COMPARED = 1000; // in UTF-16 units: twice the longest text that is folded
const STRONG_ODDS = 2;
const FAINT_ODDS = 1.25;

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
const wordsOf = (text) => Array.from(segmenter.segment(text), ({ segment }) => segment);

const strength = (odds) => Math.max(odds, 1 / odds);
export const isTelling = ({ odds }) => strength(odds) >= FAINT_ODDS;
export const leaning = (odds) =>
  `${odds > 1 ? "against" : "for"} ${strength(odds) >= STRONG_ODDS ? "strong" : ""}`;
export const formatOdds = (odds) => `${odds > 1 ? "×" : "÷"}${+strength(odds).toPrecision(2)}`;

export const plain = (text) => decorated(text, []);

// Spans count code points, and come strongest first: the stronger keeps any overlap.
export function withEvidence(text, evidence) {
  const owners = new Array(text.length);
  for (const piece of evidence.toReversed()) {
    if (piece.span && isTelling(piece)) owners.fill(piece, ...piece.span);
  }
  return decorated(text, owners, (nodes, { odds }) =>
    element("mark", { className: leaning(odds), title: formatOdds(odds) }, nodes),
  );
}

// Underlines the words that the row's first text lacks.
export function withDifferences(text, first) {
  if (Math.max(text.length, first.length) > LONGEST_COMPARED) return plain(text);
  const known = new Set(wordsOf(first));
  const owners = wordsOf(text).flatMap((word) => Array.from(word, () => !known.has(word)));
  return decorated(text, owners, (nodes) => element("ins", {}, nodes));
}

// `owners` has a value for each code point. Each run that shares a true one goes through `wrap`.
function decorated(text, owners, wrap) {
  const runs = [];
  let at = 0;
  const add = (node, length) => {
    const owner = owners[at];
    if (!runs.length || runs.at(-1).owner !== owner) runs.push({ owner, nodes: [] });
    const { nodes } = runs.at(-1);
    const joins = typeof node === "string" && typeof nodes.at(-1) === "string";
    nodes.push(joins ? nodes.pop() + node : node);
    at += length;
  };
  text.split(HIDDEN).forEach((part, index) => {
    const points = Array.from(part);
    if (index % 2) add(index < 2 * MOST_TAGS ? codePointTag(points) : "·", points.length);
    else for (const point of points) add(point, 1);
  });
  return runs.flatMap(({ owner, nodes }) => (owner ? wrap(nodes, owner) : nodes));
}

function codePointTag(points) {
  const code = points[0].codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  const rest = points.length > 1 && ` +${(points.length - 1).toLocaleString()}`;
  return element("span", { className: "code-point", dir: "ltr" }, code, rest);
}
