// The timeline's voices: hearing each alone, and naming those who are not enrolled.

import { attempt } from "../actions.js";
import { request } from "../api.js";
import { ask } from "../dialog.js";
import { byId, make, setText, showList } from "../dom.js";
import { enrolWith } from "../gallery.js";
import { hearButton } from "../sound.js";
import { state, update, watch } from "../state.js";
import { duration, percent } from "../words.js";
import { heldPath, refreshNames } from "./held.js";
import { colour, nameOf, numberOf, speakersOf } from "./labels.js";

function showAs(label, name) {
  const naming = new Map(state.timeline.naming);
  if (name) naming.set(label, name);
  else naming.delete(label);
  update("timeline", { naming });
}

async function name(voice) {
  const { id } = state.timeline,
    path = heldPath("/enroll");
  const speaker = await ask(`Who is ${voice}? Their speech in this recording will be enrolled.`, "Enrol", "");
  if (!speaker || state.timeline.id !== id) return;
  showAs(voice, speaker);
  await attempt("timeline", `Enrolling ${speaker}…`, () => {
    return enrolWith(speaker, (force) => request("POST", path, { query: { voice, speaker, force } }));
  });
  await refreshNames();
  if (state.timeline.id === id) showAs(voice, null);
}

/** A row stays with its voice, so its buttons look the label up when they are pressed. */
function row(speaker) {
  const number = numberOf(speaker),
    label = () => state.timeline.answer.voices[number];
  return make(
    "li",
    {},
    make("span", { className: "swatch" }),
    make("div", { className: "who" }, make("b"), make("span", { className: "hint" })),
    hearButton(speaker, () => request("GET", heldPath("/excerpt"), { query: { voice: label() } })),
    make("button", { className: "name", onclick: () => name(label()) }, "Name"),
  );
}

function fill(element, speaker) {
  const {
    answer: { talk_time, turns },
    naming,
  } = state.timeline;
  const total = Object.values(talk_time).reduce((sum, seconds) => sum + seconds);
  const { enrolled } = turns.find((turn) => turn.speaker === speaker),
    isSaving = naming.has(speaker);
  setText(colour(element, speaker).querySelector("b"), nameOf(speaker));
  setText(
    element.querySelector(".hint"),
    isSaving ? "saving…" : `${duration(talk_time[speaker])} · ${percent(talk_time[speaker] / total)}`,
  );
  element.querySelector(".hear").ariaLabel = `Hear ${nameOf(speaker)}`;
  const button = element.querySelector(".name");
  if (button === document.activeElement && isSaving) element.querySelector(".hear").focus();
  Object.assign(button, { ariaLabel: `Name ${speaker}`, hidden: enrolled || isSaving });
}

watch(["timeline.answer", "timeline.naming"], ({ timeline: { answer } }) => {
  showList(byId("voices"), speakersOf(answer), { key: numberOf, build: row, fill });
});
