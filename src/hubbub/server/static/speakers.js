// The list of speakers, and enrolling by file or microphone.

import { call, speakerPath, upload } from "./api.js";
import { ask, attempt, byId, make, onFiles, tell } from "./dom.js";
import { openMicrophone, toggleWith, wavFile } from "./microphone.js";

const MOST_LISTED = 500, MOST_RECORDED_SECONDS = 120;
const meter = byId("enrol-meter");

export async function refresh() {
  const { engine, speakers } = await (await call("GET", "speakers")).json();
  byId("engine").textContent = `${speakers.length} enrolled · engine ${engine.split(/[\\/]/).at(-1)}`;
  const rest = speakers.length > MOST_LISTED ? [`…and ${speakers.length - MOST_LISTED} more`] : [];
  const notes = (speakers.length ? rest : ["Nobody is enrolled yet."]).map((text) => make("li", { className: "hint" }, text));
  byId("speaker-list").replaceChildren(...speakers.slice(0, MOST_LISTED).map(row), ...notes);
  document.dispatchEvent(new Event("speakers"));
}

/** Resolves to what to tell the user. */
export async function enrol(name, fields) {
  const { speaker, speech_seconds, clips, warnings } = await (await upload(speakerPath(name), fields)).json();
  await refresh();
  const again = clips.filter((clip) => !clip.added).map((clip) => `${clip.file} was enrolled already.`);
  const text = [`${speaker} has ${speech_seconds.toFixed(1)} s of speech.`, ...again, ...warnings.map((text) => `Warning: ${text}`)];
  return { seconds: speech_seconds, text: text.join("\n") };
}

function row({ speaker, speech_seconds }) {
  const button = (label, onclick) => make("button", { onclick, ariaLabel: `${label} ${speaker}` }, label);
  const change = (done, ...request) => attempt("speakers", "", async () => {
    await call(...request);
    await refresh();
    byId("enrol-name").focus();
    return done;
  });
  const rename = async () => {
    const name = await ask(`New name for ${speaker}`, "Rename", speaker);
    if (name) change(`${speaker} is now ${name}.`, "PATCH", speakerPath(speaker), JSON.stringify({ name }), { "Content-Type": "application/json" });
  };
  const remove = async () => {
    if (await ask(`Erase ${speaker} and all their audio?`, "Erase")) change(`Erased ${speaker}.`, "DELETE", speakerPath(speaker));
  };
  const seconds = make("span", { className: "hint" }, `${Math.round(speech_seconds)} s`);
  return make("li", {}, make("b", {}, speaker), seconds, button("Rename", rename), button("Remove", remove));
}

const chosenName = async () => byId("enrol-name").value.trim() || ask("Whose voice is it?", "Enrol", "");

function enrolFiles(name, files) {
  return attempt("speakers", `Enrolling ${name}…`, async () => {
    const { seconds, text } = await enrol(name, files.map((file) => ["file", file]));
    meter.value = seconds;
    byId("enrol-name").value = ""; // or the next person would be added to this one
    return text;
  });
}

onFiles("enrol-files", async (files) => {
  const name = await chosenName();
  if (name) enrolFiles(name, files);
});

toggleWith(byId("enrol-record"), "Finish", async (reset) => {
  const name = await chosenName(), blocks = [];
  if (!name) return null;
  meter.value = 0;
  tell("speakers", `Recording ${name}. Talk as you usually do, until the meter is full.`);
  let session;
  const onStatus = ({ speech_seconds, time }) => {
    meter.value = speech_seconds;
    if (speech_seconds >= meter.max || time >= MOST_RECORDED_SECONDS) session.stop();
  };
  const onEnd = (error) => {
    reset();
    if (error) tell("speakers", error.message, true);
    else enrolFiles(name, [wavFile(blocks, session.rate, "the recording")]);
  };
  session = await openMicrophone({ onStatus, onEnd, onBlock: (block) => blocks.push(block) }).catch(onEnd);
  return session;
});
