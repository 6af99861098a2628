// Draws all that is around the rows: tabs, figures, guidance, paging and the status line.

import { $, $$, element, setText } from "./dom.js";
import { plain } from "./text.js";
import { explain, formatShare, formatTime, nameOfClass, personName, words } from "./words.js";

const sum = (counts) => Object.values(counts).reduce((total, count) => total + count, 0);

export function drawFrame(desk) {
  $("#sign-in").hidden = !desk.needsToken;
  $("#desk").hidden = $("nav").hidden = $("#find").hidden = desk.needsToken;
  show("#refusal", desk.tokenWasRefused && explain(desk.trouble));
  drawHeader(desk);
  drawProgress(desk);
  drawSearch(desk.list);
  drawPaging(desk);
  drawStatus(desk);
}

function show(selector, text) {
  const node = $(selector);
  node.hidden = !text;
  setText(node, text || "");
}

function waitingIn(tab, { summary, progress }) {
  const { review, audit, flagged, blocked } = summary?.queued ?? {};
  return { review: review + audit + flagged, audit, blocked, doubtful: progress?.doubtful }[tab];
}

function drawHeader(desk) {
  const { namespace = "", moderator } = desk.summary ?? {};
  $("#namespace").textContent = namespace === "streamnb" ? "" : namespace;
  $("#moderator").textContent = moderator ?? "";
  $("#sign-out").hidden = !moderator;
  $("#name").hidden = moderator !== "";
  for (const tab of $$("[data-tab]")) {
    tab.ariaCurrent = tab.dataset.tab === desk.list.name;
    const count = waitingIn(tab.dataset.tab, desk);
    tab.querySelector("b").textContent = count >= 0 ? count.toLocaleString() : "";
  }
}

function drawProgress({ progress, summary, list }) {
  const figures = Object.entries(progress?.estimate ?? {}).filter(([, interval]) => interval);
  $("#estimates").replaceChildren(
    ...figures.map(([name, interval]) => {
      const [low, value, high] = interval.map(formatShare);
      const figure = [words.estimates[name], element("b", {}, value), `(${low}–${high})`];
      return element("span", { title: words.interval }, figure);
    }),
  );
  const switches = Object.keys(progress?.switches ?? {}).filter((name) => progress.switches[name]);
  show("#switches", switches.map((name) => words.switches[name]).join(" "));
  const dropped = summary?.dropped[list.name];
  show("#dropped", dropped && words.dropped(dropped));

  const isYoung = progress && summary && sum(progress.lacking) > 0 && list.name === "review";
  $("#welcome").hidden = !isYoung || sum(progress.labels) > 0;
  show("#warm-up", isYoung && words.warmUp(...lacking(progress.lacking, summary.classes)));
}

// The classes after the first count together.
function lacking(counts, [clean, ...others]) {
  const unclean = others.length > 1 ? words.unwanted : nameOfClass(others[0]);
  return [counts[clean], nameOfClass(clean), counts[others[0]], unclean];
}

function drawSearch({ author, record, found }) {
  $("#author").hidden = !record;
  if (record) {
    const name = element("bdi", {}, plain(author));
    $("#author").replaceChildren(element("h2", {}, "@", name), words.record(record));
  }
  const labels = found?.labels ?? [];
  const lines = labels.map(({ label, by, at }) =>
    element(
      "li",
      {},
      element("b", {}, label === null ? words.takenBack : nameOfClass(label)),
      element("bdi", {}, plain(personName(by))),
      formatTime(at),
    ),
  );
  $("#history").hidden = !labels.length;
  $("#history ol").replaceChildren(...lines);
  $("#forget").hidden = !labels[0]?.label;
}

function drawPaging(desk) {
  const { list, summary } = desk;
  const isSearch = list.name === "search";
  const everBlocked = ({ queued, dropped }) => queued.blocked + dropped.blocked;
  const isBlocked = list.name === "blocked" && !list.isLoading;
  $("#fresh").hidden = !(isBlocked && everBlocked(summary) > everBlocked(list.summaryAtLoad));
  $("#newer").hidden = !(isBlocked && list.starts.length);
  $("#older").hidden = !(isBlocked && list.next);
  $("#more").hidden = !(isSearch && list.next && !list.isLoading);
  $("#unskip").hidden = Boolean(list.rows.length || list.isLoading || !list.skipped.length);
  show("#empty", (!list.rows.length || list.isLoading) && whyEmpty(desk));
}

function whyEmpty(desk) {
  const { list } = desk;
  if (list.isLoading) return list.next && list.name === "search" ? words.searching : words.loading;
  if (list.name === "search") return list.found?.private ? words.private : words.notFound;
  if (list.name === "doubtful") return list.skipped.length ? words.allSkipped : words.noDoubts;
  if (list.name === "blocked") return words.noneBlocked;
  const waiting = waitingIn(list.name, desk);
  return waiting ? words.elsewhere(waiting) : words.nothingWaiting;
}

function drawStatus(desk) {
  const { trouble, status, unsent } = desk;
  const hasTrouble = Boolean(trouble) && (!desk.needsToken || unsent.length > 0);
  const waiting = unsent.length ? words.unsent(unsent.length) : "";
  setText($("#status"), hasTrouble ? `${explain(trouble)} ${waiting}` : (status?.say() ?? ""));
  $("#status").className = hasTrouble || status?.isError ? "warning" : "";
  $("#undo").disabled = !desk.canUndo;
}
