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

/** `choices` are [value, text]. The one that is chosen stays so. */
export function showOptions(select, choices) {
  const fill = (option, [, text]) => setText(option, text);
  showList(select, choices, { key: ([value]) => value, build: ([value]) => new Option("", value), fill });
}

/** Lets go of the Blob that the element held before. */
export function setAudio(audio, blob) {
  URL.revokeObjectURL(audio.src);
  if (blob) audio.src = URL.createObjectURL(blob);
  else audio.removeAttribute("src");
  audio.load();
}
