// Draws a row. Its texts are drawn once, so that a selection in them survives; the rest follows it.

import { element, setText } from "./dom.js";
import { whyIssued, whyOffered } from "./reasons.js";
import { isTicked } from "./row.js";
import { formatOdds, isTelling, leaning, plain, withDifferences, withEvidence } from "./text.js";
import { formatChance, formatTime, nameOfClass, personName, words } from "./words.js";

export const CLASS_KEYS = [..."1234567890"];
const SIGNALS_SHOWN = 3;

const tag = (look, ...content) => element("span", { className: `tag ${look}` }, content);

export class Card {
  #row;
  #actions; // label, skip, select, accept, tick and search
  #updates = [];

  constructor(row, classes, actions) {
    this.#row = row;
    this.#actions = actions;
    this.node = element(
      "li",
      { className: "row", onclick: ({ target }) => target.closest("button") || actions.select() },
      element("div", { className: "heading" }, this.#summary(classes), this.#buttons(classes)),
      this.#live(() => this.#notice()),
      row.variants.map((variant) => this.#variant(variant)),
      row.more && element("p", { className: "facts" }, words.more(row.more)),
      this.#explanation(),
    );
  }

  update() {
    for (const update of this.#updates) update();
  }

  // A part that is drawn again whenever its words would differ.
  #live(draw) {
    const slot = element("div", { className: "slot" });
    this.#updates.push(() => {
      const fresh = element("div", {}, draw());
      if (fresh.textContent !== slot.textContent) slot.replaceChildren(...fresh.childNodes);
    });
    return slot;
  }

