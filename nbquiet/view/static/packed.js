// Answers for a log that travels in the notebook. pages.py answers the same from a journal.

import { withoutEscapes } from "./text.js";

/** @typedef {{row: string | null, level: number, text: string}} Query */
/** @typedef {{total: number, offset: number, partial?: boolean, lines: [number, string, boolean][]}} Page */
/**
 * @typedef {object} Source
 * @property {(query: Query, offset: number, line?: number) => Promise<Page>} page
 * @property {() => Promise<Blob>} text
 */

export const PAGE_LINES = 100;
const HIDDEN = 1;
const LONGEST_LINE = 20000;
const LARGEST_LOG = 300e6; // unpacked, with its labels

/** @param {string} base64 */
async function gunzip(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  let size = 0;
  const limit = new TransformStream({
    transform(chunk, output) {
      size += chunk.length;
      if (size > LARGEST_LOG) throw new Error("too large");
      output.enqueue(chunk);
    },
  });
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")).pipeThrough(limit);
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** A progress bar is shown as its last frame. @param {string} line */
function readable(line) {
  let text = line.replace(/\r$/, "");
  if (line.split(/[\r\x08]+(?=[^\r\x08])/).length > 4) {
    const frame = line.replace(/[\r\x08]+$/, "").split("\r").at(-1) ?? "";
    text = frame.split(/(\x08+)/).reduce((shown, part) => (part[0] === "\b" ? shown.slice(0, -part.length) : shown + part), "");
  }
  return text.length > LONGEST_LINE ? `${text.slice(0, LONGEST_LINE - 6003)} … ${text.slice(-6000)}` : text;
}

/** @param {string} base64 @returns {Promise<Source>} */
export async function packedSource(base64) {
  const bytes = await gunzip(base64).catch(() => {
    throw new Error("The log saved in this notebook cannot be unpacked here.");
  });
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const start = bytes.indexOf(10) + 1;
  const header = JSON.parse(decoder.decode(bytes.subarray(0, start)));
  const labels = new Uint32Array(bytes.slice(start, start + 4 * header.lines).buffer);
  const lines = decoder.decode(bytes.subarray(start + 4 * header.lines)).split("\n");
  let asked = "";
  /** @type {number[]} */
  let numbers = [];

  /** @param {Query} query */
  function results({ row, level, text }) {
    const wanted = new Set();
    for (const [label, group] of Object.entries(header.labels)) {
      if (group[1] >= level && (row === null || (group[0] === row && +label & HIDDEN))) wanted.add(+label);
    }
    const needle = text.toLowerCase();
    /** @type {number[]} */
    const found = [];
    labels.forEach((label, number) => {
      if (!wanted.has(label)) return;
      if (!needle || withoutEscapes(lines[number]).toLowerCase().includes(needle)) found.push(number);
    });
    return found;
  }

  return {
    async page(query, offset, line) {
      if (asked !== JSON.stringify(query)) [asked, numbers] = [JSON.stringify(query), results(query)];
      if (line !== undefined) offset = numbers.findIndex((number) => number >= line);
      const last = Math.max(0, numbers.length - 1);
      offset = Math.floor((offset < 0 ? last : Math.min(offset, last)) / PAGE_LINES) * PAGE_LINES;
      return {
        total: numbers.length,
        offset,
        lines: numbers.slice(offset, offset + PAGE_LINES).map((n) => [n, readable(lines[n]), !!(labels[n] & HIDDEN)]),
      };
    },
    async text() {
      const unended = new Set(header.unended);
      const all = results({ row: null, level: 0, text: "" });
      return new Blob([all.map((number) => lines[number] + (unended.has(number) ? "" : "\n")).join("")]);
    },
  };
}
