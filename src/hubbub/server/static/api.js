// The one way to call the server. Every failure becomes an Error whose message is meant for a person.

import { update } from "./state.js";

const GONE = "The server does not answer. Start hubbub serve again, or check the network, and then try once more.";
const LOCKED = "The server no longer accepts this page's token. Unlock the page, and then try once more.";

export const token = () => sessionStorage.getItem("token") ?? "";

export const keepToken = (text) => sessionStorage.setItem("token", text);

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
  call.setRequestHeader("Authorization", `Bearer ${token().replace(/[^!-~]/g, "?")}`);
  if (json) call.setRequestHeader("Content-Type", "application/json");
  if (onUpload) call.upload.onprogress = ({ loaded, total }) => onUpload(loaded / total);
  signal?.throwIfAborted();
  signal?.addEventListener("abort", () => call.abort());
  await new Promise((resolve) => {
    call.onloadend = resolve;
    call.send(form ? formData(form) : json && JSON.stringify(json));
  });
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

function formData(fields) {
  const form = new FormData();
  for (const [name, values] of given(fields)) {
    for (const value of [values].flat()) form.append(name, value);
  }
  return form;
}

function explain(status, detail) {
  const unexpected = `The server failed with error ${status}. Its terminal may say why.`;
  return { 0: GONE, 401: LOCKED }[status] ?? detail ?? unexpected;
}
const fromLink = new URLSearchParams(location.search).get("token");
if (fromLink) {
  sessionStorage.setItem("token", fromLink);
  history.replaceState(null, "", location.pathname);
}

export async function call(method, path, body, headers = {}) {
  const response = await fetch(`/v1/${path}`, { method, body, headers: { Authorization: `Bearer ${token()}`, ...headers } })
    .catch(() => { throw new Error("The server does not answer. Is hubbub serve still running?"); });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  const text = Array.isArray(detail) ? detail.map((fault) => fault.msg).join("; ") : detail;
  throw Object.assign(new Error(text ?? `The server answered ${response.status}.`), { status: response.status });
}

/** Fields are [name, value] pairs, as a name may come more than once. */
export function upload(path, fields) {
  const form = new FormData();
  for (const [name, value] of fields) form.append(name, value);
  return call("POST", path, form);
}

export const analyse = async (path, file) => (await upload(path, [["file", file]])).json();

export const speakerPath = (name) => `speakers/${encodeURIComponent(name)}`;
