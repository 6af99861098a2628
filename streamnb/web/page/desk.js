// A moderator's desk: the list in front of them, and what they can do. It knows no DOM.

import { Refusal, call, hasToken } from "./api.js";
import { Labelling, isRejected, refusalOf } from "./labelling.js";
import { Blocked, Doubtful, Queue } from "./lists.js";
import { asItem, tick } from "./row.js";
import { explain, nameOfClass, words } from "./words.js";

const RETRY_MS = 1000;
const PROGRESS_MS = 10_000; // it reads up to 10,000 outcomes, so it is asked for less often
const POSTS_PER_CALL = 5000; // the most that the worker takes

// Sends "change" whenever there may be something new to draw. An event, unlike a callback, cannot
// throw back at the desk, so no fault in drawing holds up a label.
export class Desk extends EventTarget {
  #id = crypto.getRandomValues(new Uint32Array(2)).join("-");
  #labellings = []; // in the order given, failed ones too, so that U always means the last key
  #work = Promise.resolve();
  #progressDue = 0;

  list = new Queue("review", this.#id);
  summary = null;
  progress = null;
  status = null; // { say, isError }; `say` is a function, so that it follows the language
  trouble = null; // why the last call failed, until the desk has caught up again
  name = "";

  get canUndo() {
    return this.#labellings.some(({ isUndone }) => !isUndone);
  }

  get unsent() {
    return this.#labellings.filter(({ isUnsent }) => isUnsent);
  }

  get needsToken() {
    return Boolean(this.trouble?.wantsToken);
  }

  get tokenWasRefused() {
    return this.needsToken && hasToken();
  }

  openTab(name) {
    const List = { blocked: Blocked, doubtful: Doubtful }[name];
    this.open(List ? new List() : new Queue(name, this.#id));
  }

  open(list) {
    this.list = list;
    this.status = null;
    this.#progressDue = 0;
    this.#later(async () => {
      if (!list.holdsClaims) await this.leave();
    });
  }

  searchOn() {
    this.list.wantMore();
    this.#later();
  }

  select(row) {
    this.list.selected = row;
    this.#changed();
  }

  move(step) {
    this.list.move(step);
    this.#changed();
  }

  skip(row) {
    this.list.skip(row);
    this.#later();
  }

  tick(posts, isOn) {
    tick(posts, isOn);
    this.#changed();
  }

  accept(row) {
    row.accept();
    row.failure = this.status = null;
    this.#changed();
  }

  warn(say) {
    this.status = { say, isError: true };
    this.#changed();
  }

  // What is sent is fixed here. The row leaves at once, so the next key never waits for the worker.
  label(row, label) {
    if (!row.ticked.length) return this.warn(() => words.nothingTicked);
    if (row.changed.length) return this.warn(() => words.changedFirst);
    if (this.list.keepsLabelled && this.#isBusy(row)) return this.warn(() => words.stillSending);
    row.failure = null;
    if (!this.list.keepsLabelled) this.list.remove(row);
    this.#give({ items: row.ticked.map(asItem), label, seen: row.seen }, row);
  }

  // Takes back the label of the id that was searched for.
  forget() {
    const { query: id, found } = this.list;
    this.#give({ items: [{ id }], label: null, seen: { [id]: found.stamp ?? "" } });
  }

  // The row is back at once, so the next key falls on it however long the worker takes.
  undo() {
    const labelling = this.#labellings.findLast(({ isUndone }) => !isUndone);
    if (!labelling) return;
    labelling.isUndone = true;
    if (labelling.hasFailed) return this.warn(() => words.nothingToUndo);
    const { list, row } = labelling;
    this.status = this.list.selected = null;
    if (row) {
      list.bringBack(row);
      list.selected = row;
    }
    this.#later(() => this.#undo(labelling));
  }

  // Keeps claims alive and the screen fresh, and looks for work when there is none.
  async poll({ isAway }) {
    if (this.needsToken) return;
    await this.#later(async () => {
      if (!isAway) await this.#renewClaims();
      await this.#refresh(this.list.rows);
    });
  }

  leave() {
    return call("claims", { desk: this.#id, rows: [] }, { keepalive: true }).catch(() => {});
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }

  // News of an earlier key never hides a warning, which stays until the next one.
  #report(say) {
    if (!this.status?.isError) this.status = { say, isError: false };
    this.#changed();
  }

  #isBusy(row) {
    return this.unsent.some((labelling) => labelling.row === row);
  }

