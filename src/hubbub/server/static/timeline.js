// A recording's turns over its waveform.

import { analyse } from "./api.js";
import { ask, attempt, byId, clock, make, makeSvg, onFiles, setAudio, tell } from "./dom.js";
import { enrol } from "./speakers.js";

const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3c8d", "#8c564b"];
const audio = byId("timeline-audio");
let duration = 1, stopAt = Infinity, shown = null;

async function show(file) {
  shown = file;
  const { seconds, turns, levels } = await analyse("timeline", file);
  if (shown !== file) return;
  const voices = Map.groupBy(turns, (turn) => turn.speaker), names = [...voices.keys()];
  const coloured = (element, speaker) => {
    element.style.setProperty("--voice", COLOURS[names.indexOf(speaker) % COLOURS.length]);
    return element;
  };
  duration = seconds;
  setAudio(audio, file);
  drawWave(levels);
  byId("turns").replaceChildren(...turns.map((turn) => coloured(turnButton(turn), turn.speaker)));
  byId("voices").replaceChildren(...[...voices].map(([speaker, own]) => coloured(voiceRow(file, speaker, own), speaker)));
  byId("timeline-view").hidden = false;
  return turns.length ? `${file.name}, ${clock(seconds)}` : `No speech was found in ${file.name}.`;
}

function drawWave(levels) {
  const scale = 0.72 / Math.max(...levels, 1e-6);
  const side = (sign) => levels.map((level, index) => `${(index + 0.5) / levels.length},${0.2 + sign * level * scale}`);
  byId("wave").replaceChildren(makeSvg("polygon", { points: [...side(1), ...side(-1).reverse()].join(" ") }));
}

function turnButton({ start, end, speaker }) {
  const title = `${speaker}, ${clock(start)} to ${clock(end)}`;
  const onclick = () => {
    audio.currentTime = start;
    stopAt = end;
    audio.play().catch(({ name }) => name === "AbortError" || tell("timeline", "This browser cannot play the file's format.", true));
  };
  const button = make("button", { onclick, title, ariaLabel: `Hear ${title}` }, speaker);
  Object.assign(button.style, { left: `${100 * start / duration}%`, width: `${100 * (end - start) / duration}%` });
  return button;
}

function voiceRow(file, speaker, turns) {
  const onclick = async () => {
    const name = await ask(`Who is ${speaker}?`, "Enrol", "");
    if (name) attempt("timeline", `Enrolling ${name}…`, async () => {
      const { text } = await enrol(name, [["file", file], ["turns", JSON.stringify(turns.map(({ start, end }) => [start, end]))]]);
      await show(file);
      return text;
    });
  };
  const seconds = turns.reduce((sum, { start, end }) => sum + end - start, 0);
  const button = turns[0].enrolled ? [] : [make("button", { onclick, ariaLabel: `Name ${speaker}` }, "Name this voice")];
  return make("li", {}, make("span", { className: "swatch" }), make("b", {}, speaker), ...button, `${seconds.toFixed(1)} s`);
}

audio.ontimeupdate = () => {
  byId("playhead").style.left = `${100 * audio.currentTime / duration}%`;
  if (audio.currentTime >= stopAt) audio.pause();
};
audio.onpause = () => { stopAt = Infinity; };

onFiles("timeline-file", ([file]) => {
  audio.pause();
  byId("timeline-view").hidden = true;
  attempt("timeline", `Listening to ${file.name}…`, () => show(file));
});
