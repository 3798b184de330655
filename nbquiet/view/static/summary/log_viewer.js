// A list of lines that turns pages, and the whole log's viewer built on it.

import { LONGEST_LINE, PAGE_LINES } from "../log/log.js";
import { holdsSelection } from "./patch.js";
import { button, grouped, lineElement, make } from "../log/text.js";

/** @typedef {import("../log/log.js").Query} Query */
/** @typedef {import("../log/sources.js").State} State */
/** @typedef {(tell: (notice: string) => void) => Promise<import("../log/log.js").Source>} Opener */

const LARGEST_COPY = 20e6;
const NOTICE_MS = 8000;
const MUTED_NOTE = "Muted lines are left out.";

/** @param {string} text */
export async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Without HTTPS, or in a sandboxed frame, only the old way works.
    const focused = /** @type {HTMLElement} */ (document.activeElement);
    const box = document.body.appendChild(make("textarea", { value: text }));
    box.select();
    const copied = document.execCommand("copy");
    box.remove();
    focused.focus();
    if (!copied) throw new Error("The browser refused to copy.");
  }
}

export class PagedLines {
  /** @param {Opener} open @param {string | null} row @param {() => State} state */
  constructor(open, row, state) {
    this.open = open;
    this.state = state;
    /** @type {import("../log/log.js").Page["lines"]} */
    this.lines = [];
    this.isSettled = false; // The list was filled after the cell had ended.
    this.isLoading = false;
    this.follows = false; // The list follows the end of a running log.
    this.count = ""; // The status last said this of the lines.
    /** @type {Query} */
    this.query = { row, level: 0, text: "" };
    this.marked = "";
    this.offset = this.requests = 0;
    /** @type {((line: number) => void) | undefined} */
    this.onpick = undefined;
    this.list = make("pre", { className: "nbq-lines", tabIndex: 0, role: "region", ariaLabel: "Log lines" });
    this.status = make("span", { className: "nbq-status", role: "status" });
    this.number = make("input", { type: "number", min: "1", ariaLabel: "Page" });
    this.number.onchange = () => this.show(Math.max(0, +this.number.value - 1) * PAGE_LINES);
    this.turners = [
      button("«", () => this.show(0), "First page"),
      button("‹", () => this.show(Math.max(0, this.offset - PAGE_LINES)), "Previous page"),
      button("›", () => this.show(this.offset + PAGE_LINES), "Next page"),
      button("»", () => this.show(-1), "Last page"),
    ];
    this.paging = make("span", { className: "nbq-paging" }, ...this.turners);
    this.turners[1].after(this.number);
    this.list.onwheel = this.list.onpointerdown = this.list.onkeydown = () => { this.follows = false; };
    this.list.hidden = this.paging.hidden = true;
    this.all = Object.assign(button("All lines", () => this.only("")), { hidden: true });
    this.element = make("div", {}, this.list, make("div", { className: "nbq-bar" }, this.paging, this.all, this.status));
  }

  /** List only the lines that have these whole words. @param {string} text */
  only(text) {
    this.query = { ...this.query, text, whole: true };
    this.marked = text.toLowerCase();
    if (!text && this.all.matches(":focus")) this.list.focus({ preventScroll: true });
    this.all.hidden = !text;
    return this.show(0);
  }

  /** @param {unknown} notice */
  tell = (notice) => {
    this.status.textContent = notice instanceof Error ? notice.message : String(notice);
  };

  /** Take in new lines, and keep the reader's place. Whether there is a page. */
  async refresh() {
    if (this.isSettled || this.isLoading) return this.isSettled;
    if (this.follows && !holdsSelection(this.list)) return this.show(-1, undefined, true);
    return this.show(0, this.lines[0]?.[0], this.lines.length > 0 || !!this.count);
  }

  /** Whether the page came. @param {number} offset @param {number} [line] @param {boolean} [inPlace] */
  async show(offset, line, inPlace) {
    const request = ++this.requests;
    const hasEnded = !this.state().updated;
    const tell = (/** @type {unknown} */ notice) => {
      this.count = "";
      if (request === this.requests) this.tell(notice);
    };
    if (!inPlace) tell("Loading…");
    this.list.ariaBusy = String(!inPlace); // The lines that it has are no answer to this request.
    if (!inPlace) this.follows = offset < 0 && !hasEnded;
    this.isLoading = true;
    const page = await this.open(tell).then((source) => source.page(this.query, offset, line, inPlace && offset >= 0)).catch(tell);
    if (request !== this.requests) return !!page;
    this.isLoading = false;
    this.isSettled = hasEnded && !!page && !page.lacks;
    if (page) {
      // A full page stays as it is, though the page may have let go of some of its lines since.
      const stays = inPlace && !this.follows && page.lacks && this.lines.length === PAGE_LINES;
      this.list.ariaBusy = "false";
      if (!stays) this.fill(page, inPlace ? undefined : line, inPlace);
      this.describe(page);
    }
    return !!page;
  }

