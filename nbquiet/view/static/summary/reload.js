// Takes up a cell's output in a JupyterLab page that was loaded after the cell began.
// kernel/worker/summary/reload_widget.py says how the page gets here.

import { answerTo, channelTo, pause } from "../log/sources.js";

/** @typedef {import("./view.js").View} View */
/** @typedef {{run: string, request: string, session: string, cell: string, count: number, outputs: any[], whole: boolean, sent: number}} CellState */

/** The views of running cells, by run. @type {Map<string, View>} */
export const running = new Map();
/** The runs whose cells may lack some output. @type {Set<string>} */
export const incomplete = new Set();
/** By connection, then by request. @type {WeakMap<object, Map<string, Follower | undefined>>} */
const connections = new WeakMap();
/** The runs that this page has heard of, by request. @type {Map<string, string>} */
const requests = new Map();
const ENDING_MS = 4000; // An ending is drawn sooner than this, and a server has forgotten a burst.
const OUTPUTS = ["stream", "display_data", "execute_result", "error"];
const AWAITED = "nbquiet-awaited";
const ANCHOR = { "text/html": '<div class="nbq-anchor"></div>', "text/plain": "" };
/** Kept from when this script started. @type {{text: string}} */
export const ownSource = { text: "" };

/** @param {any} output */
const roleOf = (output) => /^(anchor|snapshot|log|mark)$/.exec(output.metadata?.nbquiet?.role)?.[0];
/** @param {any} output */
const said = (output) => [output.text ?? output.traceback ?? output.data?.["text/plain"] ?? ""].flat().join("");

class Follower {
  /** The places of updatable displays. @type {Map<string, number[]>} */
  displays = new Map();
  seen = 0;

  /** @param {any} cell its model @param {CellState} state */
  constructor(cell, state) {
    this.cell = cell;
    this.state = state;
  }

  /** Bring the cell up to what the kernel says that it has sent. @param {CellState} state */
  adopt(state) {
    const { cell } = this;
    const saved = cell.outputs.toJSON();
    const isThisRuns = saved.some((/** @type {any} */ output) => [output.data?.["text/html"]].flat().join("").includes(`data-run="${state.run}"`));
    const taken = new Set();
    /** The next of the saved outputs that has this role. @param {string} role */
    const placeOf = (role) => (isThisRuns ? saved.findIndex((/** @type {any} */ output, /** @type {number} */ place) => roleOf(output) === role && !taken.has(place)) : -1);
    // Running the cell cleared an earlier run's outputs. No untrusted output may become trusted.
    const keeps = !state.whole && cell.trusted && (isThisRuns || cell.executionCount === null);
    const had = keeps ? saved.map(said).join("\n") : "";
    if (!state.whole) incomplete.add(state.run);
    if (!keeps) this.receive("clear_output", {});
    cell.trusted = true;
    for (const output of state.outputs) {
      const role = roleOf(output);
      const place = role ? placeOf(role) : -1;
      taken.add(place);
      const data = role && !output.data ? (saved[place]?.data ?? (role === "anchor" ? ANCHOR : { "text/plain": "" })) : output.data;
      if (keeps && place >= 0) {
        this.displays.set(output.transient.display_id, [place]);
        if (data === output.data) this.receive("update_display_data", output);
      } else if (output.output_type === "stream") {
        const lines = output.text.split(/(?<=\n)/);
        const text = keeps ? lines.filter((/** @type {string} */ line) => !had.includes(line)).join("") : output.text;
        if (text) this.receive("stream", { ...output, text });
      } else if (role || !keeps || !had.includes(said(output))) this.receive(output.output_type, data ? { ...output, data } : output);
    }
    this.seen = state.sent;
  }

  /** @param {string} kind @param {any} content */
  receive(kind, { transient, ...content }) {
    const { outputs } = this.cell;
    const id = transient?.display_id;
    if (kind === "update_display_data") {
      for (const place of this.displays.get(id) ?? []) outputs.set(place, { ...content, output_type: "display_data" });
    } else if (kind === "clear_output") {
      this.displays.clear();
      outputs.clear(content.wait);
      this.seen++;
    } else if (OUTPUTS.includes(kind)) {
      outputs.add({ ...content, output_type: kind });
      if (id) this.displays.set(id, [...(this.displays.get(id) ?? []), outputs.length - 1]);
      this.seen++;
    } else if (content.execution_state === "idle") this.cell.executionCount = this.state.count;
  }
}

/** @param {any} manager of the notebook's widgets @param {CellState} state */
const cellOf = (manager, state) => [...(manager.context?.model?.cells ?? [])].find((each) => each.id === state.cell);

/** @param {any} manager @param {CellState} state */
function follow(manager, state) {
  const cell = cellOf(manager, state);
  // In a shared document every page would add each output once more.
  if (!cell?.outputs || manager.context.model.collaborative) return;
  const follower = new Follower(cell, state);
  follower.adopt(state);
  return follower;
}

/** A reload widget has reached this page. @param {any} manager @param {CellState} state */
export function hear(manager, state) {
  const { kernel } = manager;
  if (!kernel) return;
  const followers = connections.get(kernel) ?? listenTo(kernel);
  if (followers.has(state.request)) return;
  requests.set(state.request, state.run);
  noteAwaited((runs) => [...runs, state.run]);
  followers.set(state.request, state.session === kernel.clientId ? undefined : follow(manager, state));
  if (followers.get(state.request)) tell(kernel, state, "missed");
  else watchForClears(kernel, cellOf(manager, state), state);
  const die = () => running.get(state.run)?.later(() => running.get(state.run)?.lose(true));
  kernel.statusChanged.connect(() => /restarting|terminating|dead/.test(kernel.status) && die());
}

