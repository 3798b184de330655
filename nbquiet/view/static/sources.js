// Finds where a run's lines can be had: in the notebook, in the page, from a kernel, or nowhere.

import { Log } from "./log.js";

/** @typedef {import("./log.js").Source} Source */
/** @typedef {{ask: (request: object) => Promise<any>, status?: () => string, manager?: any}} Channel */
/** A snapshot's fields. @typedef {Record<string, string | undefined>} State */

const LARGEST_DOWNLOAD = 300e6;
const page = /** @type {any} */ (globalThis);

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** The way to the kernel that ran a cell, while there is one. @param {State} state @returns {Channel | undefined} */
export function channelTo({ pager }) {
  const colab = page.google?.colab?.kernel;
  if (pager && colab?.invokeFunction) {
    return { ask: async (request) => (await colab.invokeFunction("nbquiet.pager", [request], {})).data["application/json"] };
  }
  const channel = page.nbquietPagers?.get(pager);
  return channel?.status() === "gone" ? undefined : channel;
}

/** @param {State} state @param {object} request @param {(notice: string) => void} tell */
export async function ask(state, request, tell) {
  // A request beside a running cell would take over the output of that cell's threads.
  for (let tries = 0; channelTo(state)?.status?.() === "busy"; tries++) {
    if (tries === 3) tell("The kernel is busy. The lines will load when it is free.");
    await pause(150);
  }
  const channel = channelTo(state);
  const gone = new Error(`No kernel here can serve these lines. ${state.advice}`);
  if (!channel) throw gone;
  const timer = setTimeout(() => tell(`No answer yet: the kernel is busy or gone. ${state.advice}`), 4000);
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

/** @param {string} log */
async function savedSource(log) {
  const source = new Log();
  await source.add(log).catch(() => Promise.reject(new Error("The log saved in this notebook cannot be unpacked here.")));
  return source;
}

/** @param {State} state @param {Log} pushed @param {(notice: string) => void} tell @returns {Promise<Source>} */
export async function sourceFor(state, pushed, tell) {
  if (state.log) {
    if (unpacked?.log !== state.log) unpacked = { log: state.log, source: savedSource(state.log) };
    return unpacked.source;
  }
  if (state.withheld) throw new Error(`With embed_kb = 0 no lines are sent here, since an autosave could keep them. ${state.advice}`);
  if (pushed.parts.length && (pushed.isWhole || state.updated || !channelTo(state))) return pushed;
  if (state.updated) throw new Error("No lines have reached this page yet.");
  return {
    page: (query, offset, line) => ask(state, { want: "page", query, offset, line }, tell),
    async text() {
      const parts = [];
      for (let start = 0, size = 0; start !== null; ) {
        const reply = await ask(state, { want: "text", start }, tell);
        parts.push(new Blob([reply.text]));
        size += reply.text.length;
        if (size > LARGEST_DOWNLOAD) throw new Error(`This log is too large for a browser. ${state.advice}`);
        start = reply.next;
      }
      return new Blob(parts);
    },
  };
}
