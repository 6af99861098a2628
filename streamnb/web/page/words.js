// The page's language, and how it writes names, figures and errors.

import { $$ } from "./dom.js";
import en from "./words-en.js";
import zh from "./words-zh.js";

const WORDS = { en, zh };
const preferred = localStorage.getItem("language") ?? navigator.language;

let language = preferred.startsWith("zh") ? "zh" : "en";
export let words = WORDS[language];

export function switchLanguage() {
  language = language === "en" ? "zh" : "en";
  words = WORDS[language];
  localStorage.setItem("language", language);
}

export function translatePage() {
  document.documentElement.lang = language;
  for (const node of $$("[data-words]")) node.textContent = words[node.dataset.words];
  for (const input of $$("[data-hint]")) {
    input.placeholder = input.ariaLabel = words[input.dataset.hint];
  }
}

export const nameOfClass = (name) =>
  Object.hasOwn(words.classes, name) ? words.classes[name] : name;
export const personName = (by) => (by && by !== "http" ? by : words.unnamed);
export const explain = ({ code, message }) => words.errors[code] ?? words.otherError(message);

export const formatTime = (ms) =>
  new Date(ms).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });

export const formatShare = (share) =>
  share.toLocaleString(language, { style: "percent", maximumSignificantDigits: 2 });

// The model is never certain, so the figure never says that it is.
export function formatChance(score) {
  if (score < 0.01) return "<1%";
  return score > 0.99 ? ">99%" : `${Math.round(100 * score)}%`;
}
