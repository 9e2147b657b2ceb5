// The list of turns, with the transcript's words if there is one. It follows the playhead, and can be searched.

import { byId, make, setText, showList, showOptions } from "../dom.js";
import { state, update, watch } from "../state.js";
import { clock, count, duration, folded, parseClock } from "../words.js";
import { colour, nameOf, numberOf, speakersOf } from "./labels.js";
import { ROUNDING, playFrom } from "./player.js";

const HANDS_OFF_MS = 4000;
const list = byId("turns"),
  findInput = byId("turn-find"),
  voiceChoice = byId("turn-voice");
let listed = [],
  followed = null,
  touchedAt = -Infinity;

/** A search is for words or a name, or for a time such as 41:20, from which the list then starts. */
function matcher({ text, voice }) {
  const from = parseClock(text.trim()),
    words = folded(text).split(/\s+/);
  const hasWords = (turn) => words.every((word) => folded(`${nameOf(turn.speaker)} ${turn.text ?? ""}`).includes(word));
  const isFound = (turn) => (from === null ? hasWords(turn) : turn.end > from);
  return (turn) => (!voice || numberOf(turn.speaker) === Number(voice)) && isFound(turn);
}

function row({ start, end, text }) {
  const words = text
    ? make("span", { className: "words", dir: "auto" }, text)
    : make("span", { className: "hint" }, duration(end - start));
  const button = make(
    "button",
    { onclick: () => playFrom(start), tabIndex: -1 },
    make("time", {}, clock(start)),
    make("b"),
    words,
  );
  return make("li", {}, button);
}

const fill = (element, { speaker }) => setText(colour(element, speaker).querySelector("b"), nameOf(speaker));

function drawList({ timeline: { answer }, search }) {
  const all = answer?.passages.length ? answer.passages : (answer?.turns ?? []);
  const numbered = all.map((turn, index) => ({ ...turn, key: `${index} ${turn.start} ${turn.end} ${turn.text}` }));
  listed = numbered.filter(matcher(search));
  showList(list, listed, { key: ({ key }) => key, build: row, fill });
  setText(byId("turn-count"), listed.length < all.length ? `${listed.length} of ${count(all.length, "turn")}` : "");
  drawCurrent(state);
}

function drawVoiceChoice({ timeline: { answer } }) {
  const choices = [["", "Everyone"], ...speakersOf(answer).map((speaker) => [numberOf(speaker), nameOf(speaker)])];
  showOptions(voiceChoice, choices);
  update("search", { voice: voiceChoice.value });
}

/** Marks every turn that is sounding, and keeps the last one begun in view. */
function drawCurrent({ player }) {
  const time = player.time + ROUNDING,
    rows = list.children;
  listed.forEach(({ start, end }, index) => {
    const current = start <= time && time < end ? "true" : null,
      button = rows[index].firstChild;
    if (button.ariaCurrent !== current) button.ariaCurrent = current;
  });
  const last =
    rows[
      Math.max(
        0,
        listed.findLastIndex(({ start }) => start <= time),
      )
    ];
  if (last && last !== followed) follow(last);
}

/** The list is one stop for the Tab key. It does not move under the hand of someone who is scrolling it. */
function follow(element) {
  if (followed) followed.firstChild.tabIndex = -1;
  followed = element;
  element.firstChild.tabIndex = 0;
  if (performance.now() - touchedAt > HANDS_OFF_MS) list.scrollTop = element.offsetTop - list.clientHeight / 3;
}

function onKey(event) {
  const item = event.target.closest("li");
  const targets = {
    ArrowDown: item?.nextSibling,
    ArrowUp: item?.previousSibling,
    Home: list.firstChild,
    End: list.lastChild,
  };
  if (!targets[event.key]) return;
  event.preventDefault();
  targets[event.key].firstChild.focus();
}

function search() {
  update("search", { text: findInput.value, voice: voiceChoice.value });
  if (findInput.value) list.scrollTop = 0;
}

function playFound({ key }) {
  if (key === "Enter" && listed.length) playFrom(parseClock(findInput.value.trim()) ?? listed[0].start);
}

function clearSearch() {
  findInput.value = voiceChoice.value = "";
  search();
}

for (const type of ["wheel", "touchmove", "pointerdown", "keydown"]) {
  list.addEventListener(
    type,
    () => {
      touchedAt = performance.now();
    },
    { passive: true },
  );
}
for (const id of ["overview", "chart", "timeline-controls"]) {
  byId(id).addEventListener("pointerdown", () => {
    touchedAt = -Infinity;
  });
}
list.onkeydown = onKey;
findInput.oninput = voiceChoice.onchange = search;
findInput.onkeydown = playFound;
watch(["timeline.answer", "timeline.naming", "search"], drawList);
watch(["timeline.answer", "timeline.naming"], drawVoiceChoice);
watch(["timeline.levels"], clearSearch);
watch(["player.time"], drawCurrent);
