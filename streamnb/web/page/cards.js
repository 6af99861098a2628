// Keeps a card on the page for each of the desk's rows, and takes labels only for what was seen.

import { Card } from "./card.js";
import { $ } from "./dom.js";
import { Search } from "./lists.js";
import { isSteady, unseenIn } from "./sight.js";
import { words } from "./words.js";

export class Cards {
  #desk;
  #ofRow = new WeakMap();
  #lastSelected = null;

  constructor(desk) {
    this.#desk = desk;
  }

  // A card that is in its place is not touched, so it keeps its focus and how far it is scrolled.
  draw() {
    const { rows, selected } = this.#desk.list;
    const list = $("#rows");
    const nodes = rows.map((row) => this.#drawCard(row, row === selected));
    for (const node of [...list.children]) if (!nodes.includes(node)) node.remove();
    for (const [at, node] of nodes.entries()) {
      if (node !== list.children[at]) list.insertBefore(node, list.children[at] ?? null);
    }
    if (selected && selected !== this.#lastSelected) {
      if (selected === rows[0] && !this.#lastSelected) scrollTo(0, 0);
      else this.#nodeOf(selected).scrollIntoView({ block: "nearest" });
    }
    this.#lastSelected = selected;
  }

  // They are made anew at the next draw, in the language of that time.
  discard() {
    this.#ofRow = new WeakMap();
  }

  labelIfSeen(row, name) {
    const unseen = unseenIn(this.#nodeOf(row));
    if (!unseen) return this.#desk.label(row, name);
    unseen.scrollIntoView({ block: "center" });
    this.#desk.warn(() => words.unseen);
  }

  #nodeOf(row) {
    return this.#ofRow.get(row).node;
  }

  #drawCard(row, isSelected) {
    if (!this.#ofRow.has(row)) {
      this.#ofRow.set(row, new Card(row, this.#desk.summary.classes, this.#actionsOn(row)));
    }
    const card = this.#ofRow.get(row);
    card.update();
    card.node.ariaCurrent = isSelected;
    return card.node;
  }

  #actionsOn(row) {
    const desk = this.#desk;
    const isAimed = (click) => click.detail <= 1 && isSteady(this.#nodeOf(row));
    return {
      label: (name, click) => isAimed(click) && this.labelIfSeen(row, name),
      skip: (click) => isAimed(click) && desk.skip(row),
      select: () => desk.select(row),
      accept: () => desk.accept(row),
      tick: (posts, isOn) => desk.tick(posts, isOn),
      search: (wanted) => desk.open(new Search(wanted)),
    };
  }
}
