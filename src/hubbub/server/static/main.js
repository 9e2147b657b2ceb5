// Each module below wires up its own part of the page. They meet only in state.js.

import "./bench.js";
import "./connection.js";
import "./enrol.js";
import "./live.js";
import "./noise.js";
import "./speakers.js";
import "./timeline/card.js";
import { byId } from "./dom.js";
import { watch } from "./state.js";

watch(["server.assistant"], async ({ server: { assistant } }) => {
  if (assistant) await import("./satellite.js");
  byId("satellite").hidden = !assistant;
});
