// One live summary: takes its snapshots, and fills the rows that the reader opens.

import { Chart } from "./chart.js";
import { Gallery } from "./figure_viewer.js";
import { recordsIn } from "../log/packed_blocks.js";
import { Saved } from "../log/saved.js";
import { PagedLines, WholeLog, copy } from "./log_viewer.js";
import { Outline } from "./outline.js";
import { holdsSelection, patch } from "./patch.js";
import { ask, channelTo, pause, sourceFor } from "../log/sources.js";
import { button, make } from "../log/text.js";

/** @typedef {import("../log/sources.js").State} State */

const SAVED_MS = 2000; // A running cell follows its first snapshot with another much sooner.
const HELD_MS = 2000; // A redraw takes less time than this.
const ALL = { row: null, level: 0, text: "" };

/** Whether a key is meant for the notebook, as Ctrl+S and F1 are. @param {KeyboardEvent} event */
const isTheNotebooks = (event) => /^F\d/.test(event.key) || ((event.ctrlKey || event.metaKey) && /^[^acvxyz]$|Enter/i.test(event.key));

/** The notebook's own shortcuts would take Enter, Space and the letters. @param {KeyboardEvent} event */
export function shareKeys(event) {
  const target = /** @type {HTMLInputElement} */ (event.target);
  target.closest?.(".nbq-anchor")?.toggleAttribute("data-lm-suppress-shortcuts", !isTheNotebooks(event));
}

/** JupyterLab and Notebook 7 have this beside each cell. @param {Element} anchor */
const promptOf = (anchor) => anchor.closest(".jp-CodeCell")?.querySelector(".jp-InputPrompt");
/** @param {Element} anchor */
const isRunning = (anchor) => !!promptOf(anchor)?.textContent?.includes("*");

export class View {
  /** @type {State} */
  state = {};
  saved = new Saved();
  /** The anchor's ancestors, innermost first. @type {Element[]} */
  around = [];
  leftAt = 0; // Its latest summary left the page at this time.
  /** @type {WeakMap<Element, {pages: PagedLines, chart: Chart, rules: HTMLElement}>} */
  rows = new WeakMap();
  /** @type {Promise<unknown>} */
  queue = Promise.resolve(); // The queue keeps updates in order.
  held = this.queue; // Updates wait for this until the latest click is over.
  /** @type {HTMLElement | undefined} */
  focused;
  /** @type {[Node, number, Node, number] | undefined} */
  selected;
  /** The changes have been added to this element. @type {Element | undefined} */
  compared;
  received = 0;
  isLive = false; // Its snapshots come from a kernel, and not from a saved file.
  timer = 0;
  isLost = false;
  isDead = false;
  isHeld = false;
  promptWatcher = new MutationObserver(() => this.checkPrompt());
  wasAway = false; // A page that was away may lack some of the cell's other outputs.

