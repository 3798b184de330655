// The lines that the page itself holds, in a cell's outputs.
// view/log_pages.py answers the same questions from a journal.

import { grouped, isFailure, withoutEscapes } from "./text.js";

/** @typedef {{row: string | null, level: number, text: string, whole?: boolean, start?: number, stop?: number, at?: number}} Query */
/** @typedef {{total: number, offset: number, partial?: boolean, lacks?: string, lines: Line[], tables?: Table[]}} Page */
/** A line's number, its text, and whether it is hidden. A part of a long line has its start and the whole length too.
 * @typedef {[number, string, boolean, number?, number?]} Line */
/** @typedef {{start: number, stop: number, header: string[]}} Table */
/** @typedef {{first: number, labels: Uint32Array, unended: Set<number>, readonly text: string}} Part */
/**
 * @typedef {object} Source
 * @property {(query: Query, offset: number, line?: number, atTop?: boolean) => Promise<Page>} page
 * @property {() => Promise<Blob>} text
 * @property {() => string} [lacks]
 */

export const PAGE_LINES = 100;
const HIDDEN = 1;
export const MUTED = 4;
const GROUP_SHIFT = 5;
const STREAM = 24;
const DISPLAY = 16;
const ERROR = 40;
export const LONGEST_LINE = 20000;
const BEFORE_A_MATCH = 200;

/** A progress bar is shown as its last frame. @param {string} line */
function readable(line) {
  let text = line.replace(/\r$/, "");
  if (line[0] === "\r" || line.split(/[\r\x08]+(?=[^\r\x08])/).length > 4) {
    const frame = line.replace(/[\r\x08]+$/, "").split("\r").at(-1) ?? "";
    text = frame.split(/(\x08+)/).reduce((shown, part) => (part[0] === "\b" ? shown.slice(0, -part.length) : shown + part), "");
  }
  return text;
}

/** @param {number} number @param {string} line @param {boolean} hidden @param {Query} query @returns {Line} */
function lineOrPart(number, line, hidden, query) {
  if (line.length <= LONGEST_LINE) return [number, line, hidden];
  const text = withoutEscapes(line);
  const start = query.at ?? Math.max(0, text.toLowerCase().indexOf(query.text.toLowerCase()) - BEFORE_A_MATCH);
  return [number, text.slice(start, start + LONGEST_LINE), hidden, start, text.length];
}

/** @type {WeakMap<import("./packed_blocks.js").Block, Part>} */
const parts = new WeakMap();

/** A block's text is unpacked only once it is needed. @param {import("./packed_blocks.js").Block} block */
function partOf(block) {
  /** @type {string | undefined} */
  let text;
  const part = parts.get(block) ?? {
    first: block.fields.first,
    labels: block.labels,
    unended: new Set(block.fields.unended),
    get text() {
      text ??= block.lines().join("\n");
      return text;
    },
  };
  parts.set(block, part);
  return part;
}

export class Log {
  /** @type {Part[]} */
  parts = [];
  /** The row and the level of each group that labels name. @type {[string, number][]} */
  rows = [];
  /** The ranges of lines in sight. @type {number[][]} */
  sight = [];
  /** Each table's range of lines, and how many of them are its header. @type {number[][]} */
  tables = [];
  first = 0; // The user has cleared the lines before this one.
  isOpen = false; // The cell may have written more lines than the page has heard of.
  lines = 0; // The cell has written so many lines, as far as the page has heard.
  hasDisplays = false; // The text of displays is part of the log only if some have folded.
  version = 0; // This counts the changes to what a row holds.
  /** @type {WeakMap<Query, {version: number, found: WeakMap<Part, Uint32Array>}>} */
  results = new WeakMap();
  /** @type {[Part?, string[]?]} */
  split = [];

