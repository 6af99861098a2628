// What the moderator has had the time to see. A key or a click labels nothing else.

import { $, $$ } from "./dom.js";

const GLANCE_MS = 250;
const STEADY_MS = 400; // a click sooner after its row moved was meant for what stood there before
const LINE_PX = 16;

const inViewSince = new WeakMap(); // of each text. Once that has lasted a glance, it is kept
const lastMoved = new WeakMap(); // of each row

const wasSeen = (text) => performance.now() - inViewSince.get(text) >= GLANCE_MS;

function isInView(node) {
  const { top, bottom } = node.getBoundingClientRect();
  const from = Math.max(0, $("header").getBoundingClientRect().bottom);
  const to = $("footer").getBoundingClientRect().top;
  const height = Math.min(bottom, to) - Math.max(top, from);
  return !document.hidden && height >= Math.min(LINE_PX, bottom - top);
}

export function look() {
  for (const text of $$(".content").filter((text) => !wasSeen(text))) {
    if (!isInView(text)) inViewSince.delete(text);
    else if (!inViewSince.has(text)) inViewSince.set(text, performance.now());
  }
}

// Runs what may change the page, and notes which rows it moved.
export function watching(change) {
  const top = (row) => Math.round(row.getBoundingClientRect().top);
  const before = new Map($$(".row").map((row) => [row, top(row)]));
  change();
  for (const row of $$(".row")) {
    if (before.get(row) !== top(row)) lastMoved.set(row, performance.now());
  }
  look();
}

export const isSteady = (row) => performance.now() - lastMoved.get(row) >= STEADY_MS;

// The first of the texts that a label would be about and that has not been seen, if any.
export function unseenIn(row) {
  const texts = $$(".variant:not(.spared) .content", row);
  return texts.some(isInView) ? texts.find((text) => !wasSeen(text)) : texts[0];
}