  /** @param {HTMLElement} anchor @param {(view: View) => void} onLost */
  constructor(anchor, onLost) {
    this.anchor = anchor;
    this.onLost = onLost;
    /** @type {import("./log_viewer.js").Opener} */
    this.open = (tell) => sourceFor(this.state, this.saved, tell);
    this.log = new WholeLog(this.open, () => this.state);
    this.log.element.hidden = true;
    this.outline = new Outline(anchor, this.open, () => this.state);
    this.toggler = button("Whole log", () => this.toggleLog());
    this.searcher = button("Search", () => {
      this.showLog(true, this.searcher);
      this.log.search.focus();
    });
    this.toggler.ariaExpanded = this.searcher.ariaExpanded = "false";
    const download = button("Download", () => this.showLog(true).then(() => this.log.download()));
    this.logTools = [this.searcher, this.toggler, download];
    this.figures = new Gallery(this.saved, () => this.state);
    this.log.onsearch = async (needle) => {
      if (this.state.figures && (await this.figures.show(needle)) && needle) this.showFigures(true);
    };
    this.gallery = button("Figures", () => this.toggleFigures());
    this.gallery.ariaExpanded = "false";
    this.tools = make("div", { className: "nbq-tools nbq-own" }, this.gallery, ...this.logTools);
    this.warning = make("div", { className: "nbq-warning nbq-own", role: "status" });
    anchor.addEventListener("keydown", (event) => {
      const target = /** @type {HTMLInputElement} */ (event.target);
      const enlarged = event.key === "Escape" && target.closest(".nbq-large");
      if (enlarged) enlarged.querySelector("button")?.click();
      else if (event.key === "Escape" && !(target.type === "search" && target.value)) {
        target.blur();
        /** @type {HTMLElement | null} */ (anchor.closest(".jp-Cell, .cell"))?.focus({ preventScroll: true });
      }
      if (event.key === "Enter" || event.key === " ") this.pick(event);
      if (!isTheNotebooks(event)) event.stopPropagation();
    });
    anchor.addEventListener("nbqlines", ({ target }) => {
      if (this.state.figures) this.figures.link(/** @type {Element} */ (target), () => this.showFigures(true)).catch(console.error);
    });
    anchor.addEventListener("toggle", (event) => this.fillRow(/** @type {Element} */ (event.target)), true);
    anchor.addEventListener("click", (event) => {
      this.pick(event);
      if (!(/** @type {Element} */ (event.target).matches(".nbq-shows [open] > * .nbq-opener"))) return;
      event.preventDefault();
      this.toggleFigures();
    });
    anchor.addEventListener("pointerdown", (event) => this.hold(event));
    anchor.addEventListener("focusin", ({ target }) => { this.focused = /** @type {HTMLElement} */ (target); });
    anchor.addEventListener("focusout", async ({ target }) => {
      await pause(0); // By then it is plain whether the focus or the anchor has moved.
      if (anchor.isConnected && this.focused === target && document.activeElement !== target) this.focused = undefined;
    });
    anchor.addEventListener("scroll", ({ target }) => { /** @type {any} */ (target).place = /** @type {Element} */ (target).scrollTop; }, true);
  }

  noteSelection() {
    const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = /** @type {Selection} */ (getSelection());
    const isOurs = anchorNode && focusNode && !isCollapsed && this.anchor.contains(anchorNode);
    if (this.anchor.isConnected) this.selected = isOurs ? [anchorNode, anchorOffset, focusNode, focusOffset] : undefined;
  }

  /** A redraw is about to empty the cell. The view waits outside its outputs, just where it was. */
  holdStill() {
    const around = /** @type {HTMLElement | null} */ (this.anchor.closest(".jp-Cell-outputWrapper"));
    if (!around || this.isHeld) return;
    const [box, outer] = [this.anchor.getBoundingClientRect(), around.getBoundingClientRect()];
    const place = `position:absolute;z-index:1;top:${box.top - outer.top}px;left:${box.left - outer.left}px;width:${box.width}px`;
    Object.assign(around.style, { position: "relative", minHeight: `${outer.height}px` });
    this.anchor.before(make("div", { style: `height:${box.height}px` }));
    this.moveTo(around, null, `${place};background:var(--jp-layout-color0)`);
    this.isHeld = true;
    setTimeout(() => {
      around.style.minHeight = "";
      if (this.anchor.parentNode === around) this.anchor.remove();
    }, HELD_MS);
  }

  /** The style comes before any layout, or the page would scroll to follow the view. @param {any} parent @param {Node | null} next */
  moveTo(parent, next, style = "") {
    const keepsState = parent.moveBefore && this.anchor.isConnected && parent.isConnected;
    if (keepsState) parent.moveBefore(this.anchor, next);
    else parent.insertBefore(this.anchor, next);
    this.anchor.style.cssText = style;
    this.isHeld = false;
    this.around = [];
    for (let each = parent; each; each = each.parentElement) this.around.push(each);
    this.restorePlace();
  }

  /** An element that is moved loses its focus, its selection and its scrolling. */
  restorePlace() {
    for (const list of this.anchor.querySelectorAll(".nbq-lines, .nbq-turns")) list.scrollTop = /** @type {any} */ (list).place ?? 0;
    this.focused?.focus({ preventScroll: true });
    if (this.selected) getSelection()?.setBaseAndExtent(...this.selected);
  }

