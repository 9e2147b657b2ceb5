// The timeline's card: choosing a recording and a transcript, progress, and downloads.

import "./chart.js";
import "./overview.js";
import "./turns.js";
import "./voices.js";
import { attempt, tell } from "../actions.js";
import { byId, setText, showOptions } from "../dom.js";
import { download, onChosen, onFiles } from "../files.js";
import { state, watch } from "../state.js";
import { clock, count, percent } from "../words.js";
import { addTranscript, analyse, close, heldPath } from "./held.js";

const isTranscript = ({ name }) => /\.(srt|vtt|json)$/i.test(name);

function options() {
  return { speakers: byId("timeline-speakers").value.trim() || null, channel: byId("timeline-channel").value || null };
}

/** A recording and its transcript may come together. */
function open(files) {
  const recording = files.find((file) => !isTranscript(file)),
    transcript = files.find(isTranscript);
  if (recording) analyse(recording, options(), transcript);
  else if (state.timeline.answer) addTranscript(transcript);
  else tell("timeline", `${transcript.name} is a transcript. Add it once its recording is shown.`, "error");
}

function save() {
  const { name, suffix } = state.server.formats[byId("timeline-format").selectedIndex];
  const fileName = state.timeline.file.name.replace(/\.[^.]*$/, "") + suffix;
  attempt("timeline", "", async (request) => {
    download(await request("GET", heldPath("/export"), { query: { format: name } }), fileName);
  });
}

function summary({ seconds, turns, talk_time }) {
  if (!turns.length) return `${clock(seconds)} · no speech was found`;
  return `${clock(seconds)} · ${count(Object.keys(talk_time).length, "voice")} · ${count(turns.length, "turn")}`;
}

function draw({ timeline: { file, step, progress, answer } }) {
  byId("timeline-working").hidden = !step;
  byId("timeline-again").hidden = !file || Boolean(step);
  if (step) setText(byId("timeline-step"), `${step} ${file.name}${progress ? `: ${percent(progress)}` : "…"}`);
  if (progress) byId("timeline-progress").value = progress;
  else byId("timeline-progress").removeAttribute("value");
  setText(byId("timeline-name"), answer ? file.name : "");
  setText(byId("timeline-summary"), answer ? summary(answer) : "");
}

function drawFormats({ server: { formats } }) {
  showOptions(
    byId("timeline-format"),
    formats.map(({ name, description }) => [name, description]),
  );
}

onFiles("timeline-file", open);
onChosen("timeline-transcript", ([file]) => addTranscript(file));
byId("timeline-again").onclick = () => analyse(state.timeline.file, options(), state.timeline.transcript);
byId("timeline-cancel").onclick = () => close("Cancelled.");
byId("timeline-close").onclick = () => close("Closed. The server has dropped the recording.");
byId("timeline-download").onclick = save;
watch(["timeline"], draw);
watch(["server.formats"], drawFormats);
