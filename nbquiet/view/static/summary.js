// The live summary. Each snapshot ends in a custom element, which hands it to the nearest anchor.

import { PagedLines, WholeLog, copy } from "./pages.js";
import { holdsSelection, patch } from "./patch.js";
import { channelTo, pause, sourceFor } from "./sources.js";
import { button, make } from "./text.js";

const SILENT_MS = 75000; // a running cell sends something more often than this

class View {
  /** @param {HTMLElement} anchor */
  constructor(anchor) {
    this.anchor = anchor;
    /** @type {import("./sources.js").State} */
    this.state = { run: anchor.dataset.run ?? "", pager: "", updated: "", command: "", log: "" };
    /** @type {(() => void) | undefined} */
    this.postponed = undefined;
    this.held = false;
    this.received = this.timer = 0;
    /** @type {WeakMap<Element, PagedLines>} */
    this.rows = new WeakMap();
    /** @type {import("./pages.js").Opener} */
    this.open = (tell) => sourceFor(this.state, tell);
    this.log = new WholeLog(this.open, this.state.run);
    this.log.element.hidden = true;
    this.toggler = button("Whole log", () => this.showLog(!!this.log.element.hidden));
    this.toggler.ariaExpanded = "false";
    const search = button("Search", () => this.showLog(true).then(() => this.log.search.focus()));
    const download = button("Download", () => this.showLog(true).then(() => this.log.download()));
    this.tools = make("div", { className: "nbq-tools nbq-own" }, search, this.toggler, download);
    this.stale = make("div", { className: "nbq-stale nbq-own", role: "status" });
    // The notebook's own shortcuts would take Enter, Space and the letters.
    anchor.dataset.lmSuppressShortcuts = "true";
    anchor.addEventListener("keydown", (event) => event.stopPropagation());
    anchor.addEventListener("toggle", (event) => this.fillRow(/** @type {Element} */ (event.target)), true);
    anchor.addEventListener("pointerdown", () => this.hold());
  }

  // A click is lost if what it began on is replaced or moved before it ends.
  hold() {
    this.held = true;
    const ended = new AbortController();
    const release = async () => {
      ended.abort();
      await pause(0);
      this.held = false;
      this.postponed?.();
    };
    for (const type of ["pointerup", "pointercancel"]) {
      addEventListener(type, release, { capture: true, signal: ended.signal });
    }
    const timer = setTimeout(release, 5000);
    ended.signal.onabort = () => clearTimeout(timer);
  }

  /** @param {HTMLElement} marker the element at the end of a snapshot */
  update(marker) {
    this.postponed = this.held ? () => this.update(marker) : undefined;
    if (this.held || !marker.previousElementSibling) return;
    const fresh = /** @type {Element} */ (marker.previousElementSibling.cloneNode(true));
    for (const note of fresh.querySelectorAll(".nbq-static")) note.remove();
    Object.assign(this.state, marker.dataset);
    const live = this.anchor.firstElementChild;
    if (live) patch(live, fresh);
    else this.anchor.append(fresh);
    const all = this.anchor.querySelector(".nbq-all");
    if (all && !this.tools.isConnected) {
      all.querySelector(".nbq-heading")?.after(this.tools, this.stale);
      all.append(this.log.element);
    }
    this.tools.hidden = !!this.state.updated;
    for (const row of this.anchor.querySelectorAll(".nbq-row[open]")) this.fillRow(row);
    // A page that joins a run midway gets none of its later updates.
    const joinedLate = !this.received++ && marker.dataset.sequence !== "0";
    this.stale.textContent = "";
    clearTimeout(this.timer);
    if (this.state.updated) this.timer = setTimeout(() => this.catchUp(), joinedLate ? 1000 : SILENT_MS);
  }

  async catchUp() {
    const { received, state } = this;
    this.stale.textContent = `Stale: last updated at ${state.updated}. If the cell still runs, this catches up when it ends.`;
    while (received === this.received) {
      const channel = this.anchor.isConnected && channelTo(state.pager);
      if (channel && !["busy", "gone"].includes(channel.status?.() ?? "")) {
        const reply = await channel.ask({ want: "summary", run: state.run }).catch(() => ({ error: true }));
        if (reply.error) return;
        const snapshot = new DOMParser().parseFromString(reply.html ?? "", "text/html");
        const marker = snapshot.querySelector("[data-sequence]");
        if (marker && received === this.received) this.update(/** @type {HTMLElement} */ (marker));
      }
      await pause(1000);
    }
  }

