import "./bench.js";
import "./live.js";
import "./noise.js";
import "./timeline.js";
import { request } from "./api.js";
import { refreshGallery } from "./gallery.js";
import { byId, tell } from "./dom.js";
import { refresh } from "./speakers.js";

async function start() {
  let locked = false;
  try {
    await refresh();
    await refreshGallery();
    if ((await request("GET", "server")).assistant) {
      await import("./satellite.js");
      byId("satellite").hidden = false;
    }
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
