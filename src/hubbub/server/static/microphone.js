// The microphone, streamed to the server.

import { token } from "./api.js";

/** Resolves to { rate, stop }. `onEnd` is called once, with an Error if it did not end by `stop`. */
export async function openMicrophone({ onStatus, onEnd, onBlock }) {
  if (!navigator.mediaDevices) throw new Error("Browsers give the microphone to HTTPS pages only. Start hubbub serve with --cert.");
  // The browser's own cleaning changes a voice more than noise does.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const stream = await navigator.mediaDevices.getUserMedia({ audio }).catch((error) => {
    throw new Error(`The microphone cannot be opened (${error.message}). Plug one in, and allow this page to use it.`);
  });
  const context = new AudioContext();
  await context.audioWorklet.addModule("/static/capture.js");
  const query = new URLSearchParams({ rate: context.sampleRate, token: token() });
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/v1/listen?${query}`);
  const node = new AudioWorkletNode(context, "capture", { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" });
  let ended = false;

  function end(error) {
    if (ended) return;
    ended = true;
    for (const track of stream.getTracks()) track.stop();
    context.close();
    socket.close();
    onEnd(error);
  }

  node.port.onmessage = ({ data }) => {
    if (socket.readyState !== WebSocket.OPEN) return;
    socket.send(data);
    onBlock?.(data);
  };
  socket.onmessage = ({ data }) => {
    const status = JSON.parse(data);
    if (status.error) end(new Error(status.error));
    else if (!ended) onStatus(status);
  };
  socket.onclose = () => end(new Error("The connection to the server has closed."));
  stream.getTracks()[0].onended = () => end(new Error("The microphone has gone."));
  context.createMediaStreamSource(stream).connect(node);
  await context.resume();
  return { rate: context.sampleRate, stop: () => end() };
}

/** Makes a button start and stop the microphone; `start` opens it and resolves to what `openMicrophone` gave. */
export function toggleWith(button, busyLabel, start) {
  const idleLabel = button.textContent;
  let session = null;
  const reset = () => { session = null; button.textContent = idleLabel; };
  button.onclick = async () => {
    if (session) return (await session)?.stop();
    button.textContent = busyLabel;
    session = start(reset);
    if (!(await session)) reset();
  };
}

export function wavFile(blocks, rate, name) {
  const bytes = blocks.reduce((sum, block) => sum + block.byteLength, 0);
  const sizes = (...values) => Uint32Array.from(values), shorts = (...values) => Uint16Array.from(values);
  const header = ["RIFF", sizes(36 + bytes), "WAVEfmt ", sizes(16), shorts(1, 1), sizes(rate, 2 * rate), shorts(2, 16), "data", sizes(bytes)];
  return new File([...header, ...blocks], name, { type: "audio/wav" });
}
