// The one way to call the server. Every failure becomes an Error whose message is meant for a person.

import { state, update } from "./state.js";

const GONE = "The server does not answer. Start hubbub serve again, or check the network, and then try once more.";
const LOCKED = "The server no longer accepts this page's token. Unlock the page, and then try once more.";

export const token = () => sessionStorage.getItem("token") ?? "";

export const keepToken = (text) => sessionStorage.setItem("token", text);

// A header cannot hold every character that may be pasted.
const authorization = () => `Bearer ${token().replace(/[^!-~]/g, "?")}`;

const given = (fields) => Object.entries(fields).filter(([, value]) => value !== undefined && value !== null);

export const address = (path, query = {}) => `/v1/${path}?${new URLSearchParams(given(query))}`;

/**
 * Resolves to the answer's JSON, to a Blob if it is anything else, or to null if it is empty.
 * `form` is an object of files and text, where a list gives its field several times. An Error has a `status`.
 */
export async function request(method, path, { query, form, json, signal, onUpload } = {}) {
  const call = new XMLHttpRequest(); // unlike fetch, it tells how an upload is getting on
  call.open(method, address(path, query));
  call.responseType = "blob";
  call.setRequestHeader("Authorization", authorization());
  if (json) call.setRequestHeader("Content-Type", "application/json");
  if (onUpload) call.upload.onprogress = ({ loaded, total }) => onUpload(loaded / total);
  const body = form ? await formData(form) : json && JSON.stringify(json);
  signal?.throwIfAborted();
  await send(call, body, signal);
  const isJson = call.response?.type === "application/json" && !call.getResponseHeader("Content-Disposition");
  const answer = isJson && call.response.size ? JSON.parse(await call.response.text()) : call.response;
  signal?.throwIfAborted();
  update("server", { access: { 0: "gone", 401: "locked" }[call.status] ?? "open" });
  if (call.status >= 200 && call.status < 300) return call.status === 204 ? null : answer;
  throw Object.assign(new Error(explain(call.status, answer?.detail)), { status: call.status });
}

const latestOf = new Map();

/** Gives a `request` for one topic. The next call for that topic aborts it, so that no late answer ever arrives. */
export function latest(topic) {
  latestOf.get(topic)?.abort();
  latestOf.set(topic, new AbortController());
  const { signal } = latestOf.get(topic);
  return (method, path, options) => request(method, path, { ...options, signal });
}

/** A call that outlives the page, and whose answer nobody needs. */
export function sendAndForget(method, path) {
  fetch(address(path), { method, headers: { Authorization: authorization() }, keepalive: true }).catch(() => {});
}

async function send(call, body, signal) {
  const abort = () => call.abort();
  signal?.addEventListener("abort", abort);
  await new Promise((resolve) => {
    call.onloadend = resolve;
    call.send(body);
  });
  signal?.removeEventListener("abort", abort);
}

async function formData(fields) {
  const form = new FormData();
  for (const [name, values] of given(fields)) {
    for (const value of [values].flat()) form.append(name, value instanceof Blob ? await checked(value) : value);
  }
  return form;
}

/** Sending a folder, a file that has moved, or one that is too large would look like a server that is gone. */
async function checked(file) {
  const most = state.server.most_upload_bytes;
  if (file.size > most) throw new Error(`${file.name} is over ${most / 2 ** 30} GB. Use hubbub's command line for it.`);
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error(
        `${file.name} cannot be read: it is a folder, or it has moved or changed. Choose the file again.`,
      );
    });
  return file;
}

function explain(status, detail) {
  const unexpected = `The server failed with error ${status}. Its terminal may say why.`;
  return { 0: GONE, 401: LOCKED }[status] ?? detail ?? unexpected;
}
