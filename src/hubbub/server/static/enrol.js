// Enrolling by file or microphone. A recording is saved only when the user says so.

import { attempt, tell } from "./actions.js";
import { ask } from "./dialog.js";
import { byId, setText } from "./dom.js";
import { onFiles, wavFile } from "./files.js";
import { enrolWith } from "./gallery.js";
import { SILENT, openMicrophone } from "./microphone.js";
import { hearButton } from "./sound.js";
import { state, update, watch } from "./state.js";

const ENOUGH_SECONDS = 12,
  LEAST_SECONDS = 1,
  LONGEST_PAUSE_SECONDS = 15,
  MOST_SECONDS = 120;
const NO_SPEECH =
  "Too little speech was heard, so there is nothing to save. Move nearer to the microphone, and record again.";
const nameInput = byId("enrol-name");

/** The field is emptied, or the next person would be added to this one. */
async function takeName() {
  const name = nameInput.value.trim() || (await ask("Whose voice is it?", "Go on", ""));
  nameInput.value = "";
  return name;
}

/** Resolves to whether the server dealt with them. */
async function enrol(name, files) {
  let answered = false;
  await attempt("speakers", `Enrolling ${name}…`, async (request) => {
    const send = (force) => request("POST", "speakers/", { query: { speaker: name, force }, form: { file: files } });
    const text = await enrolWith(name, send);
    answered = true;
    return text;
  });
  return answered;
}

async function enrolFiles(files) {
  const name = await takeName();
  if (name && !(await enrol(name, files))) nameInput.value ||= name;
}

async function record() {
  const name = await takeName();
  if (!name) return;
  const blocks = [];
  let rate,
    lastSpeech = 0,
    silence = null;

  function onBlock(block, blockRate) {
    blocks.push(block);
    rate = blockRate;
  }

  function onStatus({ time, speech_seconds, silent }) {
    if (speech_seconds > state.enrol.speechSeconds) lastSpeech = time;
    update("enrol", { speechSeconds: speech_seconds });
    if (silent) silence = SILENT;
    const tooLong = time - lastSpeech > LONGEST_PAUSE_SECONDS || time > MOST_SECONDS;
    if (silent || tooLong || speech_seconds >= ENOUGH_SECONDS) state.enrol.microphone.stop();
  }

  function onEnd(error) {
    if (state.enrol.speechSeconds < LEAST_SECONDS)
      return discard(name, error?.message ?? silence ?? NO_SPEECH, "error");
    update("enrol", { microphone: null, file: wavFile(blocks, rate, "the recording") });
    tell("speakers", error?.message ?? "", "error");
  }

  tell("speakers", "");
  update("enrol", { name, speechSeconds: 0, microphone: openMicrophone({ onStatus, onEnd, onBlock }) });
  byId("enrol-cancel").focus();
}

/** A recording that fails to be saved stays, to be tried again. */
async function save() {
  const { name, file } = state.enrol;
  update("enrol", { saving: true });
  const answered = await enrol(name, [file]);
  update("enrol", { saving: false });
  if (answered) close();
}

function discard(name, text, kind) {
  nameInput.value ||= name;
  close();
  tell("speakers", text, kind);
}

function cancel() {
  const { name, microphone } = state.enrol;
  microphone?.stop();
  discard(name, `Cancelled. Nothing was saved for ${name}.`);
}

function close() {
  const hadFocus = document.activeElement === document.body || byId("enrol-recording").contains(document.activeElement);
  update("enrol", { name: null, microphone: null, file: null });
  if (hadFocus) byId("enrol-record").focus({ preventScroll: true });
}

function draw({ enrol: { name, microphone, speechSeconds, file, saving } }) {
  byId("enrol-start").hidden = Boolean(name);
  byId("enrol-recording").hidden = !name;
  setText(
    byId("enrol-prompt"),
    microphone
      ? `Recording ${name}. Talk as you usually do, until the meter is full.`
      : `${speechSeconds.toFixed(0)}\u00a0s of speech are recorded, and not saved yet.`,
  );
  Object.assign(byId("enrol-meter"), { max: ENOUGH_SECONDS, value: speechSeconds });
  byId("enrol-finish").hidden = !microphone;
  byId("enrol-review").hidden = !file;
  setText(byId("enrol-save"), `Save as ${name}`);
  byId("enrol-save").disabled = byId("enrol-cancel").disabled = saving;
}

byId("enrol-review").append(hearButton("the recording", () => state.enrol.file));
byId("enrol-record").onclick = record;
byId("enrol-finish").onclick = () => state.enrol.microphone.stop();
byId("enrol-save").onclick = save;
byId("enrol-cancel").onclick = cancel;
onFiles("enrol-files", enrolFiles);
watch(["enrol"], draw);
