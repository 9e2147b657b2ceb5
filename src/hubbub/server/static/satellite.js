// The voice assistant's card: enrolling through a satellite, and reviewing its misses.

import { attempt, tell } from "./actions.js";
import { latest, request } from "./api.js";
import { ask } from "./dialog.js";
import { byId, make, setText, showList } from "./dom.js";
import { enrolWith } from "./gallery.js";
import { hearButton } from "./sound.js";
import { state, update, watch } from "./state.js";
import { clock } from "./words.js";

const CARD = "satellite",
  POLL_MS = 1000;

const nameInput = make("input", { maxLength: 200, autocomplete: "off", required: true, pattern: ".*\\S.*" });
nameInput.setAttribute("list", "names");
const startForm = make(
  "form",
  { onsubmit: start },
  make(
    "p",
    { className: "hint" },
    "People are named best if they enrol on the satellite, the device that hears their commands.",
  ),
  make(
    "div",
    { className: "row" },
    make("label", {}, "Who will speak to it? ", nameInput),
    make("button", { className: "primary" }, "Enrol by satellite"),
  ),
);

const instruction = make("p", { ariaLive: "polite" }),
  remark = make("p", { className: "hint" });
const meter = make("progress");
const enrolledList = make("ul", { id: "satellite-utterances", className: "rows", ariaLabel: "Heard so far" });
const saveButton = make("button", { className: "primary", onclick: saveEnrolment });
const cancelButton = make("button", { onclick: cancel }, "Cancel");
const enrolling = make(
  "div",
  {},
  instruction,
  remark,
  make("label", { className: "gauge" }, "Enough speech ", meter),
  enrolledList,
  make("div", { className: "row" }, saveButton, cancelButton),
);

const keepBox = make("input", { type: "checkbox", onchange: keepMisses });
const missesHint = make("p", { className: "hint" });
const missList = make("ul", { id: "satellite-misses", className: "rows", ariaLabel: "Recent misses" });
const reviewing = make(
  "div",
  {},
  make("div", { className: "row" }, make("label", {}, keepBox, " Keep recent misses")),
  missesHint,
  missList,
);

/** It never fails: the banner tells of a server that is gone or locked. */
async function refresh() {
  const held = await latest("satellite-poll")("GET", "assistant").catch(() => null);
  if (!held) return;
  const { enrolment, changes } = state.satellite;
  if (enrolment && !held.enrolment && !changes) {
    tell(CARD, `The enrolment of ${enrolment.speaker} has ended elsewhere, or has timed out with nothing saved.`);
  }
  update(CARD, held);
}

/** Runs a change, with the buttons that save held off meanwhile. */
async function change(meanwhile, action) {
  update(CARD, { changes: state.satellite.changes + 1 });
  await attempt(CARD, meanwhile, action);
  await refresh();
  update(CARD, { changes: state.satellite.changes - 1 });
}

async function start(event) {
  event.preventDefault();
  await change("", async () => {
    await request("POST", "assistant/enrolment", { query: { speaker: nameInput.value } });
    nameInput.value = ""; // or the next person would be added to this one
  });
  cancelButton.focus();
}

async function cancel() {
  await change("", async () => {
    await request("DELETE", "assistant/enrolment");
    return "Cancelled. Nothing was saved, and commands work again.";
  });
  nameInput.focus();
}

function keepMisses() {
  const keep = keepBox.checked;
  change("", () => request("PUT", "assistant/misses", { query: { keep } }));
}

function save(speaker, utterances) {
  const json = utterances.map(({ id }) => id);
  const send = (force) => request("POST", "assistant/save", { query: { speaker, force }, json });
  return change(`Enrolling ${speaker}…`, () => enrolWith(speaker, send));
}

function saveEnrolment() {
  const { speaker, utterances } = state.satellite.enrolment;
  save(speaker, utterances);
}

async function saveMiss(miss) {
  const speaker = await ask("Whose voice is it?", "Add", "");
  if (speaker) save(speaker, [miss]);
}

const timeOf = ({ heard_at }) => new Date(heard_at).toLocaleTimeString();

function row({ id, ...utterance }, remarks, ...buttons) {
  const time = timeOf(utterance),
    { speech_seconds, several_voices } = utterance.result;
  const facts = [`${speech_seconds.toFixed(1)} s of speech`, remarks, several_voices && "several voices"];
  const discard = () => change("", () => request("DELETE", `assistant/utterances/${id}`));
  return make(
    "li",
    {},
    make(
      "div",
      { className: "who" },
      make("b", {}, time),
      make("span", { className: "hint" }, facts.filter(Boolean).join(" · ")),
    ),
    make(
      "div",
      { className: "row" },
      hearButton(`the utterance of ${time}`, () => request("GET", `assistant/utterances/${id}`)),
      ...buttons,
      make("button", { onclick: discard, ariaLabel: `Discard the utterance of ${time}` }, "Discard"),
    ),
  );
}

function enrolledRow(utterance) {
  const { speaker } = utterance.result;
  return row(utterance, speaker && `sounds like ${speaker}`);
}

function missRow(miss) {
  const [nearest] = miss.result.candidates;
  const add = make(
    "button",
    { onclick: () => saveMiss(miss), ariaLabel: `Add the utterance of ${timeOf(miss)}` },
    "Add to…",
  );
  return row(miss, nearest && `nearest: ${nearest.speaker}`, add);
}

function drawEnrolment({ speaker, seconds_left, enough_seconds, utterances, unusable }, changes) {
  const seconds = utterances.reduce((sum, { result }) => sum + result.speech_seconds, 0);
  Object.assign(meter, { max: enough_seconds, value: seconds });
  const more =
    seconds < enough_seconds
      ? `${speaker}: say the wake word and a sentence, again and again, until the meter is full.`
      : `That is enough of ${speaker}. Discard whatever someone else said, and save.`;
  const stopped = utterances.length
    ? "Save what was heard within 10 minutes, or it is forgotten."
    : "Nothing was heard.";
  setText(instruction, seconds_left ? more : `Listening has stopped. ${stopped}`);
  setText(
    remark,
    [
      seconds_left ? `No satellite runs commands for another ${clock(seconds_left)}.` : "Commands work again.",
      unusable && `Passed over for too little speech: ${unusable}.`,
    ]
      .filter(Boolean)
      .join(" "),
  );
  setText(saveButton, `Save as ${speaker}`);
  saveButton.disabled = !utterances.length || changes > 0;
  showList(enrolledList, utterances, { key: ({ id }) => id, build: enrolledRow });
}

function draw({ satellite: { enrolment, keeps_misses, misses, changes } }) {
  startForm.hidden = reviewing.hidden = Boolean(enrolment);
  enrolling.hidden = !enrolment;
  if (enrolment) drawEnrolment(enrolment, changes);
  else enrolledList.replaceChildren();
  if (!changes) keepBox.checked = keeps_misses;
  setText(
    missesHint,
    keeps_misses && !misses.length
      ? "No misses are held. The next command that gets no name will show here."
      : "While this is on, the last 10 commands that got no name stay in memory for an hour, to be added to a speaker.",
  );
  showList(missList, misses.toReversed(), { key: ({ id }) => id, build: missRow });
}

async function poll() {
  if (state.server.access === "open" && !document.hidden && !state.satellite.changes) await refresh();
  setTimeout(poll, POLL_MS);
}

update(CARD, { enrolment: null, keeps_misses: false, misses: [], changes: 0 });
byId("satellite-view").append(startForm, enrolling, reviewing);
watch([CARD], draw);
poll();
