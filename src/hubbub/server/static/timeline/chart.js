// The chart: a time axis, the waveform and a row for each voice. It zooms, and the browser scrolls it.

import { byId, make, setText, showList } from "../dom.js";
import { state, update, watch } from "../state.js";
import { clock } from "../words.js";
import { colour, nameOf, numberOf, speakersOf } from "./labels.js";
import { playFrom, seek } from "./player.js";

const LEAST_SPAN = 5,
  TICK_PIXELS = 70,
  BAR_PIXELS = 2,
  LEVEL_RATE = 10,
  REACH_PIXELS = 12;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400];
const chart = byId("chart"),
  track = byId("chart-track");
let loudest = 1,
  wasInView = true,
  lastTime = 0;

const length = () => state.timeline.answer.seconds;

/** The share of the recording that a time is, for CSS. */
const share = (seconds) => `${(100 * seconds) / length()}%`;

const secondsPerPixel = () => state.player.span / chart.clientWidth;

/** The time at the left edge. */
const viewStart = () => chart.scrollLeft * secondsPerPixel();

function scrollTo(start) {
  chart.scrollLeft = start / secondsPerPixel();
}

export const centreOn = (time) => scrollTo(time - state.player.span / 2);

/** The playhead keeps its place if it is in view; otherwise the middle does. */
function zoom(factor) {
  const { time, span } = state.player;
  const place = isInView(time) ? (time - viewStart()) / span : 0.5,
    pivot = viewStart() + place * span;
  update("player", { span: Math.min(length(), Math.max(LEAST_SPAN, span * factor)) });
  scrollTo(pivot - place * state.player.span);
}

const isInView = (time) => viewStart() <= time && time <= viewStart() + state.player.span;

/** A click on a turn, or near one, plays it. Any other moves the playhead. */
function onClick({ target, clientX }) {
  const time = (clientX - track.getBoundingClientRect().left) * secondsPerPixel();
  const distance = ({ start, end }) => Math.max(start - time, time - end, 0) / secondsPerPixel();
  const number = target.closest(".lane")?.itemKey;
  const near = state.timeline.answer.turns.filter(
    (turn) => numberOf(turn.speaker) === number && distance(turn) < REACH_PIXELS,
  );
  if (near.length) playFrom(near.reduce((a, b) => (distance(b) < distance(a) ? b : a)).start);
  else seek(time);
}

function block({ start, end }) {
  const element = make("i", { title: `${clock(start)} to ${clock(end)}` });
  Object.assign(element.style, { left: share(start), width: share(end - start) });
  return element;
}

function drawLanes({ timeline: { answer } }) {
  const turns = Map.groupBy(answer?.turns ?? [], ({ speaker }) => speaker);
  const build = () => make("div", { className: "lane" }, make("span"), make("div"));
  const fill = (lane, speaker) => {
    setText(colour(lane, speaker).firstChild, nameOf(speaker));
    showList(lane.lastChild, turns.get(speaker), { key: ({ start, end }) => `${start} ${end}`, build: block });
  };
  showList(byId("chart-lanes"), speakersOf(answer), { key: numberOf, build, fill });
}

function drawAxis(start, span) {
  const step = TICK_SECONDS.find((seconds) => seconds >= TICK_PIXELS * secondsPerPixel()) ?? span;
  const end = Math.min(start + span, length() - (secondsPerPixel() * TICK_PIXELS) / 2),
    times = [];
  for (let time = Math.floor(start / step) * step; time < end; time += step) times.push(time);
  const fill = (tick, time) => {
    tick.style.left = share(time);
  };
  showList(byId("chart-axis"), times, { key: (time) => time, build: (time) => make("time", {}, clock(time)), fill });
}

/** One bar for each few levels. Bars lie on a grid of the whole recording, so that they hold still as it scrolls. */
function drawWave(start, span) {
  const { levels } = state.timeline,
    step = Math.max(1, Math.round(BAR_PIXELS * secondsPerPixel() * LEVEL_RATE));
  const last = Math.min(levels.length, (start + span) * LEVEL_RATE),
    bars = [];
  for (let first = Math.floor((start * LEVEL_RATE) / step) * step; first < last; first += step) {
    const height = Math.max(0.01, Math.min(1, Math.max(...levels.slice(first, first + step)) / loudest));
    bars.push(`M${first - start * LEVEL_RATE} ${-height}h${0.8 * step}V${height}h${-0.8 * step}z`);
  }
  byId("chart-wave").setAttribute("viewBox", `0 -1 ${span * LEVEL_RATE} 2`);
  byId("chart-wave").firstElementChild.setAttribute("d", bars.join(""));
}

/** Only what is in view is drawn. */
function drawView() {
  const { span } = state.player;
  if (!state.timeline.answer || !chart.clientWidth) return;
  track.style.width = `${(100 * length()) / span}%`;
  drawAxis(viewStart(), span);
  drawWave(viewStart(), span);
  placePlayhead();
  Object.assign(byId("overview-window").style, { left: share(viewStart()), width: share(span) });
}

/** The chart follows the playhead, unless the user has scrolled away from it and it has only played on. */
function follow(time, hasJumped) {
  if (!isInView(time) && (wasInView || hasJumped)) scrollTo(time - state.player.span / 10);
  wasInView = isInView(time);
}

/** It is translated, since the browser would paint the whole chart again for each change of `left`. */
function placePlayhead() {
  byId("chart-playhead").style.translate = `${(100 * state.player.time) / state.player.span}cqw`;
}

function drawPlayhead({ timeline: { answer }, player: { time } }) {
  if (!answer) return;
  follow(time, Math.abs(time - lastTime) > 1);
  lastTime = time;
  placePlayhead();
}

function onScroll() {
  wasInView = isInView(state.player.time);
  drawView();
}

/** A few bangs must not flatten the speech. */
function reset({ timeline: { levels } }) {
  loudest =
    Float32Array.from(levels)
      .sort()
      .at(Math.floor(levels.length * 0.995)) || 1;
  chart.scrollLeft = 0;
  drawView();
}

function onWheel(event) {
  if (!event.ctrlKey) return; // with Ctrl, it is also a pinch on a touchpad
  event.preventDefault();
  zoom(2 ** Math.max(-0.5, Math.min(0.5, event.deltaY / 100)));
}

track.onclick = onClick;
chart.onscroll = onScroll;
chart.onwheel = onWheel;
new ResizeObserver(drawView).observe(chart);
byId("zoom-in").onclick = () => zoom(1 / 2);
byId("zoom-out").onclick = () => zoom(2);
byId("zoom-all").onclick = () => zoom(Infinity);
watch(["timeline.answer", "timeline.naming"], drawLanes);
watch(["timeline.levels"], reset);
watch(["player.span"], drawView);
watch(["player.time"], drawPlayhead);
