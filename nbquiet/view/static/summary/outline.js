// The outline of a cell's turns. An entry opens to its lines.

import { PagedLines } from "./log_viewer.js";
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

  /** @param {Element} entry */
  async fill(entry) {
    if (!entry.matches(".nbq-turns > [open]") || !this.anchor.matches(".nbq-reads")) return;
    let pages = this.pages.get(entry);
    const isNew = !pages;
    if (!pages) {
      pages = new PagedLines(this.open, null, this.state);
      this.pages.set(entry, pages);
      entry.append(make("div", { className: "nbq-own" }, pages.element));
    }
    const [start, stop] = [startOf(entry), startOf(entry.nextElementSibling)];
    if (pages.query.start !== start || pages.query.stop !== stop) Object.assign(pages, { query: { ...pages.query, start, stop }, isSettled: false });
    await pages.refresh();
    if (isNew) entry.scrollIntoView({ block: "nearest" });
  }
}
