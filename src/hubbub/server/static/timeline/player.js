// Playing the timeline's recording, which the server sends as it heard it.

import { tell } from "../actions.js";
import { address, token } from "../api.js";
import { byId, setAudio } from "../dom.js";
import { state, update, watch } from "../state.js";
import { heldPath, renew } from "./held.js";

const FIRST_SPAN = 120,
  RESTART_SECONDS = 1;
/** Players round the time that they are set to. */
export const ROUNDING = 0.01;
const audio = byId("timeline-audio");
let frame;

export function seek(time) {
  if (audio.error) audio.load();
  audio.currentTime = time;
  update("player", { time });
}

export function playFrom(time) {
  seek(time);
  audio.play().catch(() => {}); // the element's error event tells of failures
}

function skip(forward) {
  const { time } = state.player,
    { turns } = state.timeline.answer;
  const turn = forward
    ? turns.find(({ start }) => start > time + ROUNDING)
    : turns.findLast(({ start }) => start < time - RESTART_SECONDS);
  if (turn) playFrom(turn.start);
}

function tick() {
  cancelAnimationFrame(frame);
  update("player", { time: audio.currentTime });
  if (!audio.paused) frame = requestAnimationFrame(tick);
}

async function explain() {
  const error = await renew();
  if (state.timeline.answer)
    tell("timeline", error?.message ?? "The sound has stopped. Choose a turn to go on.", "error");
}

/** The view is shown first, so that the charts can measure themselves. */
function load({ timeline: { answer } }) {
  byId("timeline-view").hidden = !answer;
  if (answer) audio.src = address(heldPath("/audio"), { token: token() });
  else setAudio(audio, null);
  update("player", { time: 0, span: Math.min(answer?.seconds ?? 1, FIRST_SPAN) });
}

audio.onplay = audio.onseeking = audio.ontimeupdate = tick;
audio.onerror = explain;
byId("timeline-previous").onclick = () => skip(false);
byId("timeline-next").onclick = () => skip(true);
watch(["timeline.levels"], load); // the levels change with the recording, and not with its names
