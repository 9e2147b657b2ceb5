// Files coming into the page, and leaving it.

import { byId, make } from "./dom.js";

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
  card.ondragover =
    card.ondragleave =
    card.ondrop =
      (event) => {
        event.preventDefault();
        card.classList.toggle("dropping", event.type === "dragover");
        if (event.type === "drop" && event.dataTransfer.files.length) handle([...event.dataTransfer.files]);
      };
}

export function download(blob, name) {
  const link = make("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** `blocks` are Int16Arrays of mono samples. */
export function wavFile(blocks, rate, name) {
  const bytes = blocks.reduce((sum, block) => sum + block.byteLength, 0);
  const longs = (...values) => Uint32Array.from(values),
    shorts = (...values) => Uint16Array.from(values);
  const format = [longs(16), shorts(1, 1), longs(rate, 2 * rate), shorts(2, 16)];
  return new File(["RIFF", longs(36 + bytes), "WAVEfmt ", ...format, "data", longs(bytes), ...blocks], name);
}

// A file dropped beside a card would otherwise replace the page.
document.ondragover = document.ondrop = (event) => event.preventDefault();
