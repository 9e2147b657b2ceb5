// The whole recording in one strip. Pressing or dragging in it moves the playhead, and the chart with it.

import { byId, makeSvg } from "../dom.js";
import { state, watch } from "../state.js";
import { centreOn } from "./chart.js";
import { colour, speakersOf } from "./labels.js";
import { seek } from "./player.js";

const overview = byId("overview");

function drawTurns({ timeline: { answer } }) {
  if (!answer) return;
  const speakers = speakersOf(answer),
    turns = Map.groupBy(answer.turns, ({ speaker }) => speaker);
  const row = (speaker, y) => {
    const d = turns
      .get(speaker)
      .map(({ start, end }) => `M${start} ${y}H${end}v1H${start}z`)
      .join("");
    return colour(makeSvg("path", { d }), speaker);
  };
  byId("overview-turns").setAttribute("viewBox", `0 0 ${answer.seconds} ${speakers.length}`);
  byId("overview-turns").replaceChildren(...speakers.map(row));
}

function drawPlayhead({ timeline: { answer }, player: { time } }) {
  if (answer) byId("overview-playhead").style.translate = `${(100 * time) / answer.seconds}cqw`;
}

function moveTo({ clientX }) {
  const { left, width } = overview.getBoundingClientRect();
  const time = Math.max(0, Math.min(1, (clientX - left) / width)) * state.timeline.answer.seconds;
  centreOn(time);
  seek(time);
}

overview.onpointerdown = (event) => overview.setPointerCapture(event.pointerId);
overview.onpointermove = (event) => overview.hasPointerCapture(event.pointerId) && moveTo(event);
overview.onclick = moveTo;
watch(["timeline.answer"], drawTurns);
watch(["player.time"], drawPlayhead);
