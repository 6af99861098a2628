// Draws the desk, and turns keys and clicks into its actions.

import { signIn, signOut } from "./api.js";
import { Desk } from "./desk.js";
import { CLASS_KEYS, drawRow } from "./row.js";
import { element, plain } from "./text.js";
import { formatTime, switchLanguage, translatePage, words } from "./words.js";

const LONGEST_POLL_MS = 5000;
const AWAY_MS = 10 * 60 * 1000; // after this long untouched, the desk lets its claims lapse

const $ = (selector) => document.querySelector(selector);
const desk = new Desk(draw);
let rowNodes = new WeakMap(); // kept between draws, so that selected text and scrolling survive
let lastSelected = null;
let lastTouched = Date.now();

function draw() {
  drawHeader();
  drawRows();
  drawHistory();
  const dropped = desk.summary?.dropped[desk.view];
  show("#dropped", dropped && words.dropped(dropped));
  show("#empty", !desk.rows.length && !desk.needsToken && whyEmpty());
  $("#sign-in").hidden = !desk.needsToken;
  $("#older").hidden = !desk.older;
  $("#undo").disabled = !desk.canUndo;
  $("#status").textContent = desk.status?.say() ?? "";
  $("#status").className = desk.status?.isError ? "warning" : "";
}

function show(selector, text) {
  Object.assign($(selector), { hidden: !text, textContent: text || "" });
}

function whyEmpty() {
  if (desk.isLoading) return words.loading;
  if (desk.found) return desk.found.private ? words.private : words.notFound;
  return words.nothingWaiting;
}

function drawHeader() {
  const { namespace = "", moderator, queued } = desk.summary ?? {};
  $("#namespace").textContent = namespace === "streamnb" ? "" : namespace;
  $("#moderator").textContent = moderator ?? "";
  $("#sign-out").hidden = !moderator;
  $("#name").hidden = moderator !== "";
  for (const tab of document.querySelectorAll("[data-view]")) {
    tab.ariaCurrent = tab.dataset.view === desk.view;
    tab.querySelector("b").textContent = queued?.[tab.dataset.view].toLocaleString() ?? "";
  }
}

function drawRows() {
  const list = $("#rows");
  const nodes = desk.rows.map(nodeFor);
  if (nodes.length !== list.children.length || nodes.some((node, i) => node !== list.children[i])) {
    list.replaceChildren(...nodes);
  }
  if (desk.selected !== lastSelected) {
    rowNodes.get(desk.selected)?.scrollIntoView({ block: "nearest" });
  }
  lastSelected = desk.selected;
}

function nodeFor(row) {
  if (!rowNodes.has(row)) {
    const node = drawRow(row, desk.summary.classes, (...choice) => desk.label(...choice));
    node.onclick = ({ target }) => target.closest("button") || desk.select(row);
    rowNodes.set(row, node);
  }
  const node = rowNodes.get(row);
  node.ariaCurrent = row === desk.selected;
  node.classList.toggle("lost", Boolean(row.isLost));
  return node;
}

function drawHistory() {
  const labels = desk.found?.labels ?? [];
  const lines = labels.map(({ label, by, at }) =>
    element(
      "li",
      {},
      element("b", {}, label ?? words.takenBack),
      element("bdi", {}, plain(by)),
      formatTime(at),
    ),
  );
  $("#history").hidden = !labels.length;
  $("#history ol").replaceChildren(...lines);
  $("#forget").hidden = !labels[0]?.label;
}

const KEYS = {
  j: () => desk.move(1),
  k: () => desk.move(-1),
  n: () => desk.skip(),
  u: () => desk.undo(),
  "/": () => $("#find input").select(),
};

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input:not([type=checkbox])")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const key = event.key.toLowerCase();
  const label = desk.summary?.classes[CLASS_KEYS.indexOf(key)];
  const action = label ? () => desk.selected && desk.label(desk.selected, label) : KEYS[key];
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

function keepPolling() {
  if (Date.now() - lastTouched < AWAY_MS || !desk.rows.length) desk.poll();
  const claimMs = 1000 * (desk.summary?.claim_seconds ?? Infinity);
  setTimeout(keepPolling, Math.min(LONGEST_POLL_MS, claimMs / 3));
}

onSubmit($("#find"), (id) => id && desk.open("found", id));
onSubmit($("#sign-in"), (token) => {
  signIn(token);
  $("#sign-in").reset();
  desk.open("review");
});
$("#sign-out").onclick = () => {
  desk.leave();
  signOut();
  location.reload();
};
$("#language").onclick = () => {
  switchLanguage();
  translatePage();
  rowNodes = new WeakMap();
  draw();
};
$("#name").value = desk.name = localStorage.getItem("name") ?? "";
$("#name").oninput = ({ target }) => {
  desk.name = target.value.trim();
  localStorage.setItem("name", desk.name);
};
$("#undo").onclick = () => desk.undo();
$("#forget").onclick = () => desk.forget();
$("#older").onclick = () => desk.showOlder();
for (const tab of document.querySelectorAll("[data-view]")) {
  tab.onclick = () => desk.open(tab.dataset.view);
}
addEventListener("keydown", onKey);
addEventListener("pagehide", () => desk.leave());
addEventListener("beforeunload", (event) => desk.unsent.length && event.preventDefault());
for (const type of ["keydown", "pointermove"]) {
  addEventListener(type, () => (lastTouched = Date.now()));
}

translatePage();
draw();
keepPolling();
