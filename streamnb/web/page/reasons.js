// Why a row is here, and why its message got its action, in the page's language.

import { nameOfClass, words } from "./words.js";

export function whyOffered(row) {
  if (row.reports) return words.why.reported(row.reports);
  if (row.audit) return words.why.audit;
  return words.why[row.why];
}

export function whyIssued({ action, would_action: wouldAction, reason, finding, cause }) {
  if (!action) return words.neverJudged;
  const capped = wouldAction !== action && words.capped(words.actions[wouldAction]);
  return words.issued(words.actions[action], because(reason, finding, cause), capped);
}

function because(reason, finding, cause) {
  if (finding) return words.findings[finding.kind]({ spam: 0, clean: 0, seconds: 1, ...finding });
  if (cause) return words.causes[cause.kind]({ ...cause, label: nameOfClass(cause.label) });
  return words.reasons[reason] ?? words.reasons.model;
}
