// What each tab holds. Opening a tab makes a new list, so a late reply cannot land in another.

import { call } from "./api.js";
import { Row } from "./row.js";

const MOST_SKIPPED = 5000; // so that their ids fit in a request
const ENOUGH_RESULTS = 10;

class List {
  rows = []; // replaced and never changed, so a call in flight keeps the rows that it is about
  selected = null;
  skipped = []; // ids
  isLoading = true;
  summaryAtLoad = null;
  holdsClaims = false;
  keepsSkipped = false;
  keepsLabelled = false;

  constructor(name) {
    this.name = name;
  }

  get wantsRows() {
    return this.isLoading || !(this.rows.length || this.keepsLabelled);
  }

  async load() {
    this.add((await this.fetch()).rows);
    this.isLoading = false;
  }

  // Those that are shown stay as they are: an undo may have brought one back meanwhile.
  add(given) {
    const shown = new Set(this.rows.flatMap((row) => row.ids));
    const fresh = given.map((row) => new Row(row)).filter((row) => !row.hasAnyOf(shown));
    if (!this.rows.length) this.selected = fresh[0] ?? null;
    this.rows = [...this.rows, ...fresh];
  }

  move(step, from = this.selected) {
    this.selected = (from ? this.rows[this.rows.indexOf(from) + step] : this.rows[0]) ?? from;
  }

  skip(row) {
    if (this.keepsSkipped) return this.move(1, row);
    this.passOver(row.ids);
    this.remove(row);
  }

  passOver(ids) {
    this.skipped = [...this.skipped, ...ids].slice(-MOST_SKIPPED);
  }

  remove(row) {
    const index = this.rows.indexOf(row);
    this.rows = this.rows.filter((other) => other !== row);
    if (row === this.selected) this.selected = this.rows[index] ?? this.rows[0] ?? null;
    this.isLoading = !this.rows.length;
  }

  bringBack(row) {
    if (this.rows.includes(row)) return;
    const own = new Set(row.ids);
    this.rows = [row, ...this.rows.filter((other) => !other.hasAnyOf(own))];
    if (!this.rows.includes(this.selected)) this.selected = null;
    this.isLoading = false;
  }
}

export class Queue extends List {
  holdsClaims = true;
  #desk;

  constructor(name, desk) {
    super(name);
    this.#desk = desk;
  }

  fetch() {
    return call("next", { desk: this.#desk, queue: this.name, skipped: this.skipped });
  }
}

export class Doubtful extends List {
  constructor() {
    super("doubtful");
  }

  fetch() {
    return call("doubtful", { skipped: this.skipped });
  }
}

export class Blocked extends List {
  keepsSkipped = true;
  next = null;

  // `starts` has where each page up to this one begins, but for the first.
  constructor(starts = []) {
    super("blocked");
    this.starts = starts;
  }

  async fetch() {
    const page = await this.#page();
    this.next = page.next;
    return page;
  }

  // Shows these messages again, which were spared when their row was labelled.
  async keep(ids) {
    if (!ids.size || !this.rows.length) return; // an empty page is loaded whole
    const { rows } = await this.#page();
    if (this.rows.length) this.add(rows.filter((row) => new Row(row).hasAnyOf(ids)));
  }

  #page() {
    return call("blocked", { start: this.starts.at(-1) ?? null });
  }
}

export class Search extends List {
  keepsSkipped = true;
  keepsLabelled = true;
  next = null;
  record = null; // the author's
  found = null; // the edits and labels of the id that the query is, if it is one
  #wanted = ENOUGH_RESULTS;

  constructor({ query = "", author = "", like = "" }) {
    super("search");
    Object.assign(this, { query, author, like });
  }

  // Each call reads on for a moment. The list is loading until it has enough, or reaches the end.
  async load() {
    if (this.query && !this.found) this.add((await this.findId()).rows);
    const { query, author, like } = this;
    const { rows, next, record } = await call("search", { query, author, like, start: this.next });
    this.add(rows);
    Object.assign(this, { next, record });
    this.isLoading = Boolean(next) && this.rows.length < this.#wanted;
  }

  async findId() {
    return (this.found = await call("find", { id: this.query }));
  }

  wantMore() {
    this.#wanted = this.rows.length + ENOUGH_RESULTS;
    this.isLoading = true;
  }
}