/** Only the control channel reaches a kernel that is busy. @param {any} kernel @param {CellState} state @param {string} news */
function tell(kernel, { request }, news) {
  const header = { date: new Date().toISOString(), msg_id: Math.random().toString(36), msg_type: "nbquiet_request", session: kernel.clientId, username: kernel.username, version: "5.3" };
  kernel.sendControlMessage({ channel: "control", header, parent_header: {}, metadata: {}, content: { request, news }, buffers: [] }, false);
}

/** What the user clears must not come back with the next update. @param {any} kernel @param {any} cell @param {CellState} state */
function watchForClears(kernel, cell, state) {
  /** The kernel's latest clear, until an output has followed it. @type {{id: string, isHandled: boolean} | undefined} */
  let clear;
  /** @param {unknown} _ @param {any} sent */
  const onArrival = (_, { msg }) => {
    if (msg.parent_header?.msg_id === state.request && msg.header.msg_type === "clear_output") clear = { id: msg.header.msg_id, isHandled: false };
  };
  /** @param {unknown} _ @param {any} message */
  const onHandled = (_, { header, parent_header, content }) => {
    if (parent_header.msg_id !== state.request) return;
    if (clear && header.msg_id === clear.id) clear.isHandled = true;
    else if (clear?.isHandled && OUTPUTS.includes(header.msg_type)) clear = undefined;
    if (content.execution_state === "idle") for (const [signal, slot] of slots) signal.disconnect(slot);
  };
  const onChange = () => {
    if (cell.outputs.length || clear) return;
    running.delete(state.run);
    tell(kernel, state, "cleared");
  };
  const slots = cell?.outputs ? [[kernel.anyMessage, onArrival], [kernel.iopubMessage, onHandled], [cell.outputs.changed, onChange]] : [];
  for (const [signal, slot] of slots) signal.connect(slot);
}

/** @param {any} kernel */
function listenTo(kernel) {
  /** @type {Map<string, Follower | undefined>} */
  const followers = new Map();
  connections.set(kernel, followers);
  kernel.iopubMessage.connect((/** @type {unknown} */ _, /** @type {any} */ { header, parent_header, content, metadata }) => {
    const run = requests.get(parent_header.msg_id) ?? "";
    if (metadata?.nbquiet === "redraw") running.get(run)?.holdStill();
    if (run && content.execution_state === "idle") awaitEnding(run);
    const follower = followers.get(parent_header.msg_id);
    const state = content.data?.state?.nbquiet;
    if (follower && state?.sent > follower.seen) {
      follower.adopt(state);
      tell(kernel, state, "missed");
    } else follower?.receive(header.msg_type, content);
  });
  // Once this page runs the cell again, the cell is that run's.
  kernel.anyMessage.connect((/** @type {unknown} */ _, /** @type {any} */ { msg, direction }) => {
    for (const [request, follower] of followers) {
      if (direction === "send" && msg.metadata?.cellId === follower?.state.cell) followers.set(request, undefined);
    }
  });
  return followers;
}

/**
 * A server drops part of what it has stored for a tab that was away long, and a cell that was
 * moved takes no more updates.
 * @param {string} run
 */
async function awaitEnding(run) {
  noteAwaited((runs) => runs.filter((each) => each !== run));
  await pause(ENDING_MS);
  const view = running.get(run);
  if (view?.state.updated) catchUp(view, true);
}

/** Ask for the cell's ending once its kernel is idle. @param {View} view @param {boolean} [hasEnded] as this page has seen */
export async function catchUp(view, hasEnded) {
  for (const { received } = view; received === view.received && (hasEnded || view.anchor.isConnected); await pause(1000)) {
    const channel = channelTo(view.state);
    if (hasEnded && !channel) return;
    if (channel?.manager && channel.status?.() === "idle") {
      const state = await answerTo(channel, { want: "ending", run: view.state.run });
      const isRerun = hasEnded && cellOf(channel.manager, state)?.executionCount !== state.count;
      if (!state.error && !isRerun && received === view.received) follow(channel.manager, state)?.receive("status", { execution_state: "idle" });
      return;
    }
  }
}

/** The runs whose end this tab has not seen. They are stored, to outlast a reload. @param {(runs: string[]) => string[]} change */
function noteAwaited(change) {
  try {
    const runs = change(JSON.parse(sessionStorage.getItem(AWAITED) ?? "[]")).slice(-20);
    sessionStorage.setItem(AWAITED, JSON.stringify(runs));
    return runs;
  } catch {
    return []; // A sandboxed frame has no storage.
  }
}

/** Fetch the endings that came while this tab was being reloaded. */
export async function findMissed() {
  for (const channel of /** @type {any} */ (globalThis).nbquietPagers?.values() ?? []) {
    for (const run of noteAwaited((runs) => runs).filter((each) => ![...requests.values()].includes(each))) {
      while (channel.status() === "busy") await pause(500);
      const state = channel.manager && channel.status() !== "gone" ? await answerTo(channel, { want: "ending", run }) : {};
      if (!state.run || !noteAwaited((runs) => runs).includes(run)) continue;
      noteAwaited((runs) => runs.filter((each) => each !== run));
      follow(channel.manager, state)?.receive("status", { execution_state: "idle" });
    }
  }
}
