// Starts the page, and turns keys and clicks into the desk's actions.

import { signIn, signOut } from "./api.js";
import { CLASS_KEYS } from "./card.js";
import { Cards } from "./cards.js";
import { Desk } from "./desk.js";
import { $, $$ } from "./dom.js";
import { drawFrame } from "./frame.js";
import { Blocked, Search } from "./lists.js";
import { look, watching } from "./sight.js";
import { switchLanguage, translatePage } from "./words.js";

const LONGEST_POLL_MS = 3000;
const AWAY_MS = 10 * 60 * 1000; // after this long untouched, the desk lets its claims lapse

const desk = new Desk();
const cards = new Cards(desk);
let lastTouched = Date.now();

function draw() {
  watching(() => {
    drawFrame(desk);
    cards.draw();
  });
}

const withSelected = (act) => () => desk.list.selected && act(desk.list.selected);

const KEYS = {
  j: () => desk.move(1),
  k: () => desk.move(-1),
  n: withSelected((row) => desk.skip(row)),
  o: withSelected((row) => desk.accept(row)),
  x: withSelected((row) => desk.tick(row.posts, !row.ticked.length)),
  u: () => desk.undo(),
  "/": () => $("#find input").select(),
};

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || desk.needsToken) return;
  if (event.target.matches("input:not([type=checkbox])")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const key = event.key.toLowerCase();
  const name = desk.summary?.classes[CLASS_KEYS.indexOf(key)];
  const action = name ? withSelected((row) => cards.labelIfSeen(row, name)) : KEYS[key];
  if (!action) return;
  event.preventDefault();
  // A key held down may move, but must not label a page of messages unread.
  if (!event.repeat || "jk".includes(key)) action();
}

function onSubmit(form, handle) {
  form.onsubmit = (event) => {
    event.preventDefault();
    const input = form.querySelector("input");
    input.blur();
    handle(input.value.trim());
  };
}

function onSingleClick(selector, handle) {
  $(selector).onclick = ({ detail: clicks, currentTarget }) => {
    if (clicks) currentTarget.blur(); // or Space, meant to scroll, would press it again
    if (clicks <= 1) handle();
  };
}

async function keepPolling() {
  await desk.poll({ isAway: Date.now() - lastTouched > AWAY_MS });
  const claimMs = 1000 * (desk.summary?.claim_seconds ?? Infinity);
  setTimeout(keepPolling, Math.min(LONGEST_POLL_MS, claimMs / 3));
}

onSubmit($("#find"), (query) => query && desk.open(new Search({ query })));
onSubmit($("#sign-in"), (token) => {
  signIn(token);
  $("#sign-in").reset();
  desk.openTab("review");
});
onSingleClick("#sign-out", () => {
  desk.leave();
  signOut();
  location.reload();
});
onSingleClick("#language", () => {
  switchLanguage();
  translatePage();
  cards.discard();
  draw();
});
onSingleClick("#undo", () => desk.undo());
onSingleClick("#forget", () => desk.forget());
onSingleClick("#more", () => desk.searchOn());
onSingleClick("#unskip", () => desk.openTab(desk.list.name));
onSingleClick("#fresh", () => desk.openTab("blocked"));
onSingleClick("#newer", () => desk.open(new Blocked(desk.list.starts.slice(0, -1))));
onSingleClick("#older", () => desk.open(new Blocked([...desk.list.starts, desk.list.next])));
for (const { tab } of $$("[data-tab]").map((button) => button.dataset)) {
  onSingleClick(`[data-tab=${tab}]`, () => desk.openTab(tab));
}
$("#name").value = desk.name = localStorage.getItem("name") ?? "";
$("#name").oninput = ({ target }) => {
  desk.name = target.value.trim();
  localStorage.setItem("name", desk.name);
};
desk.addEventListener("change", draw);
addEventListener("keydown", onKey);
for (const type of ["scroll", "resize", "visibilitychange"]) addEventListener(type, look);
addEventListener("pagehide", () => desk.leave());
addEventListener("beforeunload", (event) => desk.unsent.length && event.preventDefault());
for (const type of ["keydown", "pointermove", "pointerdown"]) {
  addEventListener(type, () => (lastTouched = Date.now()));
}

translatePage();
keepPolling();
