// Who is speaking: at the microphone, or in one file, but never both.

import { inquire, tell, withdraw } from "./actions.js";
import { showAnswer, showResult } from "./answer.js";
import { byId, make, setText, showList } from "./dom.js";
import { onFiles } from "./files.js";
import { isEnrolled } from "./gallery.js";
import { SILENT, openMicrophone } from "./microphone.js";
import { state, update, watch } from "./state.js";
import { clock } from "./words.js";

const MOST_TURNS = 6,
  MOST_BYTES_RESENT = 20e6;
const UNKNOWN = "No name yet. If they are enrolled, let them talk on, or record them again with this microphone.";

function listen() {
  withdraw("live");
  update("live", { microphone: openMicrophone({ onStatus, onEnd }), turns: [], file: null, result: null });
}

function onStatus(status) {
  const turns = [...state.live.turns];
  for (const turn of status.turns) {
    if (turn.speaker !== turns[0]?.speaker) turns.unshift(turn);
  }
  if (status.silent !== state.live.status?.silent) tell("live", status.silent ? SILENT : "", "error");
  update("live", { status, turns: turns.slice(0, MOST_TURNS) });
}

function onEnd(error) {
  update("live", { microphone: null, status: null });
  tell("live", error?.message ?? "", "error");
}

function identify(file) {
  state.live.microphone?.stop();
  update("live", { turns: [], file, result: null });
  inquire("live", `Listening to ${file.name}…`, async (request) => {
    update("live", { result: await request("POST", "identify", { form: { file } }) });
    return `The answer is for ${file.name}.`;
  });
}

/** An answer from before the speakers changed could name someone who has been erased. */
function askAgain({ live: { file }, statuses }) {
  if (!file || statuses.live.kind === "error") return;
  if (file.size <= MOST_BYTES_RESENT) return identify(file);
  withdraw("live", `The speakers have changed. Choose ${file.name} again for a new answer.`);
  update("live", { file: null, result: null });
}

function drawAnswer({ microphone, status, file, result }) {
  const answer = byId("live-answer");
  if (result) return showResult(answer, result);
  if (!microphone)
    return showAnswer(answer, "idle", "", [!file && "Listen to the microphone, or drop a recording here."]);
  if (!status) return showAnswer(answer, "idle", "Opening the microphone…");
  if (!status.speaker) return showAnswer(answer, "idle", "Listening…");
  const noise = status.snr_db !== null && `${Math.round(status.snr_db)}\u00a0dB SNR`;
  if (isEnrolled(status.speaker)) showAnswer(answer, "named", status.speaker, [noise]);
  else showAnswer(answer, "missed", status.speaker, [UNKNOWN, noise]);
}

function draw({ live }) {
  drawAnswer(live);
  setText(byId("live-toggle"), live.microphone ? "Stop" : "Listen");
  byId("live-gauge").hidden = !live.microphone;
  byId("live-level").value = live.status?.level_db ?? -100;
  const turns = live.turns.filter(({ speaker, enrolled }) => !enrolled || isEnrolled(speaker));
  const build = ({ start, speaker }) => make("li", {}, make("time", {}, clock(start)), speaker);
  showList(byId("live-turns"), turns, { key: ({ start }) => start, build });
}

byId("live-toggle").onclick = () => (state.live.microphone ? state.live.microphone.stop() : listen());
onFiles("live-file", ([file]) => identify(file));
watch(["live", "gallery.speakers"], draw);
watch(["gallery.speakers"], askAgain);
