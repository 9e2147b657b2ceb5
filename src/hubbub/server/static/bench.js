// The noise bench: mix a clip with a noise, hear it, and see whether it still gets its name.

import { inquire, withdraw } from "./actions.js";
import { showAnswer, showResult } from "./answer.js";
import { byId, setAudio, setText, showOptions } from "./dom.js";
import { onChosen } from "./files.js";
import { state, update, watch } from "./state.js";

const CLIP_SECONDS = 5,
  MOST_OFFERED = 200,
  SETTLE_MS = 150;
const OWN = "own",
  STRANGER = "stranger",
  SPEAKER = "speaker:";
const KINDS = [
  ["crowd", "Crowd"],
  ["engine", "Engine"],
  ["white", "White"],
  ["pink", "Pink"],
];
const audio = byId("bench-audio"),
  clipChoice = byId("bench-clip"),
  noiseChoice = byId("bench-noise"),
  snr = byId("bench-snr");
let settling;

/** Resolves to the chosen clip, and to what its result should be read with. */
async function chosenClip(request) {
  if (clipChoice.value === OWN) return { file: state.bench.clip, note: "" };
  if (clipChoice.value === STRANGER)
    return { file: await request("GET", "stranger"), note: "This voice should get no name." };
  const speaker = clipChoice.value.slice(SPEAKER.length);
  const { recordings } = await request("GET", "recordings", { query: { speaker } });
  const longest = recordings.reduce((a, b) => (b.speech_seconds > a.speech_seconds ? b : a));
  const file = await request("GET", `recordings/${longest.id}`, { query: { speaker, seconds: CLIP_SECONDS } });
  return { file, note: `This is from ${speaker}'s enrolment, the easiest case. A new clip is a fairer test.` };
}

async function mixAndIdentify(request) {
  const { file, note } = await chosenClip(request),
    isOwnNoise = noiseChoice.value === OWN;
  const query = { snr: snr.value, kind: isOwnNoise ? null : noiseChoice.value };
  const mix = await request("POST", "mix", { query, form: { file, noise: isOwnNoise ? state.bench.noise : null } });
  const result = await request("POST", "identify", { form: { file: mix } });
  update("bench", { result, note });
  playOn(mix);
}

function playOn(mix) {
  const { paused, currentTime } = audio;
  setAudio(audio, mix);
  audio.currentTime = currentTime;
  if (!paused) audio.play().catch(() => {}); // the next mix may replace this one before it starts
}

/** The old answer goes at once. The new question waits a moment, as a slider may still be moving. */
function ask() {
  setText(byId("bench-db"), `${snr.value}\u00a0dB`);
  withdraw("bench");
  update("bench", { result: null, note: "" });
  clearTimeout(settling);
  settling = setTimeout(
    () => inquire("bench", "Mixing…", (request) => mixAndIdentify(request).catch(dropMix)),
    SETTLE_MS,
  );
}

function dropMix(error) {
  if (error.name !== "AbortError") setAudio(audio, null);
  throw error;
}

function drawChoices({ gallery: { speakers }, bench: { clip, noise } }) {
  const enrolled = (speakers ?? []).slice(0, MOST_OFFERED).map(({ speaker }) => [SPEAKER + speaker, speaker]);
  const own = (file) => (file ? [[OWN, file.name]] : []);
  if (speakers) showOptions(clipChoice, [...enrolled, [STRANGER, "A stranger (synthetic)"], ...own(clip)]);
  showOptions(noiseChoice, [...KINDS, ...own(noise)]);
}

function drawResult({ bench: { result, note } }) {
  if (result) showResult(byId("bench-answer"), result);
  else showAnswer(byId("bench-answer"), "idle", "");
  setText(byId("bench-note"), note);
}

for (const [part, select] of [
  ["clip", clipChoice],
  ["noise", noiseChoice],
]) {
  select.onchange = ask;
  onChosen(`bench-${part}-file`, ([file]) => {
    update("bench", { [part]: file });
    select.value = OWN;
    ask();
  });
}
snr.oninput = ask;
watch(["gallery.speakers", "bench.clip", "bench.noise"], drawChoices);
watch(["bench"], drawResult);
watch(["gallery.speakers"], ({ gallery }) => gallery.speakers && ask());
