// Finds where a run's lines can be had: in the notebook, from a kernel, or nowhere.

import { packedSource } from "./packed.js";

/** @typedef {import("./packed.js").Source} Source */
/** @typedef {{ask: (request: object) => Promise<any>, status?: () => string}} Channel */
/** @typedef {{run: string, pager: string, updated: string, command: string, log: string}} State */

const LARGEST_DOWNLOAD = 300e6;
const page = /** @type {any} */ (globalThis);

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @param {string} name @returns {Channel | undefined} */
export function channelTo(name) {
  const colab = page.google?.colab?.kernel;
  if (!name || !colab?.invokeFunction) return page.nbquietPagers?.get(name);
  return {
    ask: async (request) => (await colab.invokeFunction("nbquiet.pager", [request], {})).data["application/json"],
  };
}

/** @param {State} state */
export function waysIn(state) {
  const magic = state.pager ? `%quiet show ${state.run} in a cell, or ` : "";
  return `To read them all, run ${magic}${state.command} in a terminal.`;
}

/** @param {State} state @param {object} request @param {(notice: string) => void} tell */
async function ask(state, request, tell) {
  // The pager's widget may still be loading.
  for (let tries = 0; state.pager && tries < 15 && !channelTo(state.pager); tries++) await pause(100);
  const channel = channelTo(state.pager);
  const why = state.pager ? "No kernel here can serve these lines." : "The other lines are not in this notebook.";
  const gone = new Error(`${why} ${waysIn(state)}`);
  if (!channel) throw gone;
  // A request beside a running cell would take over the output of that cell's threads.
  for (let tries = 0; channel.status?.() === "busy"; tries++) {
    if (tries === 3) tell("The kernel is busy. The lines will load when it is free.");
    await pause(150);
  }
  if (channel.status?.() === "gone" || !channelTo(state.pager)) throw gone;
  const timer = setTimeout(() => tell(`No answer yet: the kernel is busy or gone. ${waysIn(state)}`), 4000);
  try {
    const reply = await channel.ask({ ...request, run: state.run }).catch(() => Promise.reject(gone));
    if (reply.error) throw new Error(`The kernel cannot read this log: ${reply.error}.`);
    return reply;
  } finally {
    clearTimeout(timer);
  }
}

/** @type {{log: string, source: Promise<Source>} | undefined} */
let unpacked; // only the latest, since a log may be tens of megabytes

/** @param {State} state @param {(notice: string) => void} tell @returns {Promise<Source>} */
export async function sourceFor(state, tell) {
  if (state.updated) throw new Error("The cell is still running. All its lines can be paged here when it ends.");
  if (state.log) {
    if (unpacked?.log !== state.log) unpacked = { log: state.log, source: packedSource(state.log) };
    return unpacked.source;
  }
  return {
    page: (query, offset, line) => ask(state, { want: "page", query, offset, line }, tell),
    async text() {
      const parts = [];
      for (let start = 0, size = 0; start !== null; ) {
        const reply = await ask(state, { want: "text", start }, tell);
        parts.push(new Blob([reply.text]));
        size += reply.text.length;
        if (size > LARGEST_DOWNLOAD) throw new Error(`This log is too large for a browser. ${waysIn(state)}`);
        start = reply.next;
      }
      return new Blob(parts);
    },
  };
}
