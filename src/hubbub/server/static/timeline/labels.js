// What each voice of the timeline is called, and its colour.

import { state } from "../state.js";

const COLOURS = 8;

/** Each name or label once, in the order in which the voices are first heard. */
export const speakersOf = (answer) =>
  [...new Set(answer?.voices)].filter((speaker) => Object.hasOwn(answer.talk_time, speaker));

/** A voice's place in the recording, which stays when its name changes. */
export const numberOf = (speaker) => state.timeline.answer.voices.indexOf(speaker);

/** A name that is still being saved is shown already. */
export const nameOf = (speaker) => state.timeline.naming.get(speaker) ?? speaker;

export function colour(element, speaker) {
  element.style.setProperty("--voice", speaker ? `var(--voice-${numberOf(speaker) % COLOURS})` : "var(--soft)");
  return element;
}