  /** @param {() => unknown} work */
  later(work) {
    this.queue = this.queue.then(work).catch(console.error);
    return this.queue;
  }

  /**
   * A click is lost if what it began on is replaced or moved before it ends. Updates wait for it.
   * A move cannot, so a click that has not come although the mouse stood still is made up for.
   * @param {PointerEvent} down
   */
  hold(down) {
    /** @type {Promise<any>} */
    const released = new Promise((resolve) => {
      for (const type of ["pointerup", "pointercancel"]) addEventListener(type, resolve, { capture: true, once: true });
      setTimeout(resolve, 5000);
    });
    /** @type {HTMLElement | null} */
    let due = down.pointerType === "mouse" && !down.button ? /** @type {Element} */ (down.target).closest("button, summary") : null;
    due?.addEventListener("click", () => { due = null; }, { once: true });
    this.held = released.then(async (up) => {
      await pause(0);
      if (up?.type === "pointerup" && Math.hypot(up.x - down.x, up.y - down.y) < 4) due?.click();
    });
  }

  /** @param {HTMLElement} summary */
  async update(summary) {
    const state = { ...summary.dataset };
    const fresh = /** @type {Element} */ (summary.querySelector(".nbq-snapshot > .nbq")?.cloneNode(true));
    fresh.querySelector("summary")?.classList.add("nbq-heading");
    for (const unneeded of fresh.querySelectorAll(".nbq-whole, .nbq-list, .nbq-if-stale")) unneeded.remove();
    for (let held; held !== this.held; await held) held = this.held;
    this.isLive ||= isRunning(this.anchor) || (this.received > 0 && state.sequence !== this.state.sequence);
    const label = fresh.querySelector(".nbq-state");
    if (label && state.status && this.isLive) label.textContent = state.status;
    fresh.querySelector(".nbq-heading")?.setAttribute("title", fresh.querySelector(".nbq-heading")?.textContent ?? "");
    this.state = state;
    this.saved.follow(summary);
    this.saved.log.isOpen = false;
    this.figures.thumbnails = undefined;
    const live = this.anchor.firstElementChild;
    // A heading is cut to one line, unless it has to say where its lines are.
    this.anchor.classList.toggle("nbq-one-line", !!(state.lines || state.updated));
    if (live) patch(live, fresh);
    else this.anchor.append(fresh);
    const all = this.anchor.querySelector(".nbq-all");
    if (all && !all.contains(this.tools)) {
      all.querySelector(".nbq-heading")?.after(this.tools, this.warning);
      all.append(this.log.element, this.figures.element);
    }
    this.isLost = this.isDead = false;
    this.warning.textContent = this.wasAway ? "This page was away for part of the run, and may lack some of the cell's other output." : "";
    clearTimeout(this.timer);
    this.received++;
    if (state.updated) this.timer = setTimeout(() => this.lose(), this.isLive ? 2000 * Number(state.silence) + 5000 : SAVED_MS);
    this.watchPrompt();
    this.refresh();
    if (state.view) this.openUp();
  }

  /** A run that shows itself begins with its chart, or else with its lines. */
  openUp() {
    const row = /** @type {HTMLDetailsElement | null} */ (this.anchor.querySelector(".nbq-charted"));
    if (row) row.open = true;
    else if (channelTo(this.state)) this.showLog(true);
  }

  /** A page knows at once that its kernel has died, and then takes the star off the cell's prompt. */
  watchPrompt() {
    const prompt = promptOf(this.anchor);
    this.promptWatcher.disconnect();
    if (prompt && this.state.updated && isRunning(this.anchor)) this.promptWatcher.observe(prompt, { childList: true, characterData: true, subtree: true });
  }

  async checkPrompt() {
    await pause(200); // A cell that has ended gets its count in the meantime.
    const hasNoCount = !/[*\d]/.test(promptOf(this.anchor)?.textContent ?? "*");
    if (hasNoCount && this.anchor.isConnected) this.later(() => this.lose(true));
  }

