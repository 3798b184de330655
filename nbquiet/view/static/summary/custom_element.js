// Each summary ends in a custom element, which hands it to its view. That lives in the summary's
// anchor, or in the summary itself if it has none.

import { catchUp, findMissed, hear, incomplete, ownSource, running } from "./reload.js";
import { make } from "../log/text.js";
import { View, shareKeys } from "./view.js";
import { fillWords } from "../words.js";

const REDRAW_MS = 2000; // A redraw takes less time than this.
const TEXT_FRAMES = 4;

/** @param {number} frames @param {() => void} work */
function afterFrames(frames, work) {
  requestAnimationFrame(frames > 1 ? () => afterFrames(frames - 1, work) : work);
}

/** @type {WeakMap<Element, View>} */
const views = new WeakMap();

/** @param {HTMLElement} summary */
function anchorOf(summary) {
  const all = [...document.querySelectorAll(".nbq-anchor, .nbq-saved")];
  const before = all[all.indexOf(summary) - 1];
  const isFree = before?.matches(".nbq-anchor") && !before.closest(".nbq-saved") && !views.get(before)?.isHeld;
  return isFree && (summary.dataset.parts || views.has(before)) ? /** @type {HTMLElement} */ (before) : undefined;
}

/** The view that a redraw has just taken out of this summary's cell, with its open rows. @param {HTMLElement} summary */
function earlierView(summary) {
  const { run = "", updated } = summary.dataset;
  const isOut = (/** @type {View} */ view) => view.isHeld || !view.anchor.isConnected;
  const wasHere = (/** @type {View} */ view) => Date.now() - view.leftAt < REDRAW_MS && view.around.find((each) => each.isConnected)?.contains(summary);
  return [...running].find(([name, view]) => isOut(view) && (name === run || (!updated && wasHere(view))))?.[1];
}

/** @param {HTMLElement} summary */
function viewFor(summary) {
  const anchor = anchorOf(summary);
  const known = anchor && views.get(anchor);
  if (known) return known;
  const view = earlierView(summary) ?? new View(make("div", { className: "nbq-anchor" }), catchUp);
  const move = () => {
    if (!(anchor ?? summary).isConnected) return;
    view.moveTo(anchor?.parentNode ?? summary, anchor ?? null);
    anchor?.remove();
  };
  // JupyterLab draws the text above a summary some frames later, so a held view waits for that.
  if (view.isHeld) afterFrames(TEXT_FRAMES, move);
  else move();
  views.set(view.anchor, view);
  return view;
}

class Marker extends HTMLElement {
  static hear = hear;
  /** @type {View | undefined} */
  view;

  connectedCallback() {
    const summary = /** @type {HTMLElement | null} */ (this.closest(".nbq-saved"));
    if (!summary || this.view) return;
    const { run = "", updated } = summary.dataset;
    const view = viewFor(summary);
    const snapshot = /** @type {HTMLElement} */ (summary.firstElementChild);
    this.view = view;
    fillWords(summary);
    for (const [name, each] of running) if (each === view) running.delete(name);
    if (updated) running.set(run, view);
    if (updated && !view.received) keepForReload(this.localName);
    view.wasAway ||= incomplete.has(run);
    snapshot.hidden = view.received > 0;
    view.later(async () => {
      await view.update(summary);
      snapshot.hidden = true;
    });
  }

  disconnectedCallback() {
    if (this.view) this.view.leftAt = Date.now();
  }
}

/** A page that is reloaded before it was saved has no other copy of this script. @param {string} name */
function keepForReload(name) {
  try {
    sessionStorage.setItem(name, ownSource.text);
  } catch {
    // A sandboxed frame has no storage.
  }
}

/** @param {string} name @param {string} style */
export function define(name, style) {
  if (customElements.get(name)) return;
  ownSource.text = document.currentScript?.textContent ?? "";
  document.head.append(make("style", { textContent: style }));
  addEventListener("keydown", shareKeys, true);
  document.addEventListener("selectionchange", () => {
    for (const view of running.values()) view.noteSelection();
  });
  addEventListener("nbquietpager", () => {
    for (const anchor of document.querySelectorAll(".nbq-anchor")) views.get(anchor)?.refresh();
    findMissed();
  });
  findMissed();
  customElements.define(name, Marker);
}
