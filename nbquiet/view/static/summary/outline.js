// The outline of a cell's turns. An entry opens to its lines.

import { PagedLines } from "./log_viewer.js";
import { patch } from "./patch.js";
import { ask, channelTo } from "../log/sources.js";
import { make } from "../log/text.js";

/** @param {Element | null} entry */
const startOf = (entry) => (entry ? Number(entry.getAttribute("data-key")) : undefined);

export class Outline {
  /** @type {WeakMap<Element, PagedLines>} */
  pages = new WeakMap();

  /** @param {HTMLElement} anchor @param {import("./log_viewer.js").Opener} open @param {() => import("../log/sources.js").State} state */
  constructor(anchor, open, state) {
    this.anchor = anchor;
    this.open = open;
    this.state = state;
  }

  /** A notebook may have room for only some of the entries, while their kernel has all. */
  async complete() {
    const [list, state] = [this.anchor.querySelector(".nbq-turns"), this.state()];
    const isAbridged = [...(list?.querySelectorAll("summary") ?? [])].some((entry) => /^ *\d+-\d/.test(entry.textContent ?? ""));
    if (!list || !isAbridged || state.updated || !channelTo(state)) return;
    const { markup } = await ask(state, { want: "outline" }, () => {}).catch(() => ({}));
    if (!markup) return;
    // The lists of a plain summary stay with the entries that are as they were.
    const fresh = make("div", { innerHTML: markup });
    for (const entry of fresh.children) {
      const old = list.querySelector(`[data-key="${startOf(entry)}"]`);
      if (old?.firstChild?.textContent?.trim() === entry.textContent?.trim()) entry.append(...(old?.querySelectorAll(".nbq-list") ?? []));
    }
    patch(list, fresh);
  }

  /** @param {Element} entry */
  async fill(entry) {
    if (!entry.matches(".nbq-turns > [open]") || !(this.anchor.matches(".nbq-reads") || !entry.querySelector(".nbq-list"))) return;
    let pages = this.pages.get(entry);
    const isNew = !pages;
    if (!pages) {
      pages = new PagedLines(this.open, null, this.state);
      this.pages.set(entry, pages);
      entry.append(make("div", { className: "nbq-own" }, pages.element));
    }
    const [start, stop] = [startOf(entry), startOf(entry.nextElementSibling)];
    if (pages.query.start !== start || pages.query.stop !== stop) Object.assign(pages, { query: { ...pages.query, start, stop }, isSettled: false });
    const list = /** @type {HTMLElement | null} */ (entry.querySelector(".nbq-list"));
    if ((await pages.refresh()) && list) list.hidden = pages.isSettled;
    if (isNew) entry.scrollIntoView({ block: "nearest" });
  }
}
