// Each snapshot ends in a custom element, which hands it to the view in the nearest anchor.

import { catchUp, hear, incomplete, ownSource, running } from "./follow.js";
import { pause } from "./sources.js";
import { make } from "./text.js";
import { View, shareKeys } from "./view.js";

/** @type {WeakMap<Element, View>} */
const views = new WeakMap();

/** @param {HTMLElement} marker */
function nearestAnchor(marker) {
  const selector = `.nbq-anchor[data-run="${CSS.escape(marker.dataset.run ?? "")}"]`;
  for (let around = marker.parentNode; around; around = around.parentNode) {
    const before = [...around.querySelectorAll(selector)].filter(
      (anchor) => marker.compareDocumentPosition(anchor) & Node.DOCUMENT_POSITION_PRECEDING,
    );
    if (before.length) return /** @type {HTMLElement} */ (before.at(-1));
  }
}

/** A redraw brings a new anchor. The old one takes its place, with its open rows. @param {HTMLElement} anchor */
function viewOf(anchor) {
  const earlier = running.get(anchor.dataset.run ?? "");
  if (earlier && !earlier.anchor.isConnected && !views.has(anchor)) {
    anchor.replaceWith(earlier.anchor);
    earlier.restorePlace();
    return earlier;
  }
  const view = views.get(anchor) ?? new View(anchor, catchUp);
  views.set(anchor, view);
  return view;
}

class Marker extends HTMLElement {
  static hear = hear;
  isUsed = false;

  async connectedCallback() {
    // Outputs render on their own schedules, so the anchor may come a little later.
    for (let tries = 0; tries < 40 && this.isConnected && !this.isUsed; tries++) {
      const anchor = nearestAnchor(this);
      if (anchor) this.handTo(viewOf(anchor));
      else await pause(50);
    }
  }

  /** @param {View} view */
  handTo(view) {
    const { run = "", updated } = this.dataset;
    const hide = () => this.parentElement?.toggleAttribute("hidden", true);
    this.isUsed = true;
    if (updated) running.set(run, view);
    else running.delete(run);
    view.wasAway = incomplete.has(run);
    if (view.received) hide();
    view.later(() => view.update(this).then(hide));
    if (updated && view.received === 1) keepForReload(this.localName);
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
  });
  customElements.define(name, Marker);
}
