// Running what the user asks for, and telling how it went in the card's status line.

import { latest, request } from "./api.js";
import { byId, setText } from "./dom.js";
import { update, watch } from "./state.js";

const newest = {};

export function tell(card, text, kind = "done") {
  newest[card] = { text, kind };
  update("statuses", { [card]: newest[card] });
  return newest[card];
}

/**
 * Runs `action(request)` to its end, whatever the user does meanwhile: for changes to the gallery.
 * The text that it returns, or its error, becomes the card's status.
 */
export async function attempt(card, meanwhile, action, send = request) {
  const mine = tell(card, meanwhile, "busy");
  try {
    const text = await action(send);
    if (newest[card] === mine) tell(card, text ?? "");
  } catch (error) {
    if (error.name !== "AbortError") tell(card, error.message, "error");
  }
}

/** The same for a question. The card's next one aborts it, so nothing after its `await request(...)` runs late. */
export const inquire = (card, meanwhile, action) => attempt(card, meanwhile, action, latest(card));

/** Aborts the card's question. */
export function withdraw(card, text = "") {
  latest(card);
  tell(card, text);
}

watch(["statuses"], ({ statuses }) => {
  for (const [card, { text, kind }] of Object.entries(statuses)) {
    const line = byId(card).querySelector(".status");
    setText(line, text);
    line.dataset.kind = text ? kind : "";
  }
});