  // Calls go one at a time, in the order of the keys that caused them. Each job ends in a refill.
  #later(job) {
    this.#changed();
    this.#work = this.#work.then(async () => {
      try {
        await job?.();
        await this.#refill();
      } catch (error) {
        if (!(error instanceof Refusal)) reportError(error);
        this.trouble = error;
      }
      this.#changed();
    });
    return this.#work;
  }

  // Tries until the worker answers, or refuses for good.
  async #insist(attempt) {
    while (true) {
      try {
        return await attempt();
      } catch (error) {
        if (!error.mayPass) throw error;
        this.trouble = error;
        this.#changed();
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  }

  #give(request, row) {
    const labelling = new Labelling({ ...request, by: this.name }, this.list, row);
    this.#labellings.push(labelling);
    this.status = null;
    // Where the figures on screen count labels, each one should show at once.
    const isYoung = Object.values(this.progress?.lacking ?? {}).some(Boolean);
    if (isYoung || this.list instanceof Doubtful) this.#progressDue = 0;
    this.#later(() =>
      this.#insist(() => labelling.send()).then(
        (decisions) => labelling.isUndone || this.#sent(labelling, decisions),
        (error) => this.#failed(labelling, error),
      ),
    );
  }

  async #sent(labelling, decisions) {
    const { list, row, request, ids } = labelling;
    const rejected = decisions.filter(isRejected);
    const queued = decisions.filter(({ result }) => result === "queued");
    list.passOver([...rejected, ...queued].map(({ id }) => id));
    if (rejected.length) {
      this.warn(() => words.rejected(rejected.length, explain(refusalOf(rejected[0]))));
    }
    this.#report(() => {
      if (queued.length) return words.queued;
      return row ? words.labelled(decisions.length, nameOfClass(request.label)) : words.forgotten;
    });
    if (list.keepsLabelled) await this.#showOwnChange(labelling);
    if (list instanceof Blocked) await list.keep(new Set(row.ids).difference(ids));
  }

  // The row is not selected as it comes back, so that the next key does not fall on it.
  async #failed(labelling, error) {
    const { list, row } = labelling;
    const say = () => words.notSaved(explain(error));
    labelling.giveUp();
    if (row) {
      row.failure = say; // the status line lasts only until the next key
      list.bringBack(row);
    }
    this.warn(say);
    await this.#catchUp(list);
  }

  async #undo(labelling) {
    const { list, ids } = labelling;
    try {
      await this.#insist(() => labelling.undo());
    } catch (error) {
      labelling.giveUp();
      this.warn(() => explain(error));
      return this.#catchUp(list);
    }
    list.skipped = list.skipped.filter((id) => !ids.has(id));
    this.#report(() => words.undone);
    await (list.keepsLabelled ? this.#showOwnChange(labelling) : this.#catchUp(list));
    await this.#renewClaims();
  }

  // What the moderator has just done is no surprise to any row that shows its message.
  async #showOwnChange({ list, ids }) {
    await this.#catchUp(list);
    for (const row of list.rows) if (row.hasAnyOf(ids)) row.accept();
  }

  async #catchUp(list) {
    if (list.found) await list.findId();
    await this.#refresh(list.rows);
  }

  // No rows are asked for while a label is unsent, as its own would be among them.
  async #refill() {
    if (this.unsent.length) return;
    this.summary = await call("summary");
    this.trouble = null;
    const { list } = this;
    if (list.wantsRows && !this.unsent.length) {
      list.summaryAtLoad = this.summary;
      await list.load();
      if (list.isLoading) this.#later();
      this.#changed();
    }
    if (Date.now() >= this.#progressDue) {
      this.progress = await call("progress");
      this.#progressDue = Date.now() + PROGRESS_MS;
    }
  }

  // The worker's view of a busy row is about to change, so that one is left as it is.
  async #refresh(rows) {
    const items = rows.flatMap((row) => row.posts.map(asItem));
    const latest = [];
    while (items.length) {
      latest.push(...(await call("posts", { items: items.splice(0, POSTS_PER_CALL) })));
    }
    for (const row of rows) {
      const posts = latest.splice(0, row.posts.length);
      if (!this.#isBusy(row)) row.update(posts);
    }
  }

  async #renewClaims() {
    const { rows, holdsClaims } = this.list;
    if (!holdsClaims || !rows.length) return;
    const claimed = [...rows, ...this.unsent.flatMap(({ row }) => row ?? [])];
    const kept = await call("claims", { desk: this.#id, rows: claimed.map((row) => row.ids) });
    // A lost row stays where it is: to remove it would slide another under the next key.
    rows.forEach((row, index) => (row.isLost = !kept.includes(index) && !this.#isBusy(row)));
  }
}
