// One label that a moderator gave, and its undoing. Any reply may be lost, so both can be repeated.

import { Refusal, call } from "./api.js";

export const isRejected = ({ result }) => result === "rejected";
export const refusalOf = ({ reason, detail }) => new Refusal({ error: reason, detail });

export class Labelling {
  isUndone = false; // the moderator has asked for that; the worker may not know yet
  hasFailed = false;

  #mayStand = false; // from the first try until it is refused or undone
  #receipt = null;

  // There is no `row` where a label is taken back.
  constructor(request, list, row) {
    Object.assign(this, { request, list, row });
    this.ids = new Set(request.items.map(({ id }) => id));
  }

  // Whether closing the tab now could leave things otherwise than the moderator meant.
  get isUnsent() {
    return this.isUndone ? this.#mayStand : !(this.#receipt || this.hasFailed);
  }

  // Returns the decisions, of which there are none if it was undone first.
  async send() {
    if (this.isUndone) return [];
    this.#mayStand = true;
    const { decisions, undo } = await call("label", this.request);
    if (decisions.every(isRejected)) throw refusalOf(decisions[0]);
    this.#receipt = undo;
    return decisions;
  }

  async undo() {
    if (!this.#mayStand) return;
    if (!this.#receipt && (await this.#haveItemsChanged())) {
      // The worker knows a label that comes again, and its receipt serves for the first.
      this.#receipt = (await call("label", this.request)).undo;
    }
    try {
      if (this.#receipt) await call("undo", { undo: this.#receipt, by: this.request.by });
    } catch (error) {
      if (error.mayPass || (await this.#haveItemsChanged())) throw error;
    }
    this.#mayStand = false;
  }

  giveUp() {
    this.hasFailed = true;
    this.#mayStand = false;
  }

  async #haveItemsChanged() {
    const { items, seen } = this.request;
    const posts = await call("posts", { items });
    return posts.some(({ id, stamp }) => stamp !== seen[id]);
  }
}
