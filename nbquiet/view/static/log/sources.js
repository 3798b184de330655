// Finds where a run's lines can be had: in the notebook, in the page, from a kernel, or nowhere.

import { Log } from "./log.js";
import { unpack } from "./packed_blocks.js";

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

/** A long answer comes in parts. @param {Channel} channel @param {object} request */
export async function answerTo(channel, request) {
  let json = "";
  for (let more = true; more; ) {
    const part = await channel.ask({ ...request, from: json.length });
    json += part.json;
    more = part.more;
  }
  return JSON.parse(json);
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
    const reply = await answerTo(channel, { ...request, run: state.run }).catch(() => Promise.reject(gone));
    if (reply.error) throw new Error(`The kernel cannot read this log: ${reply.error}.`);
    return reply;
  } finally {
    clearTimeout(timer);
  }
}

/** The scripts that carry a run's saved log, from the nearest cell that has any. @param {Element} near @param {string} [run] */
export function carriersNear(near, run) {
  for (let around = near.parentNode; around; around = around.parentNode) {
    const found = /** @type {any[]} */ ([...around.querySelectorAll(".nbq-carrier")]).filter((carrier) => carrier.run === run);
    if (found.length) return found;
  }
  return [];
}

/** @type {{carrier: unknown, state: State, blocks: Promise<import("./packed_blocks.js").Block[]>, log?: Log} | undefined} */
let latest; // Only one is held, since a log may be tens of megabytes.

/** @param {Element} near @param {State} state */
export async function savedBlocks(near, state) {
  const carriers = carriersNear(near, state.run);
  const parts = Array.from({ length: Number(state.parts) }, (_, part) => carriers.find(({ saved }) => saved.part === part)?.saved);
  if (parts.includes(undefined)) throw new Error("Part of what is saved is in outputs of this cell that the page has not drawn. Show all of its outputs, and try again.");
  if (latest?.carrier !== carriers[0] || latest?.state !== state) {
    const text = parts.map(({ log }) => String(log).slice(0, -1).replaceAll("\n//", "\n").replace(/^.*\n/, "")).join("");
    latest = { carrier: carriers[0], state, blocks: unpack(text).catch(() => Promise.reject(new Error("What this notebook has saved cannot be unpacked here."))) };
  }
  return latest.blocks;
}

/** @param {Element} near @param {State} state */
export async function savedLog(near, state) {
  const blocks = await savedBlocks(near, state);
  if (latest?.state === state && latest.log) return latest.log;
  const log = new Log();
  for (const block of blocks) if (block.kind === "index") log.describe(block.fields);
  for (const block of blocks) {
    if (block.kind !== "lines") continue;
    log.add(block);
    await pause(0);
  }
  if (latest?.state === state) latest.log = log;
  return log;
}

/** @param {Element} near @param {State} state @param {Log} pushed @param {(notice: string) => void} tell @returns {Promise<Source>} */
export async function sourceFor(near, state, pushed, tell) {
  if (state.saved && (state.saved === "whole" || !channelTo(state))) {
    return savedLog(near, state).catch((error) => (pushed.isWhole ? pushed : Promise.reject(error)));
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
