// The noise bench: mix, listen, and watch the confidence.

import { analyse, upload } from "./api.js";
import { attempt, byId, onChosen, setAudio, showResult } from "./dom.js";

const OWN = "own";
const own = {}, audio = byId("bench-audio");
let running = false, stale = false;

async function clip() {
  const voice = byId("bench-clip").value;
  return voice === OWN ? own.clip : (await fetch(`/samples/${voice}/new1.ogg`)).blob();
}

async function mixAndIdentify() {
  const kind = byId("bench-noise").value, snr = byId("bench-snr").value;
  const query = new URLSearchParams(kind === OWN ? { snr } : { snr, kind });
  const fields = [["file", await clip()], ...(kind === OWN ? [["noise", own.noise]] : [])];
  const mix = await (await upload(`mix?${query}`, fields)).blob();
  const result = await analyse("identify", mix);
  showResult("bench", result);
  byId("bench-confidence").value = result.confidence ?? 0;
  const { paused, currentTime } = audio;
  setAudio(audio, mix);
  audio.currentTime = currentTime;
  if (!paused) audio.play().catch(() => {}); // the next mix may replace this one before it starts
}

/** One request at a time; a slider that has moved on meanwhile gets one more. */
async function update() {
  byId("bench-db").textContent = `${byId("bench-snr").value} dB`;
  stale = true;
  if (running) return;
  running = true;
  while (stale) {
    stale = false;
    await attempt("bench", "", mixAndIdentify);
  }
  running = false;
}

for (const part of ["clip", "noise"]) {
  const select = byId(`bench-${part}`);
  select.onchange = update;
  onChosen(`bench-${part}-file`, ([file]) => {
    own[part] = file;
    select.querySelector(`[value=${OWN}]`)?.remove();
    select.add(new Option(file.name, OWN, true, true));
    update();
  });
}
byId("bench-snr").oninput = update;
document.addEventListener("speakers", update);
