// All that the page knows, in one place. Handlers `update` a part of it, and each card draws the parts it `watch`es.

export const state = {
  /** `access` is "unknown", "open", "locked" (the token is wanted) or "gone". The rest is from /v1/server. */
  server: { access: "unknown", assistant: false, formats: [] },
  /** `speakers` is null until the server has answered. */
  gallery: { engine: "", speakers: null },
  /** Each card's status line, as { text, kind }, where the kind is "busy", "done" or "error". */
  statuses: {},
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
