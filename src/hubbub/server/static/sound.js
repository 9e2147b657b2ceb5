// Playing short clips. The page makes one sound at a time.

import { tell } from "./actions.js";
import { byId, make, setAudio } from "./dom.js";
import { state, update, watch } from "./state.js";

const audio = byId("sound");

/** A button that plays the Blob that `load` resolves to, and stops it. */
export function hearButton(what, load) {
  const button = make("button", { className: "hear", ariaLabel: `Hear ${what}`, ariaPressed: "false" }, "Hear");
  button.onclick = () => (state.sound.button === button ? stop() : play(button, load));
  return button;
}

async function play(button, load) {
  const card = button.closest(".card").id;
  stop();
  update("sound", { button });
  try {
    const blob = await load();
    if (state.sound.button !== button) return;
    setAudio(audio, blob);
    await audio.play();
  } catch (error) {
    if (state.sound.button !== button || error.name === "AbortError") return;
    stop();
    tell(
      card,
      error.status === undefined ? "The browser cannot play sound. Check its audio output." : error.message,
      "error",
    );
  }
}

function stop() {
  setAudio(audio, null);
  update("sound", { button: null });
}

function silenceOthers({ target }) {
  for (const other of document.querySelectorAll("audio")) {
    if (other !== target) other.pause();
  }
  if (target !== audio) stop();
}

audio.onended = stop;
audio.ontimeupdate = () => state.sound.button?.checkVisibility() === false && stop();
document.addEventListener("play", silenceOthers, true);

watch(["sound"], ({ sound }) => {
  for (const button of document.querySelectorAll(".hear")) button.ariaPressed = String(button === sound.button);
});
