// The list of speakers: renaming, merging and erasing them, and their recordings one by one.

import { attempt, tell } from "./actions.js";
import { latest, request } from "./api.js";
import { ask } from "./dialog.js";
import { byId, make, setText, showList } from "./dom.js";
import { askIfAnotherVoice, refreshGallery } from "./gallery.js";
import { hearButton } from "./sound.js";
import { state, update, watch } from "./state.js";
import { count, duration, folded } from "./words.js";

const MOST_LISTED = 200,
  LEAST_TO_FILTER = 9;

/** `action` resolves to what to tell the user. If the focused row goes, the list takes the focus. */
async function change(action) {
  await attempt("speakers", "Saving…", () => action().finally(refreshGallery));
  if (document.activeElement === document.body) byId("speaker-list").focus({ preventScroll: true });
}

async function rename(speaker) {
  const name = await ask(`New name for ${speaker}`, "Rename", speaker);
  if (!name || name === speaker) return;
  const isOther = (other) => other !== speaker && other.localeCompare(name, "en", { sensitivity: "accent" }) === 0;
  const namesake = state.gallery.speakers.map((other) => other.speaker).find(isOther);
  if (namesake) return merge(speaker, namesake);
  change(async () => {
    await request("PATCH", "speakers/", { query: { speaker }, json: { name } });
    return `${speaker} is now ${name}.`;
  });
}

async function merge(speaker, into) {
  const question = `${into} is enrolled already. Are they one person? Then ${into} gets ${speaker}'s recordings.`;
  if (!(await ask(question, "Merge"))) return;
  change(async () => {
    const answer = await askIfAnotherVoice(into, (force) =>
      request("POST", "merge", { query: { speaker, into, force } }),
    );
    return answer === false ? "Nothing was merged." : `Merged ${speaker} into ${into}.`;
  });
}

async function erase(speaker) {
  if (!(await ask(`Erase ${speaker} and all their audio?`, "Erase"))) return;
  change(async () => {
    await request("DELETE", "speakers/", { query: { speaker } });
    return `Erased ${speaker}.`;
  });
}

async function eraseRecording(speaker, id) {
  const isLast = state.speakers.recordings.length === 1;
  const question = isLast
    ? `This is the only recording of ${speaker}. Erase it, and ${speaker} with it?`
    : `Erase this recording of ${speaker}?`;
  if (!(await ask(question, "Erase"))) return;
  change(async () => {
    await request("DELETE", `recordings/${id}`, { query: { speaker } });
    return isLast ? `Erased ${speaker}.` : `Erased one recording of ${speaker}.`;
  });
}

async function loadRecordings({ speakers: { opened } }) {
  const send = latest("recordings");
  if (!opened) return;
  try {
    update("speakers", await send("GET", "recordings", { query: { speaker: opened } }));
  } catch (error) {
    if (error.name === "AbortError") return;
    update("speakers", { opened: null, recordings: [] });
    if (error.status !== 404) tell("speakers", error.message, "error");
  }
}

function toggle(speaker) {
  update("speakers", { opened: state.speakers.opened === speaker ? null : speaker, recordings: [] });
}

function speakerRow({ speaker }) {
  const button = (label, action) =>
    make("button", { onclick: () => action(speaker), ariaLabel: `${label} ${speaker}` }, label);
  return make(
    "li",
    {},
    make(
      "div",
      { className: "who" },
      make("b", {}, speaker),
      make("button", { className: "disclose", onclick: () => toggle(speaker) }),
    ),
    make("div", { className: "buttons" }, button("Rename", rename), button("Remove", erase)),
    make("ul", { className: "rows recordings", ariaLabel: `Recordings of ${speaker}` }),
  );
}

function fillSpeakerRow(row, { speaker, speech_seconds, recordings }) {
  const isOpen = state.speakers.opened === speaker,
    disclose = row.querySelector(".disclose");
  setText(disclose, `${count(recordings, "recording")}, ${duration(speech_seconds)}`);
  disclose.ariaExpanded = String(isOpen);
  const build = (recording) => recordingRow(speaker, recording);
  showList(row.querySelector(".recordings"), isOpen ? state.speakers.recordings : [], { key: ({ id }) => id, build });
}

function recordingRow(speaker, { id, speech_seconds, word }) {
  const what = `recording ${id} of ${speaker}`;
  return make(
    "li",
    {},
    make("span", { className: "who" }, `Recording ${id}, ${duration(speech_seconds)}${word && `, “${word}”`}`),
    hearButton(what, () => request("GET", `recordings/${id}`, { query: { speaker } })),
    make("button", { onclick: () => eraseRecording(speaker, id), ariaLabel: `Remove ${what}` }, "Remove"),
  );
}

function note(enrolled, found) {
  if (!enrolled) return "Nobody is enrolled yet. Add someone below, with 10 seconds or more of their speech.";
  if (found > MOST_LISTED)
    return `These are the first ${MOST_LISTED} of ${count(found, "speaker")}. Type a name to find the others.`;
  return found ? "" : "No name matches.";
}

function draw({ gallery: { speakers }, speakers: { filter } }) {
  if (!speakers) return;
  const found = speakers.filter(({ speaker }) => folded(speaker).includes(folded(filter.trim())));
  const list = { key: ({ speaker }) => speaker, build: speakerRow, fill: fillSpeakerRow };
  showList(byId("speaker-list"), found.slice(0, MOST_LISTED), list);
  byId("speaker-filter").hidden = speakers.length < LEAST_TO_FILTER && !filter;
  setText(byId("speaker-note"), note(speakers.length, found.length));
}

function drawSuggestions({ gallery: { speakers } }) {
  showList(byId("names"), speakers ?? [], {
    key: ({ speaker }) => speaker,
    build: ({ speaker }) => new Option(speaker),
  });
}

byId("speaker-filter").oninput = ({ target }) => update("speakers", { filter: target.value });
watch(["gallery.speakers", "speakers"], draw);
watch(["gallery.speakers"], drawSuggestions);
watch(["gallery.speakers", "speakers.opened"], loadRecordings);
