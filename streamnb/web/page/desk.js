// A moderator's desk: the rows in front of them, and what they can do. It knows no DOM.

import { call } from "./api.js";
import { allItems, tickedItems } from "./row.js";
import { words } from "./words.js";

const MAX_SKIPPED = 5000;
const ids = (items) => items.map((item) => item.id);

export class Desk {
  view = "review"; // or blocked, audit, found
  rows = [];
  selected = null;
  summary = null;
  found = null;
  older = null; // where the next page of blocked messages starts
  status = null; // { say, isError }; `say` is a function, so that it follows the language
  isLoading = true;
  needsToken = false;
  name = "";

  #id = crypto.getRandomValues(new Uint32Array(2)).join("-");
  #query = "";
  #skipped = [];
  #done = [];
  #work = Promise.resolve();
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  get canUndo() {
    return this.#done.length > 0;
  }

  // Labels that the worker has yet to confirm.
  get unsent() {
    return this.#done.filter((action) => !action.undo);
  }

  get #holdsClaims() {
    return this.view === "review" || this.view === "audit";
  }

  open(view, query = "") {
    this.#clear();
    this.#later(async () => {
      [this.view, this.#query, this.#skipped, this.older] = [view, query, [], null];
      this.found = null;
      await this.#load();
    });
  }

  showOlder() {
    this.#clear();
    this.#later(() => this.#load());
  }

  select(row) {
    this.selected = row ?? this.selected;
    this.#onChange();
  }

  move(step) {
    this.select(this.rows[this.rows.indexOf(this.selected) + step]);
  }

  skip() {
    if (!this.selected) return;
    this.#passOver(allItems(this.selected));
    this.#remove(this.selected);
    this.#later(() => this.#refill());
  }

  // The row leaves at once, so the next key never waits for the worker.
  label(row, label) {
    const items = tickedItems(row);
    if (!items.length) return;
    const action = { row, view: this.view, by: this.name };
    this.#done.push(action);
    if (this.view !== "found") this.#remove(row);
    this.#later(async () => {
      try {
        const reply = await call("label", { items, label, by: action.by });
        action.undo = reply.undo;
        this.#report(reply.decisions, label);
      } catch (error) {
        this.#done = this.#done.filter((other) => other !== action);
        // Keys pressed from now on must not fall on it, so it does not become the selected row.
        if (this.view === action.view && this.view !== "found") this.rows.push(row);
        throw error;
      }
      await this.#refill();
    });
  }

  forget() {
    this.label({ variants: [{ items: [{ id: this.#query }] }] }, null);
  }

  undo() {
    const action = this.#done.pop();
    if (!action) return;
    this.selected = null; // until the row is back, a key has nothing to label
    this.#onChange();
    this.#later(async () => {
      if (!action.undo) return;
      let decisions;
      try {
        decisions = await call("undo", { undo: action.undo, by: action.by });
      } catch (error) {
        if (error.code !== "cannot_undo") this.#done.push(action);
        throw error;
      }
      this.status = { say: () => words.undone };
      // Where a colleague has since relabelled part of it, the rest comes round in a new row.
      const isWhole = decisions.length === tickedItems(action.row).length;
      if (isWhole && action.view !== "found") this.#bringBack(action.row);
      await this.#renewClaims();
      await this.#refill();
    });
  }

  // Keeps claims alive and counts fresh, and looks for work when there is none.
  poll() {
    this.#later(async () => {
      if (this.needsToken) return;
      if (this.rows.length) await this.#renewClaims();
      if (this.isLoading || (!this.rows.length && this.#holdsClaims)) await this.#load();
      else this.summary = await call("summary");
    });
  }

  leave() {
    return call("claims", { desk: this.#id, rows: [] }, { keepalive: true }).catch(() => {});
  }

  // Calls go one at a time, in the order of the keys that caused them.
  #later(job) {
    this.#work = this.#work.then(job).catch((error) => this.#fail(error)).then(this.#onChange);
  }

  #fail(error) {
    this.needsToken = ["bad_token", "moderators_only"].includes(error.code);
    if (this.needsToken) this.#clear();
    this.status = { say: () => words.errors[error.code] ?? error.message, isError: true };
  }

  #clear() {
    [this.rows, this.selected, this.isLoading] = [[], null, true];
    this.#onChange();
  }

  async #load() {
    this.summary = await call("summary");
    if (this.isLoading && this.status?.isError) this.status = null;
    this.needsToken = false;
    if (!this.#holdsClaims) await this.leave();
    this.rows = await this.#fetchRows();
    [this.selected, this.isLoading] = [this.rows[0] ?? null, false];
  }

  async #fetchRows() {
    if (this.view === "found") {
      this.found = await call("find", { id: this.#query });
      return this.found.rows;
    }
    const page = this.#holdsClaims
      ? await call("next", { desk: this.#id, queue: this.view, skipped: this.#skipped })
      : await call("blocked", { start: this.older });
    this.older = page.next;
    return page.rows;
  }

  async #refill() {
    if (this.unsent.length) return; // or their rows would be handed out again
    if (this.view === "found" || !this.rows.length) await this.#load();
    else this.summary = await call("summary");
  }

  async #renewClaims() {
    if (!this.#holdsClaims) return;
    const rows = [...this.rows];
    const unsent = this.unsent.map((action) => action.row);
    const claimed = [...rows, ...unsent].map((row) => ids(allItems(row)));
    const kept = await call("claims", { desk: this.#id, rows: claimed });
    // A lost row stays where it is: to remove it would slide another under the next key.
    rows.forEach((row, index) => (row.isLost = !kept.includes(index)));
  }

  #remove(row) {
    const index = this.rows.indexOf(row);
    this.rows = this.rows.filter((other) => other !== row);
    if (row === this.selected) this.selected = this.rows[index] ?? this.rows[0] ?? null;
    this.isLoading = !this.rows.length;
    this.#onChange();
  }

  #bringBack(row) {
    const own = new Set(ids(allItems(row)));
    const others = this.rows.filter((other) => !allItems(other).some(({ id }) => own.has(id)));
    [this.rows, this.selected, this.isLoading] = [[row, ...others], row, false];
  }

  #passOver(items) {
    this.#skipped = [...this.#skipped, ...ids(items)].slice(-MAX_SKIPPED);
  }

  #report(decisions, label) {
    const [rejected, queued] = ["rejected", "queued"].map((wanted) =>
      decisions.filter(({ result }) => result === wanted),
    );
    this.#passOver([...rejected, ...queued]);
    const say = () => {
      if (rejected.length) return `${words.rejected(rejected.length)}: ${rejected[0].detail}`;
      if (queued.length) return words.queued;
      return label === null ? words.forgotten : words.labelled(decisions.length, label);
    };
    this.status = { say, isError: rejected.length > 0 };
  }
}
