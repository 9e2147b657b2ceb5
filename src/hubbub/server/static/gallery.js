// Who is enrolled: keeping `state.gallery` current, and enrolling.

import { latest } from "./api.js";
import { ask } from "./dialog.js";
import { state, update } from "./state.js";

/** It never fails: the banner tells of a server that is gone or locked, and `fault` of a gallery that is unreadable. */
export async function refreshGallery() {
  try {
    const { engine, speakers } = await latest("gallery")("GET", "speakers");
    const same = JSON.stringify(speakers) === JSON.stringify(state.gallery.speakers);
    update("gallery", { engine, speakers: same ? state.gallery.speakers : speakers, fault: null });
  } catch (error) {
    if (error.status > 401) update("gallery", { fault: error.message });
  }
}

export const isEnrolled = (name) => Boolean(state.gallery.speakers?.some(({ speaker }) => speaker === name));

/** Calls `send(force)`, and asks before forcing another voice on `name`. Resolves to false if the user declines. */
export function askIfAnotherVoice(name, send) {
  return send(false).catch(async (error) => {
    if (error.status !== 409) throw error;
    const question = `This sounds like someone other than ${name}. If you add it, both people will get that name.`;
    return (await ask(question, "Add it anyway")) ? send(true) : false;
  });
}

/** Enrols by `send(force)`, which resolves to the server's Enrolment. Resolves to what to tell the user. */
export async function enrolWith(name, send) {
  const enrolment = await askIfAnotherVoice(name, send);
  if (!enrolment) return `Nothing was added to ${name}.`;
  await refreshGallery();
  const { speaker, speech_seconds, clips, warnings } = enrolment;
  const repeats = clips.filter((clip) => !clip.added).map((clip) => `${clip.file} was enrolled already.`);
  const leftOut = clips.map((clip) => clip.left_out).filter(Boolean);
  return [
    `${speaker} has ${speech_seconds.toFixed(1)} s of speech.`,
    ...repeats,
    ...new Set([...leftOut, ...warnings]),
  ].join("\n");
}
