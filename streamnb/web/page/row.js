// One row: a message or a campaign, what the model makes of it, and a button for each class.

import {
  element,
  formatOdds,
  isTelling,
  leaning,
  plain,
  withDifferences,
  withEvidence,
} from "./text.js";
import { formatTime, words } from "./words.js";

export const CLASS_KEYS = [..."1234567890"];
const SIGNALS_SHOWN = 4;

export const allItems = (row) => row.variants.flatMap((variant) => variant.items);
export const tickedItems = (row) =>
  row.variants.filter((variant) => !variant.unticked).flatMap((variant) => variant.items);

export function drawRow(row, classes, onLabel) {
  return element(
    "li",
    { className: row.audit ? "row audit" : "row" },
    element("div", { className: "heading" }, drawOpinion(row), drawButtons(row, classes, onLabel)),
    row.variants.map((variant) => drawVariant(row, variant)),
    row.more && element("p", { className: "facts" }, words.more(row.more)),
  );
}

function drawOpinion(row) {
  const { opinion } = row;
  const count = allItems(row).length;
  const tag = (look, ...content) => element("span", { className: `tag ${look}` }, content);
  const signals = opinion?.evidence.filter((piece) => !piece.span && isTelling(piece)) ?? [];
  return element(
    "div",
    { className: "opinion" },
    row.audit && tag("sample", words.sample),
    opinion && [
      element("meter", { value: opinion.score, low: 0.2, high: 0.8, optimum: 0 }),
      element("b", {}, opinion.label),
      element("span", {}, words.score(`${Math.round(100 * opinion.score)}%`)),
      opinion.action && tag("", words.issued[opinion.action]),
    ],
    count > 1 && tag("copies", words.copies(count)),
    signals
      .slice(0, SIGNALS_SHOWN)
      .map(({ text, odds }) => tag(leaning(odds), ...signalName(text), ` ${formatOdds(odds)}`)),
    element("span", { className: "warning lost-notice" }, words.lost),
  );
}

const signalName = (text) => plain(Object.hasOwn(words.signals, text) ? words.signals[text] : text);

function drawButtons(row, classes, onLabel) {
  const buttons = classes.map((name, index) => {
    const releases = index === 0 && row.opinion?.action === "block";
    return element(
      "button",
      { className: index ? "against" : "for", onclick: () => onLabel(row, name) },
      CLASS_KEYS[index] && element("kbd", {}, CLASS_KEYS[index]),
      releases ? ` ${words.release} (${name})` : ` ${name}`,
    );
  });
  return element("div", { className: "buttons" }, buttons);
}

function drawVariant(row, variant) {
  const [first] = row.variants;
  const text =
    variant === first
      ? withEvidence(variant.text, row.opinion?.evidence ?? [])
      : withDifferences(variant.text, first.text);
  const tick = element("input", {
    type: "checkbox",
    checked: !variant.unticked,
    ariaLabel: words.include,
    onchange: () => (variant.unticked = !tick.checked),
  });
  return element(
    "div",
    { className: "variant" },
    row.variants.length > 1 && tick,
    element("p", { className: "text", dir: "auto" }, text),
    drawFacts(variant),
  );
}

function drawFacts({ items, author, at, attrs, edited }) {
  const facts = [
    items.length > 1 ? `${items[0].id} +${items.length - 1}` : items[0].id,
    author,
    at && formatTime(at),
    ...Object.entries(attrs ?? {}).map(([name, value]) => `${name}=${value}`),
  ];
  return element(
    "p",
    { className: "facts" },
    facts.filter(Boolean).map((fact) => element("bdi", {}, plain(fact))),
    edited && element("span", { className: "warning" }, words.edited),
  );
}
