// The noise report.

import { inquire } from "./actions.js";
import { byId, make, makeSvg, setText } from "./dom.js";
import { onFiles } from "./files.js";
import { update, watch } from "./state.js";
import { percent } from "./words.js";

function drawSpectrum({ hertz, db }) {
  const x = (frequency) => 10 + 375 * Math.log(frequency / hertz[0]) / Math.log(8000 / hertz[0]);
  const top = Math.max(...db), y = (level) => 8 + Math.min(top - level, 70) * 1.5;
  const ticks = [[30, "30 Hz"], [100, "100"], [300, "300"], [1000, "1k"], [3400, "3.4k"], [8000, "8k"]];
  byId("spectrum").replaceChildren(
    makeSvg("rect", { x: x(300), width: x(3400) - x(300), height: 115 }),
    makeSvg("text", { x: x(1000), y: 110 }, "band of speech"),
    makeSvg("polyline", { points: hertz.map((frequency, index) => `${x(frequency)},${y(db[index])}`).join(" ") }),
    ...ticks.map(([frequency, label]) => makeSvg("text", { x: x(frequency), y: 127 }, label)),
  );
}

function draw({ noise: { report } }) {
  byId("noise-view").hidden = !report;
  if (!report) return;
  setText(byId("noise-verdict"), report.verdict ?? "");
  drawSpectrum(report.spectrum);
  const facts = [
    ["Covers", `${percent(report.masking)} of a voice at 0 dB SNR`],
    ["Kurtosis", `${report.kurtosis.toFixed(2)}, ${report.kurtosis_class}`],
    ["Level", `${Math.round(report.level_db)} dBFS, swinging by ${report.fluctuation_db.toFixed(1)} dB`],
    ["In speech band", percent(report.speech_band_share)],
    report.snr_db !== null && ["Speech in it", `${Math.round(report.snr_db)} dB SNR${report.between_words ? "; measured between the words" : ""}`],
    [`For ${percent(report.wanted_error)} missed`, report.snr_needed_db === null ? "no SNR is enough" : `${Math.round(report.snr_needed_db)} dB SNR or more`],
  ].filter(Boolean);
  byId("noise-facts").replaceChildren(...facts.flatMap(([term, text]) => [make("dt", {}, term), make("dd", {}, text)]));
  const order = ([snr]) => (snr === "clean" ? Infinity : Number(snr));
  const errors = Object.entries(report.expected_error).sort((a, b) => order(b) - order(a));
  byId("noise-errors").replaceChildren(
    make("tr", {}, make("th", {}, "SNR, dB"), ...errors.map(([snr]) => make("th", {}, snr))),
    make("tr", {}, make("th", {}, "Missed"), ...errors.map(([, error]) => make("td", {}, percent(error)))),
  );
  byId("noise-basis").textContent = `On 3 s clips; ${report.basis}.`;
}

function measure(file) {
  update("noise", { file, report: null });
  inquire("noise", `Measuring ${file.name}…`, async (request) => {
    update("noise", { report: await request("POST", "noise", { form: { file } }) });
    return `The report is for ${file.name}.`;
  });
}

onFiles("noise-file", ([file]) => measure(file));
watch(["noise.report"], draw);
