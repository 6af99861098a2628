// Finding and making elements. A string only ever becomes a text node, and never markup.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

// Children may be nested in arrays. False ones are left out.
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

// Setting the same text again would end a selection in it, and have a screen reader repeat it.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}