  /** @param {Element} row */
  async fillRow(row) {
    if (!row.matches(".nbq-row[open]")) return;
    const excerpt = /** @type {HTMLElement} */ (row.querySelector(".nbq-excerpt"));
    let pages = this.rows.get(row);
    if (!pages) {
      pages = new PagedLines(this.open, row.getAttribute("data-key"));
      this.rows.set(row, pages);
      excerpt.parentElement?.append(make("div", { className: "nbq-own" }, pages.element, ...rules(row, pages.tell)));
    }
    const alreadyTold = this.state.updated && pages.requests;
    if (!pages.list.hidden || alreadyTold) return;
    if (await pages.show(0)) excerpt.hidden = !holdsSelection(excerpt);
  }

  /** @param {boolean} wanted */
  async showLog(wanted) {
    this.log.element.hidden = !wanted;
    this.toggler.ariaExpanded = String(wanted);
    if (wanted && this.log.pages.list.hidden) await this.log.filter();
  }
}

/** Buttons that copy the magics for a row's pattern. @param {Element} row @param {(notice: unknown) => void} tell */
function rules(row, tell) {
  const regex = row.getAttribute("data-regex");
  if (!regex) return [];
  const line = make("code", {}, `%quiet mute ${regex}`);
  const buttons = ["mute", "keep"].map((verb) =>
    button(`Copy ${verb} rule`, () => {
      line.textContent = `%quiet ${verb} ${regex}`;
      copy(line.textContent).then(() => tell("Copied. Run it in a cell."), tell);
    }),
  );
  const cure = row.querySelector(".nbq-cure");
  if (cure) {
    const copyCure = () => copy(cure.textContent ?? "").then(() => tell("Copied. Run it in a cell."), tell);
    buttons.unshift(button("Copy the line that turns them off", copyCure));
  }
  return [make("div", { className: "nbq-bar nbq-rules" }, ...buttons, line)];
}

/** @param {HTMLElement} marker */
function nearestAnchor(marker) {
  const selector = `.nbq-anchor[data-run="${CSS.escape(marker.dataset.run ?? "")}"]`;
  for (let around = marker.parentNode; around; around = around.parentNode) {
    const before = [...around.querySelectorAll(selector)].filter(
      (anchor) => marker.compareDocumentPosition(anchor) & Node.DOCUMENT_POSITION_PRECEDING,
    );
    if (before.length) return /** @type {HTMLElement} */ (before.at(-1));
  }
}

/** @param {string} name */
export function define(name) {
  if (customElements.get(name)) return;
  /** @type {WeakMap<HTMLElement, View>} */
  const views = new WeakMap();
  /** @type {Map<string, View>} */
  const running = new Map();

  /** A redraw brings a new anchor. The old one takes its place, with its open rows. @param {HTMLElement} anchor */
  function viewOf(anchor) {
    const earlier = running.get(anchor.dataset.run ?? "");
    if (earlier && !earlier.anchor.isConnected && !views.has(anchor)) {
      anchor.replaceWith(earlier.anchor);
      earlier.received = 0;
      return earlier;
    }
    const view = views.get(anchor) ?? new View(anchor);
    views.set(anchor, view);
    return view;
  }

  /** @type {WeakSet<HTMLElement>} */
  const used = new WeakSet();
  class Marker extends HTMLElement {
    async connectedCallback() {
      // Outputs render on their own schedules, so the anchor may come a little later.
      for (let tries = 0; tries < 40 && this.isConnected && !used.has(this); tries++) {
        const anchor = nearestAnchor(this);
        if (anchor && this.parentElement) {
          used.add(this);
          const view = viewOf(anchor);
          view.update(this);
          if (this.dataset.updated) running.set(view.state.run, view);
          else running.delete(view.state.run);
          this.parentElement.hidden = true;
        } else await pause(50);
      }
    }
  }
  customElements.define(name, Marker);
}
