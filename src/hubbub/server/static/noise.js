// The noise report.

import { inquire } from "./actions.js";
import { byId, make, makeSvg, setText } from "./dom.js";
import { onChosen, onFiles } from "./files.js";
import { state, update, watch } from "./state.js";
import { percent, sentence } from "./words.js";

function drawSpectrum({ hertz, db }) {
  const x = (frequency) => 10 + (375 * Math.log(frequency / hertz[0])) / Math.log(8000 / hertz[0]);
  const top = Math.max(...db),
    y = (level) => 8 + Math.min(top - level, 70) * 1.5;
  const ticks = [
    [30, "30 Hz"],
    [100, "100"],
    [300, "300"],
    [1000, "1k"],
    [3400, "3.4k"],
    [8000, "8k"],
  ];
  byId("spectrum").replaceChildren(
    makeSvg("rect", { x: x(300), width: x(3400) - x(300), height: 115 }),
    makeSvg("text", { x: x(1000), y: 110 }, "band of speech"),
    makeSvg("polyline", { points: hertz.map((frequency, index) => `${x(frequency)},${y(db[index])}`).join(" ") }),
    ...ticks.map(([frequency, label]) => makeSvg("text", { x: x(frequency), y: 127 }, label)),
  );
}

function drawErrors({ expected_error }) {
  const order = ([snr]) => (snr === "clean" ? Infinity : Number(snr));
  const errors = Object.entries(expected_error).sort((a, b) => order(b) - order(a));
  byId("noise-errors").replaceChildren(
    make("tr", {}, make("th", {}, "SNR, dB"), ...errors.map(([snr]) => make("th", {}, snr))),
    make("tr", {}, make("th", {}, "Missed, %"), ...errors.map(([, error]) => make("td", {}, Math.round(100 * error)))),
  );
}

function drawFacts(report) {
  const { wanted_error, snr_needed_db, snr_for_added_error_db } = report,
    needed = snr_needed_db ?? snr_for_added_error_db;
  const goal = `For ${percent(wanted_error)} ${snr_needed_db === null ? "more missed" : "missed"}`;
  const facts = [
    needed !== null && [goal, `${Math.round(needed)} dB SNR or more`],
    ["Covers", `${percent(report.masking)} of a voice at 0 dB SNR`],
    ["Kurtosis", `${report.kurtosis.toFixed(2)}, ${report.kurtosis_class}`],
    ["Level", `${Math.round(report.level_db)} dBFS, swinging by ${report.fluctuation_db.toFixed(1)} dB`],
    ["In speech band", percent(report.speech_band_share)],
    report.snr_db !== null && ["Speech in it", `${Math.round(report.snr_db)} dB SNR`],
  ].filter(Boolean);
  byId("noise-facts").replaceChildren(...facts.flatMap(([term, text]) => [make("dt", {}, term), make("dd", {}, text)]));
}

function draw({ noise: { room, report } }) {
  byId("noise-no-room").hidden = !room;
  setText(byId("noise-no-room"), `Leave out ${room?.name}`);
  byId("noise-view").hidden = !report;
  if (!report) return;
  const { verdict, reading, other_reading: other, clip_seconds, basis } = report;
  setText(byId("noise-verdict"), verdict);
  setText(byId("noise-readings"), [reading, other?.reading, other?.verdict].filter(Boolean).map(sentence).join(" "));
  setText(
    byId("noise-basis"),
    sentence(`SNR is how much louder the speech is than the noise. On ${clip_seconds} s clips; ${basis}`),
  );
  drawErrors(report);
  drawSpectrum(report.spectrum);
  drawFacts(report);
}

function options() {
  const voices = byId("noise-voices").value,
    seconds = byId("noise-seconds").value || null;
  return {
    whole: voices === "whole",
    signal: voices === "signal",
    telephone: byId("noise-telephone").checked,
    clip_seconds: seconds,
  };
}

/** Any change to the question takes the report away, and asks again. */
function measure(changes) {
  update("noise", { ...changes, report: null });
  const { file, room } = state.noise;
  if (!file) return;
  inquire("noise", `Measuring ${file.name}…`, async (request) => {
    update("noise", { report: await request("POST", "noise", { query: options(), form: { file, room } }) });
    return `The report is for ${file.name}.`;
  });
}

onFiles("noise-file", ([file]) => measure({ file }));
onChosen("noise-room", ([room]) => measure({ room }));
byId("noise-no-room").onclick = () => measure({ room: null });
for (const id of ["noise-voices", "noise-seconds", "noise-telephone"]) byId(id).onchange = () => measure({});
watch(["noise"], draw);
