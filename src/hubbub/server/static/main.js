import "./bench.js";
import "./live.js";
import "./noise.js";
import "./timeline.js";
import { byId, tell } from "./dom.js";
import { refresh } from "./speakers.js";

async function start() {
  let locked = false;
  try {
    await refresh();
  } catch (error) {
    locked = error.status === 401;
    if (!locked) tell("speakers", error.message, true);
  }
  byId("unlock").hidden = !locked;
  document.querySelector("main").hidden = locked;
}

byId("unlock").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", new FormData(event.target).get("token").trim());
  start();
};
// A file dropped beside a card would otherwise replace the page.
document.ondragover = document.ondrop = (event) => event.preventDefault();
window.onfocus = start; // other programs enrol too
start();
