// Keeping in touch with the server: the token, the banner, and the line that says who is enrolled.

import { tell } from "./actions.js";
import { keepToken, latest, token } from "./api.js";
import { byId, setText } from "./dom.js";
import { refreshGallery } from "./gallery.js";
import { state, update, watch } from "./state.js";

const POLL_MS = 5000; // other programs enrol too
const GONE = "The server does not answer. Start hubbub serve again, or check the network. This page keeps trying.";
const WRONG = "That is not this server's token. Copy it from the newest link that hubbub serve printed.";

/** Never fails, as `state.server.access` tells how it went. */
async function refresh() {
  const info = await latest("server")("GET", "server").catch(() => null);
  if (!info) return;
  update("server", info);
  await refreshGallery();
}

async function poll() {
  if (!document.hidden && state.server.access !== "locked") await refresh();
  setTimeout(poll, POLL_MS);
}

/** The whole link may be pasted. */
async function unlock(event) {
  event.preventDefault();
  const text = byId("unlock-token").value.trim();
  keepToken(new URLSearchParams(text.split("/?")[1]).get("token") ?? text);
  tell("unlock", "Checking…", "busy");
  await refresh();
  tell("unlock", state.server.access === "locked" ? WRONG : "", "error");
  if (state.server.access === "open") byId("unlock-token").value = "";
}

function lockedBecause(wasOpen) {
  if (wasOpen) return "The server has restarted, with a new token.";
  return token()
    ? "This page's token is wrong, or from an earlier start of the server."
    : "This server needs its token.";
}

function draw({ server: { access }, gallery: { engine, speakers, fault } }) {
  const banner = access === "gone" ? GONE : fault;
  byId("banner").hidden = !banner;
  setText(byId("banner"), banner ?? "");
  byId("unlock").hidden = access !== "locked";
  setText(byId("unlock-title"), lockedBecause(Boolean(speakers)));
  byId("cards").hidden = !speakers;
  byId("builtin").hidden = engine !== "builtin";
  if (speakers) setText(byId("engine"), `${speakers.length} enrolled · engine ${engine.split(/[\\/]/).at(-1)}`);
}

const fromLink = new URLSearchParams(location.search).get("token");
if (fromLink) {
  keepToken(fromLink);
  history.replaceState(null, "", location.pathname);
}
byId("unlock").onsubmit = unlock;
window.onfocus = () => state.server.access === "locked" || refresh();
watch(["server.access", "gallery"], draw);
watch(["server.access"], ({ server }) => server.access === "locked" && byId("unlock-token").focus());
refresh().then(() => setTimeout(poll, POLL_MS));
