// A row as the moderator knows it: what they were shown, what they spared, and what has changed.

const MOST_SPARED = 5000; // so that their ids fit in the tab's storage

// Sparing belongs to a message and to its text, so it holds in whatever row they come again.
const isSparedById = new Map(JSON.parse(sessionStorage.getItem("spared") ?? "[]"));
const sparedTexts = new Set();

export class Row {
  isLost = false; // its claim has gone to someone else
  failure = null; // says why its last label was not saved
  seen; // from each id to the stamp that the moderator knows of

  constructor(given) {
    Object.assign(this, given);
    for (const variant of this.variants) {
      variant.posts.forEach((post, index) => {
        Object.assign(post, { variant, author: variant.authors[index] });
      });
    }
    this.posts = this.variants.flatMap((variant) => variant.posts);
    this.accept();
  }

  get ids() {
    return this.posts.map(({ id }) => id);
  }

  get ticked() {
    return this.posts.filter(isTicked);
  }

  // Posts that someone has edited or labelled, and that a key would label.
  get changed() {
    return this.ticked.filter((post) => post.stamp !== this.seen[post.id]);
  }

  hasAnyOf(ids) {
    return this.posts.some(({ id }) => ids.has(id));
  }

  accept() {
    this.seen = Object.fromEntries(this.posts.map(({ id, stamp }) => [id, stamp]));
  }

  update(latest) {
    this.posts.forEach((post, index) => {
      const { stamp, state, label, by } = latest[index];
      Object.assign(post, { stamp, label, by });
      if (state && (!this.audit || ["private", "replaced"].includes(state))) post.state = state;
    });
  }
}

export const asItem = ({ id, entry }) => ({ id, entry });

export const isTicked = ({ id, variant }) =>
  !(isSparedById.get(id) ?? sparedTexts.has(variant.text));

export function tick(posts, isOn) {
  const variants = new Set(posts.map((post) => post.variant));
  // The other copies stay as they are, whatever becomes of their text.
  for (const variant of variants) {
    for (const copy of variant.posts) isSparedById.set(copy.id, !isTicked(copy));
  }
  for (const { id } of posts) isSparedById.set(id, !isOn);
  for (const { text, posts: copies } of variants) {
    if (!text || copies.some(isTicked)) sparedTexts.delete(text);
    else sparedTexts.add(text);
  }
  sessionStorage.setItem("spared", JSON.stringify([...isSparedById].slice(-MOST_SPARED)));
}
