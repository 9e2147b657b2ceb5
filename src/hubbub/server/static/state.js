// All that the page knows, in one place. Handlers `update` a part of it, and each card draws the parts it `watch`es.

export const state = {
  /** `access` is "unknown", "open", "locked" (the token is wanted) or "gone". The rest is from /v1/server. */
  server: { access: "unknown", assistant: false, formats: [] },
  /** `speakers` is null until the server has answered. `fault` tells why the gallery cannot be read. */
  gallery: { engine: "", speakers: null, fault: null },
  /** Each card's status line, as { text, kind }, where the kind is "busy", "done" or "error". */
  statuses: {},
  /** The one short clip that is being played, by its button. */
  sound: { button: null },
  /** Either the `microphone` is open, with its last `status` and `turns`, or a `file` has a `result`. */
  live: { microphone: null, status: null, turns: [], file: null, result: null },
  /** `opened` is the speaker whose `recordings` are shown. */
  speakers: { filter: "", opened: null, recordings: [] },
  /** A recording for `name` that is being made with the `microphone`, or that waits to be saved as a `file`. */
  enrol: { name: null, microphone: null, speechSeconds: 0, file: null, saving: false },
  /** `step` is what the `file` waits for. `naming` maps labels to the names that are being saved for them. */
  timeline: {
    file: null,
    transcript: null,
    id: null,
    step: null,
    progress: null,
    answer: null,
    levels: [],
    naming: new Map(),
  },
  /** Where the timeline is playing, and how many seconds of it the chart shows. */
  player: { time: 0, span: 1 },
  /** Which of the timeline's turns are listed. */
  search: { text: "", voice: "" },
  /** `clip` and `noise` are the user's own files. */
  bench: { clip: null, noise: null, result: null, note: "" },
  /** `room` is a file of speech from the place, if one is given. */
  noise: { file: null, room: null, report: null },
};

const watchers = [];

/** Changes some fields of a part, or adds a part. Its watchers draw at once, unless every field is as it was. */
export function update(part, changes) {
  const before = state[part] ?? {};
  const changed = Object.keys(changes).filter((field) => changes[field] !== before[field]);
  state[part] = { ...before, ...changes };
  const touched = new Set(changed.flatMap((field) => [part, `${part}.${field}`]));
  for (const { paths, draw } of watchers) {
    if (paths.some((path) => touched.has(path))) draw(state);
  }
}

/** Calls `draw(state)` now, and whenever one of these changes. A path is "part" or "part.field". */
export function watch(paths, draw) {
  watchers.push({ paths, draw });
  draw(state);
}