  /** Take all of a cell's blocks, in place of those before. @param {import("./packed_blocks.js").Block[]} blocks */
  load(blocks) {
    const { first = 0, lines = 0, rows = [], sight = [], tables = [], displays } = blocks.filter(({ kind }) => kind === "index").at(-1)?.fields ?? {};
    const pages = new Map(blocks.filter(({ kind }) => kind === "lines").map((block) => [block.fields.first, partOf(block)]));
    let stop = first;
    this.parts = [];
    for (const part of [...pages.values()].sort((a, b) => a.first - b.first)) {
      if (part.first < stop) continue;
      this.parts.push(part);
      stop = part.first + part.labels.length;
    }
    if (String([rows, sight, displays]) !== String([this.rows, this.sight, this.hasDisplays])) this.version++;
    Object.assign(this, { first, rows, sight, tables, hasDisplays: displays, lines: Math.max(lines, stop) });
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
    return this.lines > 0 && !this.gaps().length;
  }

  lacks() {
    const gaps = this.gaps();
    const count = grouped(gaps.reduce((sum, [from, to]) => sum + to - from, 0));
    const missing = [
      gaps.length && `${gaps.length > 1 ? `${count} of ` : ""}lines ${grouped(gaps[0][0] + 1)} to ${grouped(gaps[gaps.length - 1][1])}`,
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
    return part && readable(this.linesOf(part)[number - part.first]).slice(0, LONGEST_LINE);
  }

  /** @param {Part} part @param {number} place */
  isHidden({ first, labels }, place) {
    return !!(labels[place] & HIDDEN) && !this.sight.some(([from, to]) => from <= first + place && first + place < to);
  }

  /** The places in a part that answer a query. @param {Query} query @param {Part} part */
  found(query, part) {
    let known = this.results.get(query);
    if (!known || (known.version !== this.version && (query.row !== null || query.level || this.hasDisplays))) {
      known = { version: this.version, found: new WeakMap() };
      this.results.set(query, known);
    }
    let found = known.found.get(part);
    if (!found) {
      const needle = query.text.toLowerCase();
      const text = needle && withoutEscapes(part.text).toLowerCase();
      const lines = needle && text.includes(needle) ? text.split("\n") : [];
      const words = query.whole && new RegExp(`(?:(?<![\\w./-])|(?=\\W))${needle.replace(/[^\w ]/g, "\\$&")}(?!\\w)`);
      const has = (/** @type {string} */ line) => (words ? words.test(line) : line.includes(needle));
      const seen = this.sight.some(([from, to]) => from < part.first + part.labels.length && to > part.first);
      found = part.labels.map((_, place) => place).filter((place) => {
        const label = part.labels[place];
        if (needle && !has(lines[place] ?? "")) return false;
        if ((label & STREAM) === DISPLAY && !this.hasDisplays) return false;
        if (label & MUTED || part.first + place < (query.start ?? 0) || part.first + place >= (query.stop ?? Infinity)) return false;
        const [row, level] = this.rows[label >> GROUP_SHIFT] ?? ["", 0];
        const inRow = query.row === null || (row === query.row && (seen ? this.isHidden(part, place) : label & HIDDEN));
        return inRow && (level >= query.level || (query.level === ERROR && isFailure(this.linesOf(part)[place])));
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
        lines.push(lineOrPart(part.first + place, readable(this.linesOf(part)[place]), this.isHidden(part, place), query));
      }
      skip = Math.max(0, skip - found.length);
    }
    return { total, offset, lines, lacks: this.lacks() };
  }

  async text() {
    const all = { row: null, level: 0, text: "" };
    const gaps = new Map(this.gaps().map(([from, to]) => [to, `⋮ ${grouped(to - from)} lines that this page lacks\n`]));
    const texts = this.parts.map((part) => {
      const lines = [...this.found(all, part)].map((place) => this.linesOf(part)[place] + (part.unended.has(part.first + place) ? "" : "\n"));
      return (gaps.get(part.first) ?? "") + lines.join("");
    });
    return new Blob([...texts, gaps.get(this.lines) ?? "", this.isOpen ? "⋮ The cell may have written more lines.\n" : ""]);
  }
}
