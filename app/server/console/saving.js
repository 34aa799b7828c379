// What a rep types goes to the server moments later, where erasure reaches it.

import { call } from "./api.js";
import { state, update } from "./state.js";

const PAUSE = 400;
const RETRY = 5000;

const waiting = new Map(); // the newest request for each thing that has changed
let timer;
let sending = Promise.resolve();

export const hasUnsaved = () => waiting.size > 0;

/** `settled(error, result)` hears how it went. */
export function saveSoon(name, path, body, settled) {
  waiting.set(name, { path, body, settled });
  clearTimeout(timer);
  timer = setTimeout(saveNow, PAUSE);
}

/** Resolves when all is saved or has failed. Requests go in turn, so an old one never wins. */
export function saveNow({ leaving = false } = {}) {
  clearTimeout(timer);
  if (!leaving) return (sending = sending.then(() => Promise.all([...waiting].map(save))));
  [...waiting].forEach(save);
}

async function save([name, request]) {
  const [error, result] = await call(request.path, { body: request.body, lasting: true }).then(
    (saved) => [null, saved],
    (failure) => [failure],
  );
  // Nothing will come of sending again what was erased meanwhile, or is too long.
  if (error && !["not_found", "invalid_request"].includes(error.code)) {
    clearTimeout(timer);
    timer = setTimeout(() => state.gate || saveNow(), RETRY);
  } else if (waiting.get(name) === request) waiting.delete(name);
  request.settled(error, result);
  if (error || (state.unsaved && !waiting.size)) update(state, { unsaved: error?.message ?? "" });
}
