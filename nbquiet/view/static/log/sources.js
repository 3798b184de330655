// Finds where a run's lines can be had: in the notebook, from a kernel, or nowhere.

/** @typedef {import("./log.js").Source} Source */
/** @typedef {{ask: (request: object) => Promise<any>, status?: () => string, manager?: any, runs?: () => string[]}} Channel */
/** A summary's fields. @typedef {Record<string, string | undefined>} State */

const LARGEST_DOWNLOAD = 300e6;
const page = /** @type {any} */ (globalThis);

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** The way to the kernel that ran a cell, while there is one. @param {State} state @returns {Channel | undefined} */
export function channelTo({ run }) {
  const colab = page.google?.colab?.kernel;
  // Only the outputs of the current tab may call Colab's kernel.
  if (colab?.accessAllowed && colab.invokeFunction) {
    return { ask: async (request) => (await colab.invokeFunction("nbquiet.pager", [request], {})).data["application/json"] };
  }
  return [...(page.nbquietPagers?.values() ?? [])].find((each) => each.runs?.().includes(run) && each.status() !== "gone");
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

/** Each page has the headers of its tables. @param {State} state @param {import("./saved.js").Saved} saved @param {(notice: string) => void} tell @returns {Promise<Source>} */
export async function sourceFor(state, saved, tell) {
  const source = await linesFor(state, saved, tell);
  return {
    lacks: () => source.lacks?.() ?? "",
    text: () => source.text(),
    async page(...request) {
      const page = await source.page(...request);
      page.tables = [];
      for (const [start, stop, size] of (await saved.lines().catch(() => saved.log)).tables) {
        if (!page.lines.some(([number]) => start <= number && number < stop)) continue;
        const { lines } = await source.page({ row: null, level: 0, text: "", start, stop: start + size }, 0);
        page.tables.push({ start, stop, header: lines.map((line) => line[1]) });
      }
      return page;
    },
  };
}

/** @param {State} state @param {import("./saved.js").Saved} saved @param {(notice: string) => void} tell @returns {Promise<Source>} */
async function linesFor(state, saved, tell) {
  if (state.private && state.updated) throw new Error(`With embed_kb = 0 no lines are sent while the cell runs, since an autosave could keep them. ${state.advice}`);
  if (!state.private && (state.lines || state.updated || !channelTo(state))) return saved.lines();
  /** @param {Error} error */
  const instead = (error) => (state.private ? Promise.reject(error) : saved.lines());
  return {
    page: (query, offset, line) => ask(state, { want: "page", query, offset, line }, tell).catch(async (error) => (await instead(error)).page(query, offset, line)),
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