  refresh() {
    const { figures, updated, empty } = this.state;
    const isOutside = this.state.private || this.state.sideFile;
    const canRead = !empty && (!isOutside || (!updated && channelTo(this.state)));
    this.anchor.classList.toggle("nbq-reads", !!canRead);
    this.anchor.classList.toggle("nbq-shows", !!figures);
    for (const tool of this.logTools) tool.hidden = !canRead;
    this.searcher.hidden = !canRead && !figures;
    this.gallery.hidden = !figures;
    this.gallery.textContent = this.gallery.ariaLabel = /table/.test(this.anchor.querySelector(".nbq-opener")?.textContent ?? "") ? "Tables" : "Figures";
    for (const kind of canRead ? this.anchor.querySelectorAll(".nbq-kind, .nbq-best-line") : []) Object.assign(kind, { tabIndex: 0, role: "button" });
    for (const row of this.anchor.querySelectorAll(".nbq-row[open], .nbq-turns > [open]")) this.fillRow(row);
    if (!this.log.element.hidden) this.log.pages.refresh();
    this.showChanges();
  }

  /** Only the kernel knows what has changed since the previous run, so that no notebook saves it. */
  async showChanges() {
    const previous = this.anchor.querySelector(".nbq-previous");
    if (!previous || this.compared === previous || this.state.updated || !channelTo(this.state)) return;
    this.compared = previous;
    const { brief, title, lines } = await ask(this.state, { want: "changes" }, () => {}).catch(() => ({ lines: [] }));
    const elements = lines.map((/** @type {string} */ line) => {
      const element = make("div", {}, line);
      element.dataset.sign = line[0];
      return element;
    });
    const body = previous.closest(".nbq-row")?.querySelector(".nbq-body");
    body?.querySelector(".nbq-changes")?.remove();
    body?.prepend(make("div", { className: "nbq-changes nbq-own" }, make("div", { className: "nbq-status" }, title ?? ""), ...elements));
    if (brief) previous.append(` (${brief})`);
  }

  /** @param {boolean} [isDead] whether the kernel is known to be */
  lose(isDead) {
    const { updated, advice } = this.state;
    if (!updated || this.isDead) return;
    this.isDead = !!isDead;
    this.saved.log.isOpen = true;
    clearTimeout(this.timer);
    const label = this.anchor.querySelector(".nbq-state");
    if (label) label.textContent = isDead ? "the kernel died" : "lost contact";
    const news = isDead ? "The kernel died or was restarted before this cell ended." : `Nothing has come from this cell since ${updated}.`;
    this.warning.textContent = `${news} Later lines may be missing here. ${advice}`;
    if (!this.isLost && !isDead) this.onLost(this);
    this.isLost = true;
    this.refresh();
  }

  /** A best leads to its line, and a series' name to its ranking. @param {Event} event */
  pick(event) {
    const target = /** @type {HTMLElement} */ (event.target);
    if (target.matches(".nbq-reads .nbq-kind")) this.pickKind(event);
    if (target.matches(".nbq-reads .nbq-best-line")) {
      event.preventDefault();
      this.showLog(true).then(() => this.log.showAround(Number(target.dataset.key)));
    }
    const name = target.closest(".nbq-legend > *")?.textContent?.replace("━ ", "");
    for (const each of name ? target.closest(".nbq-row")?.querySelectorAll(".nbq-by") ?? [] : []) {
      each.toggleAttribute("open", each.firstElementChild?.textContent === `Best by ${name}`);
    }
  }

  /** A row's count of one kind lists only those lines. @param {Event} event */
  async pickKind(event) {
    const kind = /** @type {HTMLElement} */ (event.target);
    event.preventDefault();
    const row = /** @type {HTMLDetailsElement} */ (kind.closest(".nbq-row"));
    row.open = true;
    await this.fillRow(row);
    await this.rows.get(row)?.pages.only(kind.nextElementSibling?.textContent ?? "");
  }

