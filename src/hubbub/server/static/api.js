// Calls to the server, with the token that the link carried.

const fromLink = new URLSearchParams(location.search).get("token");
if (fromLink) {
  sessionStorage.setItem("token", fromLink);
  history.replaceState(null, "", location.pathname);
}

export const token = () => sessionStorage.getItem("token") ?? "";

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
