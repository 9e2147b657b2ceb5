// Showing who it is, or why there is no name.

import { make, setText } from "./dom.js";
import { duration, percent, sentence } from "./words.js";

const MOST_VOICES = 4;
const HEADLINES = { unknown: "Not recognised", no_speech: "No speech", too_short: "Too short" };

/** `element` has a headline and a detail. The tone is "named", "missed" or "idle". */
export function showAnswer(element, tone, headline, lines = []) {
  element.dataset.tone = tone;
  setText(element.querySelector(".headline"), headline);
  element.querySelector(".detail").replaceChildren(...lines.filter(Boolean).map((line) => make("p", {}, line)));
}

/** A miss shows no confidence: that is of the nearest speaker, and would read as confidence in the miss. */
export function showResult(element, result) {
  const { speaker, outcome, reason, advice } = result;
  const whyNot = [reason, advice].filter(Boolean).map(sentence);
  if (speaker) showAnswer(element, "named", speaker, [figures(result), voices(result)]);
  else showAnswer(element, "missed", HEADLINES[outcome], [...whyNot, voices(result)]);
}

function figures({ confidence, speech_seconds, snr_db }) {
  const speech = `${speech_seconds.toFixed(1)}\u00a0s of speech at ${Math.round(snr_db)}\u00a0dB SNR.`;
  if (confidence === null) return speech;
  return `Confidence ${confidence > 0.99 ? "over 99\u00a0%" : percent(confidence)}, on ${speech}`;
}

function voices({ voices }) {
  const each = voices
    .slice(0, MOST_VOICES)
    .map(({ speaker, seconds }) => `${speaker ?? "someone unknown"} (${duration(seconds)})`);
  return voices.length > 1 && `${voices.length} voices were heard. Those heard most: ${each.join(", ")}.`;
}