  /** @param {Element} row */
  async fillRow(row) {
    if (!row.matches(".nbq-row[open]")) return this.outline.fill(row);
    const key = row.getAttribute("data-key") ?? "";
    const body = /** @type {HTMLElement} */ (row.querySelector(".nbq-body"));
    let own = this.rows.get(row);
    if (!own) {
      own = { pages: new PagedLines(this.open, key, () => this.state), chart: new Chart((number) => this.lineAt(number)), rules: make("div", { className: "nbq-bar" }) };
      this.rows.set(row, own);
      body.append(make("div", { className: "nbq-own" }, own.pages.element, own.rules));
    }
    const said = (/** @type {string} */ name) => row.querySelector(`.nbq-${name}`)?.textContent ?? "";
    if (!own.rules.children.length) own.rules.append(...rules(() => said("regex"), said("cure"), own.pages.tell));
    const chart = row.matches(".nbq-charted") && chartsIn(await this.saved.last("charts").catch(() => undefined))[key];
    if (chart) {
      own.chart.draw(chart);
      if (!body.contains(own.chart.element)) body.prepend(own.chart.element);
    }
    const hasLines = !!row.querySelector(".nbq-excerpt")?.textContent || !chart;
    if (!hasLines || (this.toggler.hidden && !this.state.updated) || !(await own.pages.refresh())) return;
    const excerpt = /** @type {HTMLElement | null} */ (row.querySelector(".nbq-excerpt"));
    if (excerpt) excerpt.hidden = !holdsSelection(excerpt);
  }

  /** @param {number} number */
  async lineAt(number) {
    if (!this.state.lines && !this.state.updated && channelTo(this.state)?.status?.() === "busy") return;
    const page = await this.open(() => {}).then((source) => source.page(ALL, 0, number)).catch(() => undefined);
    return page?.lines.find((line) => line[0] === number)?.[1];
  }

  /** If a search has narrowed the gallery, a click gives all of it, and the next one closes it. */
  toggleFigures() {
    const isNarrowed = !this.figures.element.hidden && !!this.figures.needle;
    if (isNarrowed) this.figures.show("");
    else this.showFigures(!!this.figures.element.hidden);
  }

  /** @param {boolean} wanted */
  showFigures(wanted) {
    this.figures.element.hidden = !wanted;
    this.gallery.ariaExpanded = String(wanted);
    if (wanted) this.figures.show();
  }

  /** After a search, a click gives the whole log, and the next one closes it. */
  toggleLog() {
    const wanted = this.toggler.ariaExpanded !== "true";
    if (wanted && this.log.search.value) {
      this.log.search.value = "";
      this.log.filter();
    }
    return this.showLog(wanted);
  }

  /** @param {boolean} wanted @param {HTMLElement} [opener] the button that stays lit while the log is open */
  async showLog(wanted, opener = this.toggler) {
    this.log.element.hidden = !wanted;
    for (const each of [this.searcher, this.toggler]) each.ariaExpanded = String(wanted && each === opener);
    if (wanted) await this.log.pages.refresh();
  }
}

/** @param {import("../log/packed_blocks.js").Block} [block] @returns {Record<string, import("./chart.js").ChartData>} */
function chartsIn(block) {
  const lines = block?.lines() ?? [];
  return Object.fromEntries((block?.fields.charts ?? []).map((/** @type {any[]} */ [row, [numbers, xs, segments], names]) => {
    const points = lines.splice(0, numbers.length).map((line, at) => [numbers[at], xs[at], segments[at], ...JSON.parse(line)]);
    return [row, { ...recordsIn(lines.splice(0, names))[0], points }];
  }));
}

/** Buttons that copy the magics for a row's pattern. @param {() => string} regex @param {string} cure @param {(notice: unknown) => void} tell */
function rules(regex, cure, tell) {
  /** @param {string} label @param {() => string} text */
  const copier = (label, text) => button(label, () => copy(text()).then(() => tell(`Copied ${text()}. Run it in a cell.`), tell));
  const effects = { mute: "Once you have run it, such lines are only counted", keep: "Once you have run it, such lines always show" };
  const buttons = regex() ? Object.entries(effects).map(([verb, title]) => Object.assign(copier(`Copy ${verb} rule`, () => `%quiet ${verb} ${regex()}`), { title })) : [];
  if (cure) buttons.unshift(copier("Copy the line that turns them off", () => cure));
  return buttons;
}
