// The recording that the server holds for this page: sending it, keeping it, and letting it go.

import { attempt, inquire, tell, withdraw } from "../actions.js";
import { latest, sendAndForget } from "../api.js";
import { state, update, watch } from "../state.js";

const PROGRESS_MS = 400,
  RENEW_MS = 60_000,
  EVERY_LEVEL = 1e6,
  GONE = 410;
const LOST =
  "The server no longer holds this recording: it has restarted, or the page lay unused. Press Analyse again.";

export const heldPath = (rest = "") => `timelines/${state.timeline.id}${rest}`;

/** `options` are the query of POST /v1/timelines. */
export function analyse(file, options, transcript) {
  letGo();
  update("timeline", { file, transcript, step: "Sending", progress: 0 });
  inquire("timeline", "", async (request) => {
    await sendAndAnalyse(request, file, options).catch((error) => {
      if (error.name !== "AbortError") letGo();
      throw error;
    });
    if (transcript) addTranscript(transcript);
  });
}

async function sendAndAnalyse(request, file, options) {
  const onUpload = (share) => update("timeline", share < 1 ? { progress: share } : { step: "Reading", progress: null });
  const { id } = await request("POST", "timelines", { query: options, form: { file }, onUpload });
  update("timeline", { id, step: "Analysing", progress: 0 });
  followProgress(id);
  const answer = await request("GET", heldPath(), { query: { points: EVERY_LEVEL } });
  update("timeline", { step: null, answer, levels: answer.levels });
}

async function followProgress(id) {
  while (state.timeline.id === id && state.timeline.step) {
    const told = await latest("timeline-progress")("GET", heldPath("/progress")).catch(() => null);
    if (told) update("timeline", { progress: told.seconds_done / told.seconds });
    await new Promise((resolve) => setTimeout(resolve, PROGRESS_MS));
  }
}

export function close(text) {
  withdraw("timeline", text);
  letGo();
  update("timeline", { file: null, transcript: null });
}

function letGo() {
  if (state.timeline.id) sendAndForget("DELETE", heldPath());
  latest("timeline-progress");
  latest("timeline-names");
  update("timeline", { id: null, step: null, answer: null, levels: [], naming: new Map() });
}

export function addTranscript(file) {
  attempt("timeline", `Reading ${file.name}…`, async (request) => {
    const { id } = state.timeline;
    await request("POST", heldPath("/transcript"), { form: { file } });
    if (state.timeline.id !== id) return;
    update("timeline", { transcript: file });
    await refreshNames();
    return `Added the transcript ${file.name}.`;
  });
}

/** Gets the names as the gallery has them now. It never fails. */
export async function refreshNames() {
  if (!state.timeline.answer) return;
  try {
    update("timeline", { answer: await latest("timeline-names")("GET", heldPath(), { query: { points: 0 } }) });
  } catch (error) {
    if (error.status === GONE) lose();
    else if (error.status > 401) tell("timeline", `The names may be out of date. ${error.message}`, "error");
  }
}

/** Renews the hold, or finds that it has ended. Resolves to the Error, if there was one. */
export async function renew() {
  if (!state.timeline.answer) return;
  const error = await latest("timeline-progress")("GET", heldPath("/progress")).then(
    () => null,
    (error) => error,
  );
  if (error?.status === GONE) lose();
  return error;
}

function lose() {
  letGo();
  tell("timeline", LOST, "error");
}

setInterval(renew, RENEW_MS);
window.addEventListener("pagehide", letGo);
watch(["gallery.speakers"], refreshNames);
watch(["server.access"], ({ server }) => server.access === "open" && renew());
