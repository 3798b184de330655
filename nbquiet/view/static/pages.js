// A list of lines that turns pages, and the whole log's viewer built on it.

import { PAGE_LINES } from "./packed.js";
import { button, grouped, lineElement, make } from "./text.js";

/** @typedef {import("./packed.js").Query} Query */
/** @typedef {(tell: (notice: string) => void) => Promise<import("./packed.js").Source>} Opener */

const LARGEST_COPY = 20e6;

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
  /** @param {Opener} open @param {string | null} row */
  constructor(open, row) {
    this.open = open;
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
      button("‹", () => this.show(this.offset - PAGE_LINES), "Previous page"),
      button("›", () => this.show(this.offset + PAGE_LINES), "Next page"),
      button("»", () => this.show(-1), "Last page"),
    ];
    this.paging = make("span", { className: "nbq-paging" }, ...this.turners);
    this.turners[1].after(this.number);
    this.list.hidden = this.paging.hidden = true;
    this.element = make("div", {}, this.list, make("div", { className: "nbq-bar" }, this.paging, this.status));
  }

  /** @param {unknown} notice */
  tell = (notice) => {
    this.status.textContent = notice instanceof Error ? notice.message : String(notice);
  };

  /** Whether the page came. @param {number} offset @param {number} [line] */
  async show(offset, line) {
    const request = ++this.requests;
    this.tell("Loading…");
    try {
      const page = await (await this.open(this.tell)).page(this.query, offset, line);
      if (request === this.requests) this.fill(page, line);
      return true;
    } catch (error) {
      if (request === this.requests) this.tell(error);
      return false;
    }
  }

  /** @param {import("./packed.js").Page} page @param {number} [current] */
  fill({ total, offset, partial, lines }, current) {
    const digits = String((lines.at(-1)?.[0] ?? 0) + 1).length;
    const pick = this.query.text && this.onpick;
    const elements = lines.map(([number, text, hidden]) => {
      const label = String(number + 1);
      const start = pick ? button(label, () => pick(number), `Show line ${label} in context`) : make("span", {}, label);
      start.className = "nbq-number";
      start.style.minWidth = `${digits}ch`;
      const line = make("div", { className: "nbq-line" }, start, lineElement(text, this.marked));
      if (this.query.row === null && !hidden) Object.assign(line, { title: "Shown in the cell" }).classList.add("nbq-shown");
      if (number === current) line.ariaCurrent = "true";
      return line;
    });
    this.offset = offset;
    this.list.replaceChildren(...elements);
    this.list.hidden = !total;
    const target = elements.find((line) => line.ariaCurrent);
    this.list.scrollTop = target ? target.offsetTop - this.list.clientHeight / 2 : 0;
    const focused = this.turners.find((turner) => turner.matches(":focus"));
    this.paging.hidden = total <= PAGE_LINES;
    for (const [place, turner] of this.turners.entries()) {
      turner.disabled = place < 2 ? !offset : offset + PAGE_LINES >= total;
    }
    if (target || focused?.disabled) this.list.focus({ preventScroll: true });
    Object.assign(this.number, { max: Math.ceil(total / PAGE_LINES), value: offset / PAGE_LINES + 1 });
    const [one, many] = this.query.text ? ["match", "matches"] : ["line", "lines"];
    const range = `${grouped(offset + 1)}–${grouped(offset + lines.length)} of ${grouped(total)}${partial ? "+" : ""}`;
    const count = total === 1 ? `1 ${one}` : `${range} ${many}`;
    this.tell(total ? `${count}${pick ? ". A line's number shows it in context." : ""}` : `No ${many}.`);
  }
}

export class WholeLog {
  /** @param {Opener} open @param {string} run */
  constructor(open, run) {
    this.run = run;
    this.pages = new PagedLines(open, null);
    this.search = make("input", { type: "search", placeholder: "Search the log", ariaLabel: "Search the log" });
    const levels = Object.entries({ 0: "All lines", 20: "Info and above", 30: "Warnings and errors", 40: "Errors" });
    const options = levels.map(([value, name]) => make("option", { value }, name));
    this.level = make("select", { ariaLabel: "Level", onchange: () => this.filter() }, ...options);
    this.back = button("Back to matches", () => this.filter(this.picked));
    this.back.hidden = true;
    /** @type {number | undefined} */
    this.picked = undefined;
    let timer = 0;
    this.search.oninput = () => {
      clearTimeout(timer);
      timer = setTimeout(() => this.filter(), 250);
    };
    this.pages.onpick = (line) => {
      [this.picked, this.back.hidden] = [line, false];
      this.pages.query = { row: null, level: 0, text: "" };
      this.pages.show(0, line);
    };
    const copier = button("Copy", () => this.copy(), "Copy the whole log");
    this.controls = make("div", { className: "nbq-bar" }, this.search, this.level, this.back, copier);
    this.element = make("div", { className: "nbq-log nbq-own" }, this.controls, this.pages.element);
  }

  /** @param {number} [line] */
  async filter(line) {
    this.back.hidden = true;
    this.pages.query = { row: null, level: +this.level.value, text: this.search.value };
    this.pages.marked = this.search.value.toLowerCase();
    this.controls.hidden = !(await this.pages.show(0, line));
  }

  copy() {
    return this.withText(async (text) => {
      if (text.size > LARGEST_COPY) throw new Error("This log is too large to copy. Download it instead.");
      await copy(await text.text());
      return "Copied the whole log.";
    });
  }

  download() {
    return this.withText(async (text) => {
      const link = make("a", { href: URL.createObjectURL(text), download: `nbquiet-${this.run}.log` });
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60000);
      return `Downloaded ${link.download}.`;
    });
  }

  /** @param {(text: Blob) => Promise<string>} use */
  async withText(use) {
    const { open, tell } = this.pages;
    tell("Collecting the log…");
    await open(tell).then((source) => source.text()).then(use).then(tell, tell);
  }
}
