// Building the page. Users' text only ever enters it as text nodes.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function makeSvg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export function tell(card, text, isError = false) {
  const status = byId(card).querySelector(".status");
  status.textContent = text;
  status.classList.toggle("error", isError);
}

/** Runs an action; what it returns, or its error, becomes the card's status. */
export async function attempt(card, meanwhile, action) {
  tell(card, meanwhile);
  try {
    tell(card, (await action()) ?? "");
  } catch (error) {
    tell(card, error.message, true);
  }
}

export function onChosen(input, handle) {
  byId(input).onchange = ({ target }) => {
    const files = [...target.files];
    target.value = "";
    if (files.length) handle(files);
  };
}

/** Files that are chosen with the input, or dropped on its card. */
export function onFiles(input, handle) {
  onChosen(input, handle);
  const card = byId(input).closest(".card");
  card.ondragover = card.ondragleave = card.ondrop = (event) => {
    event.preventDefault();
    card.classList.toggle("dropping", event.type === "dragover");
    if (event.type === "drop" && event.dataTransfer.files.length) handle([...event.dataTransfer.files]);
  };
}

/** Resolves to the text typed, or to true where there is none to type; to null if the user cancels. */
export function ask(question, action, text = null) {
  const dialog = byId("ask"), input = byId("ask-text");
  byId("ask-question").textContent = question;
  byId("ask-yes").textContent = action;
  Object.assign(input, { hidden: text === null, required: text !== null, value: text ?? "" });
  dialog.returnValue = "";
  dialog.showModal();
  if (text === null) byId("ask-no").focus();
  else input.select();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? text === null || input.value : null);
  });
}

export function setAudio(audio, blob) {
  URL.revokeObjectURL(audio.src);
  audio.src = URL.createObjectURL(blob);
}

export const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

export const percent = (share) => `${Math.round(100 * share)}\u00a0%`;

export function showAnswer(element, text, named) {
  if (element.textContent !== text) element.textContent = text;
  element.classList.toggle("named", named);
}

/** Shows the result of an identification in a card's answer and detail. */
export function showResult(card, result) {
  showAnswer(byId(`${card}-speaker`), result.speaker ?? result.outcome.replace("_", " "), Boolean(result.speaker));
  const [nearest] = result.candidates;
  const confidence = result.confidence > 0.99 ? "over 99 %" : percent(result.confidence);
  byId(`${card}-detail`).textContent = [
    !result.speaker && nearest && `Nearest: ${nearest.speaker}`,
    result.confidence !== null && `Confidence ${confidence}`,
    result.reason ?? `${result.speech_seconds.toFixed(1)} s of speech at ${Math.round(result.snr_db)} dB SNR`,
    result.several_voices && "it seems to hold several voices",
  ].filter(Boolean).join(" · ");
}

/** Leaves equal text alone, so that a screen reader does not repeat it and a selection survives. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Makes `parent` show these items. One whose `key` was shown before keeps its element, and so its focus. */
export function showList(parent, items, { key, build, fill }) {
  const shown = new Map([...parent.children].map((element) => [element.itemKey, element]));
  const elements = items.map((item) => shown.get(key(item)) ?? Object.assign(build(item), { itemKey: key(item) }));
  const wanted = new Set(elements);
  for (const element of shown.values()) {
    if (!wanted.has(element)) element.remove();
  }
  let next = parent.firstElementChild;
  elements.forEach((element, index) => {
    if (element === next) next = next.nextElementSibling;
    else parent.insertBefore(element, next);
    fill?.(element, items[index]);
  });
}