  /** @param {import("../log/log.js").Page} page @param {number} [current] @param {boolean} [inPlace] */
  fill({ lines, tables = [] }, current, inPlace) {
    const digits = String((lines.at(-1)?.[0] ?? 0) + 1).length;
    const pick = this.query.text && this.onpick;
    const differs = inPlace ? lines.findIndex((line, place) => line[0] !== this.lines[place]?.[0]) : 0;
    const same = differs < 0 ? lines.length : differs;
    const stale = [...this.list.querySelectorAll(".nbq-line")].slice(same);
    if (inPlace && stale.some(holdsSelection)) return;
    const elements = lines.slice(same).map((each) => {
      const [number, , hidden] = each;
      const label = String(number + 1);
      const start = pick ? button(label, () => pick(number), `Show line ${label} in context`) : make("span", {}, label);
      start.className = "nbq-number";
      const line = make("div", { className: "nbq-line" }, start, this.textOf(each));
      line.dataset.line = String(number);
      if (this.query.row === null && !hidden) Object.assign(line, { title: "Shown in the cell" }).classList.add("nbq-shown");
      if (number === current) line.ariaCurrent = "true";
      return line;
    });
    for (const line of stale) line.remove();
    for (const table of this.list.querySelectorAll(".nbq-table:not(:has(.nbq-line))")) table.remove();
    this.lines = lines;
    for (const line of elements) this.append(line, tables);
    this.list.dispatchEvent(new Event("nbqlines", { bubbles: true }));
    this.list.style.setProperty("--digits", `${digits}ch`);
    this.list.hidden = !lines.length;
    const target = elements.find((line) => line.ariaCurrent);
    if (!inPlace) this.list.scrollTop = target ? target.offsetTop - this.list.clientHeight / 2 : 0;
    if (this.follows) this.list.scrollTop = this.list.scrollHeight;
    target && this.list.focus({ preventScroll: true });
  }

  /** A table's rows stand under its header, which stays in view with their index. @param {HTMLElement} line @param {import("../log/log.js").Table[]} tables */
  append(line, tables) {
    const number = Number(line.dataset.line);
    const table = tables.find(({ start, stop }) => start <= number && number < stop);
    if (!table) return this.list.append(line);
    const withIndex = (/** @type {Element} */ row, /** @type {string} */ text) => {
      const index = text.slice(0, text.indexOf(" | ") + 2);
      row.replaceChildren(make("span", { className: "nbq-index" }, row.firstElementChild ?? "", lineElement(index, this.marked)), lineElement(text.slice(index.length), this.marked));
      return row;
    };
    if (/** @type {any} */ (this.list.lastElementChild)?.start !== table.start) {
      const header = table.header.map((text) => withIndex(make("div", {}, make("span", { className: "nbq-number" })), text));
      this.list.append(make("div", { className: "nbq-table", start: table.start }, make("div", { className: "nbq-table-header" }, ...header)));
    }
    line.hidden = number < table.start + table.header.length;
    this.list.lastElementChild?.append(withIndex(line, line.lastElementChild?.textContent ?? ""));
  }

  /** A long line shows a part at a time. @param {import("../log/log.js").Line} line */
  textOf([number, text, , start = 0, length]) {
    const element = lineElement(text, this.marked);
    if (length === undefined) return element;
    const stop = start + [...text].length;
    const turner = (/** @type {string} */ sign, /** @type {string} */ name, /** @type {number} */ at, /** @type {boolean} */ disabled) => {
      const query = { row: null, level: 0, text: "", start: number, stop: number + 1, at: Math.max(0, at) };
      const turn = async () => {
        const next = this.textOf((await (await this.open(this.tell)).page(query, 0)).lines[0]);
        element.replaceWith(next);
        /** @type {HTMLElement} */ (next.querySelector(`[aria-label="${name}"]:enabled`) ?? this.list).focus({ preventScroll: true });
      };
      return Object.assign(button(sign, () => turn().catch(this.tell), name), { disabled });
    };
    element.prepend(make("span", { className: "nbq-bar" },
      turner("‹", "Previous part", start - LONGEST_LINE, !start),
      turner("›", "Next part", stop, stop >= length),
      turner("»", "Last part", length - LONGEST_LINE, stop >= length),
      `characters ${grouped(start + 1)}–${grouped(stop)} of ${grouped(length)}`));
    return element;
  }

