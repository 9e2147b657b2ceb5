// Who is speaking: at the microphone, or in one file.

import { analyse } from "./api.js";
import { attempt, byId, clock, make, onFiles, showAnswer, showResult, tell } from "./dom.js";
import { openMicrophone, toggleWith } from "./microphone.js";

const MOST_TURNS = 6;
let latest = null;

function onStatus({ level_db, snr_db, speaker, turns }) {
  for (const turn of turns) {
    if (turn.speaker !== latest?.speaker) byId("live-turns").prepend(make("li", {}, `${clock(turn.start)}  ${turn.speaker}`));
    byId("live-turns").children[MOST_TURNS]?.remove();
    latest = turn;
  }
  byId("live-level").value = level_db;
  byId("live-detail").textContent = snr_db === null ? "No speech" : `SNR ${Math.round(snr_db)} dB`;
  showAnswer(byId("live-speaker"), speaker ?? "…", Boolean(speaker && latest?.enrolled));
}

toggleWith(byId("live-toggle"), "Stop", (reset) => {
  latest = null;
  byId("live-turns").replaceChildren();
  tell("live", "");
  const onEnd = (error) => {
    reset();
    byId("live-level").value = -70;
    if (error) tell("live", error.message, true);
  };
  return openMicrophone({ onStatus, onEnd }).catch(onEnd);
});

onFiles("live-file", ([file]) => attempt("live", `Listening to ${file.name}…`, async () => {
  showAnswer(byId("live-speaker"), "…", false);
  showResult("live", await analyse("identify", file));
  return file.name;
}));
