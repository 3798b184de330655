// The lines that the page itself holds: a saved log, or the parts that a running cell has pushed.
// view/log_pages.py answers the same questions from a journal.

import { grouped, withoutEscapes } from "./text.js";

/** @typedef {{row: string | null, level: number, text: string, whole?: boolean, start?: number, stop?: number}} Query */
/** @typedef {{total: number, offset: number, partial?: boolean, lacks?: string, lines: [number, string, boolean][]}} Page */
/** @typedef {{first: number, labels: Uint32Array, text: string, leftOut: number}} Part */
/**
 * @typedef {object} Source
 * @property {(query: Query, offset: number, line?: number, atTop?: boolean) => Promise<Page>} page
 * @property {() => Promise<Blob>} text
 * @property {() => string} [lacks]
 */

export const PAGE_LINES = 100;
const HIDDEN = 1;
const MUTED = 4;
const GROUP_SHIFT = 5;
const LEFT_OUT = 6; // The line is elsewhere.
const LONGEST_LINE = 20000;
const MOST_HELD = 40e6; // The page holds at most this many characters of a running log.
const START = 1e6; // So many characters of the log's start are never let go.

/** A progress bar is shown as its last frame. @param {string} line */
function readable(line) {
  let text = line.replace(/\r$/, "");
  if (line[0] === "\r" || line.split(/[\r\x08]+(?=[^\r\x08])/).length > 4) {
    const frame = line.replace(/[\r\x08]+$/, "").split("\r").at(-1) ?? "";
    text = frame.split(/(\x08+)/).reduce((shown, part) => (part[0] === "\b" ? shown.slice(0, -part.length) : shown + part), "");
  }
  return text.length > LONGEST_LINE ? `${text.slice(0, LONGEST_LINE - 6003)} … ${text.slice(-6000)}` : text;
}

/** @param {Part} part */
const weight = (part) => part.text.length + 8 * part.labels.length + 500;

export class Log {
  /** @type {Part[]} */
  parts = [];
  /** The row and the level of each group that labels name. @type {Record<number, [string, number]>} */
  rows = {};
  /** The ranges of lines in sight, where the labels do not say. @type {number[][]} */
  sight = [];
  first = 0; // The user has cleared the lines before this one.
  isOpen = false; // The cell may have written more lines than the page has heard of.
  lines = 0; // The cell has written so many lines, as far as the page has heard.
  unended = new Set();
  version = 0; // This counts the changes to what a row holds.
  /** @type {WeakMap<Query, {version: number, found: WeakMap<Part, Uint32Array>}>} */
  results = new WeakMap();
  /** @type {[Part?, string[]?]} */
  split = [];

  /** Take those of a block's lines that are new. @param {import("./packed_blocks.js").Block} block */
  add({ fields: { first, unended }, labels, lines }) {
    this.lines = Math.max(this.lines, first + labels.length);
    for (const number of unended) this.unended.add(number);
    for (const gap of this.gaps()) {
      const [from, to] = [Math.max(gap[0] - first, 0), Math.min(gap[1] - first, labels.length)];
      if (from >= to) continue;
      const own = labels.slice(from, to);
      const leftOut = own.filter((label) => (label & 7) === LEFT_OUT).length;
      this.parts.push({ first: first + from, labels: own, text: lines().slice(from, to).join("\n"), leftOut });
    }
    this.parts.sort((a, b) => a.first - b.first);
  }

  /** Let go of a running log's middle, once it is large. */
  trim() {
    let [held, kept] = [0, 0];
    for (const part of this.parts) {
      held += weight(part);
      if (held <= START) kept++;
    }
    while (held > MOST_HELD && this.parts.length > kept + 1) held -= weight(this.parts.splice(kept, 1)[0]);
  }

  /** @param {{first: number, lines: number, rows: Record<number, [string, number]>, sight?: number[][]}} index */
  describe({ first, lines, rows, sight = [] }) {
    this.first = first;
    this.parts = this.parts.filter((part) => part.first >= first);
    const moved = Object.entries(rows).some(([group, row]) => this.rows[+group]?.[0] !== row[0]);
    if (moved || String(sight) !== String(this.sight)) this.version++;
    Object.assign(this.rows, rows);
    this.lines = Math.max(this.lines, lines);
    this.sight = sight;
  }

  /** The ranges of lines that the page lacks. */
  gaps() {
    let next = this.first;
    return [...this.parts, { first: this.lines, labels: [] }].flatMap(({ first, labels }) => {
      const gap = first > next ? [[next, first]] : [];
      next = first + labels.length;
      return gap;
    });
  }

