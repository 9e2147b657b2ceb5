// Asking the user a question.

import { byId } from "./dom.js";

const dialog = byId("ask"),
  input = byId("ask-text");
let earlier = Promise.resolve();

/**
 * Resolves to the text typed, or to true where there is none to type; to null if the user cancels.
 * A question waits for the one before it, so that one answer never serves for two.
 */
export function ask(question, action, text = null) {
  earlier = earlier.then(() => show(question, action, text));
  return earlier;
}

function show(question, action, text) {
  byId("ask-question").textContent = question;
  byId("ask-yes").textContent = action;
  Object.assign(input, { hidden: text === null, required: text !== null, value: text ?? "" });
  dialog.returnValue = "";
  dialog.showModal();
  if (text === null) byId("ask-no").focus();
  else input.select();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? text === null || input.value.trim() : null);
  });
}
