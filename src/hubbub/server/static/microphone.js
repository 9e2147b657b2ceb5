// The microphone, streamed to the server.

import { address, request, token } from "./api.js";

export const SILENT = "The microphone is silent. Check that it is not muted, and that the browser uses the right one.";
const NEEDS_HTTPS =
  "Browsers give the microphone only to pages on localhost or HTTPS. " +
  "On the server's own machine, open this page at 127.0.0.1. For other devices, start hubbub serve with --cert.";
const REFUSALS = {
  NotAllowedError:
    "The browser does not let this page use the microphone. Allow it beside the address bar, and try again.",
  NotFoundError: "No microphone was found. Plug one in, and try again.",
};
const UNUSABLE = "The microphone cannot be opened. Close other programs that use it, and try again.";
const UNPLUGGED = "The microphone has gone. Plug it in again, and start once more.";
const DROPPED = "The server ended the connection. Too many pages may be listening: close one, and try again.";
const STALLED = "Nothing is getting from the microphone to the server. Check both, and try again.";
const SILENT_DB = -80,
  SILENT_SECONDS = 4,
  STALL_MS = 20_000;
// The browser's own cleaning changes a voice more than noise does.
const RAW = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };

/**
 * Returns { stop } at once, so that it can be stopped while it is still opening. However it ends, all is released and
 * `onEnd` is called once: with an Error, unless it was stopped. A status is the server's, with `silent` added.
 */
export function openMicrophone({ onStatus, onEnd, onBlock }) {
  const ending = new AbortController(),
    { signal } = ending;

  function end(error) {
    if (signal.aborted) return;
    ending.abort();
    onEnd(error);
  }

  async function open() {
    await request("GET", "server", { signal }); // a server that is gone or locked says so before the microphone opens
    const { rate, node } = await capture(signal, end);
    const socket = connect(rate, signal, end, onStatus);
    node.port.onmessage = ({ data }) => {
      if (socket.readyState !== WebSocket.OPEN) return;
      socket.send(data);
      onBlock?.(data, rate);
    };
  }

  open().catch(end);
  return { stop: () => end() };
}

/** Something that arrives after the end is released at once. */
function releaseAtEnd(signal, release) {
  if (signal.aborted) release();
  signal.throwIfAborted();
  signal.addEventListener("abort", release);
}

/** The browser does not tell why a script or a socket failed, so the server is asked. */
const lostServer = () =>
  request("GET", "server").then(
    () => new Error(DROPPED),
    (error) => error,
  );

async function capture(signal, end) {
  if (!navigator.mediaDevices) throw new Error(NEEDS_HTTPS);
  const stream = await navigator.mediaDevices.getUserMedia({ audio: RAW }).catch((error) => {
    throw new Error(REFUSALS[error.name] ?? UNUSABLE);
  });
  const [track] = stream.getTracks();
  releaseAtEnd(signal, () => track.stop());
  track.onended = () => end(new Error(UNPLUGGED));
  const context = new AudioContext();
  releaseAtEnd(signal, () => context.close());
  await context.audioWorklet.addModule("/static/capture.js").catch(async () => {
    throw await lostServer();
  });
  signal.throwIfAborted();
  const node = new AudioWorkletNode(context, "capture", {
    numberOfOutputs: 0,
    channelCount: 1,
    channelCountMode: "explicit",
  });
  context.createMediaStreamSource(stream).connect(node);
  context.resume().catch(() => {}); // it fails only if the end comes first
  return { rate: context.sampleRate, node };
}

function connect(rate, signal, end, onStatus) {
  const socket = new WebSocket(location.origin.replace("http", "ws") + address("listen", { rate, token: token() }));
  let loudest = -Infinity,
    stall;

  function expectMore() {
    clearTimeout(stall);
    stall = setTimeout(() => end(new Error(STALLED)), STALL_MS);
  }

  function receive({ data }) {
    const status = JSON.parse(data);
    if (status.error) return end(new Error(status.error));
    expectMore();
    loudest = Math.max(loudest, status.level_db);
    onStatus({ ...status, silent: status.time >= SILENT_SECONDS && loudest < SILENT_DB });
  }

  releaseAtEnd(signal, () => socket.close());
  socket.addEventListener("message", receive, { signal });
  socket.addEventListener("close", async () => end(await lostServer()), { signal });
  expectMore();
  return socket;
}
