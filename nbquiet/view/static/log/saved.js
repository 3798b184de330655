// Reads what a cell's outputs hold: the blocks in its carriers, and those in its summary.

import { Log, MUTED } from "./log.js";
import { blocksIn, unpack } from "./packed_blocks.js";
import { pause } from "./sources.js";

/** @typedef {import("./packed_blocks.js").Block} Block */

const CARRIERS_MS = 2000; // A new summary's carriers follow it sooner than this.
const POLL_MS = 50;

/** The carriers that follow a summary. Colab adds each new one beside the old. @param {Element} summary */
function carriersOf(summary) {
  const all = [...document.querySelectorAll(".nbq-saved, .nbq-part")];
  const after = /** @type {any[]} */ (all.slice(all.indexOf(summary) + 1));
  const next = after.findIndex((each) => each.matches(".nbq-saved"));
  const carriers = [];
  for (const carrier of after.slice(0, next < 0 ? undefined : next)) {
    carriers[carrier.place]?.remove();
    carriers[carrier.place] = carrier;
  }
  return carriers;
}

/** A plain summary's list, as it was written. @param {Node} node @returns {string} */
function textOf(node) {
  if (node instanceof Comment) return node.data && `\x1b[${node.data}`;
  return /** @type {any} */ (node).word ?? node.nodeValue ?? [...node.childNodes].map(textOf).join("");
}

export class Saved {
  log = new Log();
  /** Each block that has been unpacked, by its start and its size. @type {Map<string, Promise<Block>>} */
  known = new Map();
  /** @type {Promise<Block[]> | undefined} */
  reading;
  /** @type {HTMLElement | undefined} */
  summary;

  /** @param {HTMLElement} summary the latest one */
  follow(summary) {
    this.summary = summary;
    this.reading = undefined;
  }

  /** Where a kind of block comes again, the later one counts. */
  blocks() {
    this.reading ??= this.read().catch((error) => {
      this.reading = undefined;
      throw error;
    });
    return this.reading;
  }

  /** @param {string} kind */
  async last(kind) {
    return (await this.blocks()).filter((block) => block.kind === kind).at(-1);
  }

  async lines() {
    await this.blocks();
    return this.log;
  }

  /** @returns {Promise<Block[]>} */
  async read() {
    const summary = /** @type {HTMLElement} */ (this.summary);
    const { parts = 0, updated } = summary.dataset;
    const found = () => Array.from(carriersOf(summary).slice(0, +parts));
    const hasAll = () => found().filter(Boolean).length === +parts;
    for (let waited = 0; waited < CARRIERS_MS && summary.isConnected && !hasAll(); waited += POLL_MS) await pause(POLL_MS);
    if (summary !== this.summary) return this.blocks();
    if (!hasAll() && !updated) throw new Error("Part of what is saved is in outputs of this cell that the page has not drawn. Show all of its outputs, and try again.");
    const texts = found().map((carrier) => (carrier ? String(carrier.log).slice(6, -1).replaceAll("\n//", "\n").slice(1) : ""));
    const known = new Map();
    for (const text of blocksIn(texts.join("") + (summary.querySelector(".nbq-blocks")?.textContent ?? ""))) {
      const name = `${text.length} ${text.slice(0, 2000)} ${text.slice(-200)}`;
      const block = this.known.get(name) ?? unpack(text);
      known.delete(name);
      known.set(name, block);
    }
    this.known = known;
    const blocks = await Promise.all(known.values()).catch(() => Promise.reject(new Error("What this notebook has saved cannot be unpacked here.")));
    const lines = [...summary.querySelectorAll(".nbq-snapshot .nbq-list")].flatMap((list) => textOf(list).split("\n"));
    if (summary === this.summary) this.log.load(blocks.map((block) => (lines.length && block.kind === "lines" ? listed(block, lines) : block)));
    return blocks;
  }
}

/** A plain summary's block has only the labels of its lines. @param {Block} block @param {string[]} texts @returns {Block} */
function listed(block, texts) {
  const lines = Array.from(block.labels, (label) => (label & MUTED ? "" : (texts.shift() ?? "")));
  return { ...block, lines: () => lines };
}