  get isWhole() {
    return this.lines > 0 && !this.gaps().length && !this.parts.some((part) => part.leftOut);
  }

  lacks() {
    const gaps = this.gaps();
    const count = grouped(gaps.reduce((sum, [from, to]) => sum + to - from, 0));
    const leftOut = this.parts.reduce((sum, part) => sum + part.leftOut, 0);
    const missing = [
      gaps.length && `${gaps.length > 1 ? `${count} of ` : ""}lines ${grouped(gaps[0][0] + 1)} to ${grouped(gaps[gaps.length - 1][1])}`,
      leftOut && `${grouped(leftOut)} of the lines that the cell or its widgets show`,
      this.isOpen && `any lines after line ${grouped(this.lines)}`,
    ].filter(Boolean);
    return missing.length ? `This page lacks ${missing.join(", and ")}.` : "";
  }

  /** @param {Part} part */
  linesOf(part) {
    if (this.split[0] !== part) this.split = [part, part.text.split("\n")];
    return this.split[1] ?? [];
  }

  /** @param {number} number */
  lineAt(number) {
    const part = this.parts.find(({ first, labels }) => first <= number && number < first + labels.length);
    return part && readable(this.linesOf(part)[number - part.first]);
  }

  /** @param {Part} part @param {number} place */
  isHidden({ first, labels }, place) {
    return !!(labels[place] & HIDDEN) && !this.sight.some(([from, to]) => from <= first + place && first + place < to);
  }

  /** The places in a part that answer a query. @param {Query} query @param {Part} part */
  found(query, part) {
    let known = this.results.get(query);
    if (!known || (known.version !== this.version && (query.row !== null || query.level))) {
      known = { version: this.version, found: new WeakMap() };
      this.results.set(query, known);
    }
    let found = known.found.get(part);
    if (!found) {
      const needle = query.text.toLowerCase();
      const text = needle && withoutEscapes(part.text).toLowerCase();
      const lines = needle && text.includes(needle) ? text.split("\n") : [];
      const words = query.whole && new RegExp(`(?<![\\w./-])${needle.replace(/[^\w ]/g, "\\$&")}(?!\\w)`);
      const has = (/** @type {string} */ line) => (words ? words.test(line) : line.includes(needle));
      const seen = this.sight.some(([from, to]) => from < part.first + part.labels.length && to > part.first);
      found = part.labels.map((_, place) => place).filter((place) => {
        const label = part.labels[place];
        if (needle && !has(lines[place] ?? "")) return false;
        if (label & MUTED || part.first + place < (query.start ?? 0) || part.first + place >= (query.stop ?? Infinity)) return false;
        const [row, level] = this.rows[label >> GROUP_SHIFT] ?? ["", 0];
        const inRow = query.row === null || (row === query.row && (seen ? this.isHidden(part, place) : label & HIDDEN));
        return inRow && level >= query.level;
      });
      known.found.set(part, found);
    }
    return found;
  }

  /** @param {Query} query @param {number} offset @param {number} [line] @param {boolean} [atTop] @returns {Promise<Page>} */
  async page(query, offset, line, atTop) {
    let total = 0;
    let before = 0;
    for (const part of this.parts) {
      const found = this.found(query, part);
      total += found.length;
      if (line !== undefined && part.first < line) {
        before += part.first + part.labels.length <= line ? found.length : found.filter((place) => part.first + place < line).length;
      }
    }
    offset = Math.max(0, Math.min(line === undefined ? (offset < 0 ? total : offset) : before, total - 1));
    if (!atTop) offset -= offset % PAGE_LINES;
    /** @type {Page["lines"]} */
    const lines = [];
    let skip = offset;
    for (const part of this.parts) {
      const found = this.found(query, part);
      for (const place of found.subarray(skip, skip + PAGE_LINES - lines.length)) {
        lines.push([part.first + place, readable(this.linesOf(part)[place]), this.isHidden(part, place)]);
      }
      skip = Math.max(0, skip - found.length);
    }
    return { total, offset, lines, lacks: this.lacks() };
  }

  async text() {
    const all = { row: null, level: 0, text: "" };
    const gaps = new Map(this.gaps().map(([from, to]) => [to, `⋮ ${grouped(to - from)} lines that this page lacks\n`]));
    const texts = this.parts.map((part) => {
      const lines = [...this.found(all, part)].map((place) => this.linesOf(part)[place] + (this.unended.has(part.first + place) ? "" : "\n"));
      return (gaps.get(part.first) ?? "") + lines.join("");
    });
    return new Blob([...texts, gaps.get(this.lines) ?? "", this.isOpen ? "⋮ The cell may have written more lines.\n" : ""]);
  }
}