  #searchLink(wanted, title, ...content) {
    const onclick = () => this.#actions.search(wanted);
    return element("button", { className: "link", onclick, title }, element("bdi", {}, content));
  }

  #summary(classes) {
    const row = this.#row;
    const why = whyOffered(row);
    const states = () => [...new Set(row.posts.map(({ state }) => state))].filter(Boolean);
    return element(
      "div",
      { className: "summary" },
      // A model that has learned a label can only repeat it.
      row.opinion && row.why !== "doubtful" && drawChance(row.opinion, classes),
      this.#live(() => states().map((state) => tag(`state ${state}`, words.states[state]))),
      row.posts.length > 1 && tag("note", words.messages(row.posts.length)),
      why && tag("note", why),
    );
  }

  #buttons(classes) {
    const row = this.#row;
    const caption = (name, index) => {
      if (row.posts.every(({ label }) => label === name)) return words.confirm(nameOfClass(name));
      const isHidden = row.posts.some(({ state }) => state === "blocked" || state === "removed");
      return !index && isHidden ? words.release(nameOfClass(name)) : nameOfClass(name);
    };
    const buttons = classes.map((name, index) => {
      const text = element("span");
      this.#updates.push(() => setText(text, caption(name, index)));
      const onclick = (click) => this.#actions.label(name, click);
      return element(
        "button",
        { className: index ? "against" : "for", onclick },
        CLASS_KEYS[index] && element("kbd", {}, CLASS_KEYS[index]),
        text,
      );
    });
    const skip = { className: "skip", onclick: this.#actions.skip };
    return element("div", { className: "buttons" }, buttons, element("button", skip, words.skip));
  }

  #notice() {
    const row = this.#row;
    const [post] = row.changed;
    const notice = (...content) => element("p", { className: "notice", role: "alert" }, content);
    if (!post) return row.failure ? notice(row.failure()) : row.isLost && notice(words.lost);
    const isEdited = post.state === "replaced";
    const news = post.label ? labelledBy(post) : words.changedElsewhere;
    return notice(
      element("b", {}, isEdited ? words.editedMeanwhile : plain(news)),
      isEdited && this.#searchLink({ query: post.id }, "", words.showEdits),
      element("button", { onclick: this.#actions.accept }, element("kbd", {}, "O"), words.override),
    );
  }

  #variant(variant) {
    const row = this.#row;
    const { posts } = variant;
    const box = this.#checkbox(posts, words.include);
    const node = element(
      "div",
      { className: "variant" },
      box,
      this.#content(variant),
      this.#facts(posts[0]),
      posts.length > 1 && this.#copies(posts),
    );
    this.#updates.push(() => {
      const isSpared = !posts.some(isTicked);
      if (isSpared) box.hidden = false;
      node.classList.toggle("spared", isSpared);
      if (posts.every(({ state }) => state === "private")) {
        node.replaceChildren(element("p", { className: "facts" }, words.private));
      }
    });
    box.hidden = row.posts.length === 1;
    return node;
  }

  #content(variant) {
    const { variants, opinion, why } = this.#row;
    const draw = (field) => {
      const text = variant[field] ?? "";
      if (variant === variants[0]) {
        return withEvidence(text, opinion?.evidence.filter((piece) => piece.field === field) ?? []);
      }
      return why === "author" ? plain(text) : withDifferences(text, variants[0][field] ?? "");
    };
    const byline = ["author_name", "author_url"].filter((field) => variant[field]);
    const attrs = Object.entries(variant.attrs ?? {}).map(([name, value]) =>
      element("bdi", {}, plain(`${name}=${value}`)),
    );
    return element(
      "div",
      { className: "content" },
      byline.length > 0 &&
        element(
          "p",
          { className: "byline" },
          byline.map((field) => element("bdi", { title: words.fields[field] }, draw(field))),
        ),
      variant.title && element("p", { className: "title", dir: "auto" }, draw("title")),
      element("p", { className: "text", dir: "auto" }, draw("text")),
      element("p", { className: "facts" }, attrs),
    );
  }

  #facts(post) {
    const { at, edited } = post.variant;
    return element(
      "div",
      { className: "facts" },
      this.#names(post),
      at && formatTime(at),
      edited && element("span", { className: "warning" }, words.edited),
    );
  }

  #names(post) {
    const { id, author } = post;
    return [
      element(
        "span",
        { className: "id" },
        this.#searchLink({ query: id }, words.showEdits, plain(id)),
      ),
      author && this.#searchLink({ author }, words.showAuthor, "@", plain(author)),
      this.#live(() => post.label && element("b", {}, plain(labelledBy(post)))),
    ];
  }

  // Each person's copy, to label apart from the others. Up to 500, so drawn only when opened.
  #copies(posts) {
    const list = element("ul");
    const line = (post) =>
      element("li", { className: "facts" }, this.#checkbox([post], post.id), this.#names(post));
    const ontoggle = () => {
      if (!list.children.length) list.append(...posts.map(line));
      this.update();
    };
    const caption = element("summary");
    const say = () => words.copies(posts.length, posts.filter(isTicked).length);
    this.#updates.push(() => setText(caption, say()));
    return element("details", { ontoggle }, caption, list);
  }

  #checkbox(posts, ariaLabel) {
    const onclick = () => this.#actions.tick(posts, box.checked);
    const box = element("input", { type: "checkbox", ariaLabel, onclick });
    this.#updates.push(() => {
      box.checked = posts.every(isTicked);
      box.indeterminate = !box.checked && posts.some(isTicked);
    });
    return box;
  }

  #explanation() {
    const { opinion, original, variants } = this.#row;
    const like = opinion?.reason === "copy" && variants[0].text;
    const signals = opinion?.evidence.filter((piece) => !piece.span && isTelling(piece)) ?? [];
    return [
      opinion &&
        element(
          "p",
          { className: "facts reason" },
          element("span", {}, plain(whyIssued(opinion))),
          like && this.#searchLink({ like }, "", words.showOriginal),
          signals.slice(0, SIGNALS_SHOWN).map(drawSignal),
        ),
      original &&
        element(
          "p",
          { className: "original" },
          words.original(nameOfClass(original.label)),
          this.#searchLink({ query: original.id }, "", plain(original.text)),
        ),
    ];
  }
}

const labelledBy = ({ label, by }) => words.labelledBy(nameOfClass(label), personName(by));

function drawChance({ score, issued_score: issued, reason }, classes) {
  if (reason === "invalid") return null;
  const name = classes.length === 2 ? nameOfClass(classes[1]) : words.unwanted;
  return element(
    "b",
    { className: "chance", title: issued === null ? "" : words.chanceThen(formatChance(issued)) },
    element("meter", { value: score, low: 0.2, high: 0.8, optimum: 0, ariaHidden: true }),
    words.chance(formatChance(score), name),
  );
}

function drawSignal({ text, odds }) {
  const name = Object.hasOwn(words.signals, text) ? words.signals[text] : text;
  return tag(leaning(odds), plain(name), ` ${formatOdds(odds)}`);
}