  /** @param {import("../log/log.js").Page} page */
  describe({ total, offset, partial, lacks, lines }) {
    this.offset = offset;
    const focused = this.turners.find((turner) => turner.matches(":focus"));
    this.paging.hidden = total <= PAGE_LINES;
    for (const [place, turner] of this.turners.entries()) {
      turner.disabled = place < 2 ? !offset : offset + PAGE_LINES >= total;
    }
    if (focused?.disabled) this.list.focus({ preventScroll: true });
    this.number.max = String(Math.ceil(total / PAGE_LINES));
    if (!this.number.matches(":focus")) this.number.value = String(Math.floor(offset / PAGE_LINES) + 1);
    const { updated, advice, muted } = this.state();
    const [one, many] = this.query.text ? ["match", "matches"] : ["line", "lines"];
    const range = `${grouped(offset + 1)}–${grouped(offset + lines.length)} of ${grouped(total)}${partial ? "+" : ""}`;
    const notes = [
      `${total === 1 ? `1 ${one}` : total ? `${range} ${many}` : `No ${many}`}${updated ? " so far" : ""}`,
      total && this.query.text && this.onpick && "A line's number shows it in context.",
      muted && this.query.row === null && MUTED_NOTE,
      lacks && `${lacks} ${advice}`,
    ].filter(Boolean);
    const count = `${notes[0]}${notes.length > 1 || !total ? "." : ""} ${notes.slice(1).join(" ")}`.trim();
    if (count !== this.count) this.tell(count);
    this.count = count;
  }
}

export class WholeLog {
  /** @param {Opener} open @param {() => State} state */
  constructor(open, state) {
    this.pages = new PagedLines(open, null, state);
    this.search = make("input", { type: "search", placeholder: "Search the log", ariaLabel: "Search the log" });
    const levels = Object.entries({ 0: "All lines", 20: "Info and above", 30: "Warnings and errors", 40: "Errors" });
    const options = levels.map(([value, name]) => make("option", { value }, name));
    this.level = make("select", { ariaLabel: "Level", onchange: () => this.filter() }, ...options);
    this.back = button("Back to matches", () => this.filter(this.picked));
    this.back.hidden = true;
    /** @type {number | undefined} */
    this.picked = undefined;
    /** @type {(needle: string) => void} */
    this.onsearch = () => {};
    let timer = 0;
    this.search.oninput = () => {
      clearTimeout(timer);
      timer = setTimeout(() => this.filter(), 250);
    };
    this.pages.onpick = (line) => {
      [this.picked, this.back.hidden] = [line, false];
      this.showAround(line);
    };
    const copier = button("Copy", () => this.copy(), "Copy the whole log");
    this.controls = make("div", { className: "nbq-bar" }, this.search, this.level, this.back, copier);
    this.element = make("div", { className: "nbq-log nbq-own" }, this.controls, this.pages.element);
  }

  /** @param {number} line */
  showAround(line) {
    this.pages.query = { row: null, level: 0, text: "" };
    return this.pages.show(0, line);
  }

  /** @param {number} [line] */
  async filter(line) {
    this.back.hidden = true;
    this.onsearch(this.search.value.toLowerCase());
    this.pages.query = { row: null, level: +this.level.value, text: this.search.value };
    this.pages.marked = this.search.value.toLowerCase();
    await this.pages.show(0, line);
  }

  copy() {
    return this.withText(async (text) => {
      if (text.size > LARGEST_COPY) throw new Error("This log is too large to copy. Download it instead.");
      await copy(await text.text());
      return "Copied the log.";
    });
  }

  download() {
    return this.withText(async (text) => {
      const link = make("a", { href: URL.createObjectURL(text), download: `nbquiet-${this.pages.state().run}.log` });
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60000);
      return `Downloaded ${link.download}.`;
    });
  }

  /** @param {(text: Blob) => Promise<string>} use */
  async withText(use) {
    const { open, tell } = this.pages;
    tell("Collecting the log…");
    const { muted, updated } = this.pages.state();
    const said = open(tell).then(async (source) => {
      const lacks = source.lacks?.() || (updated && "It has the lines so far.");
      return [await use(await source.text()), lacks, muted && MUTED_NOTE].filter(Boolean).join(" ");
    });
    await said.then(tell, tell);
    const notice = this.pages.status.textContent;
    setTimeout(() => this.pages.status.textContent === notice && tell(this.pages.count), NOTICE_MS);
  }
}
