// Each running snapshot ends in a custom element, which hands it to the view in the nearest anchor.
// A saved one has no such element. Each script that carries a part of its log adds one, with that part.

import { catchUp, findMissed, hear, incomplete, ownSource, running } from "./reload.js";
import { carriersNear, pause } from "../log/sources.js";
import { make } from "../log/text.js";
import { View, shareKeys } from "./view.js";

/** @type {WeakMap<Element, View>} */
const views = new WeakMap();

/** @param {HTMLElement} marker */
function nearestAnchor(marker) {
  const selector = `.nbq-anchor[data-run="${CSS.escape(marker.dataset.run ?? "")}"]`;
  for (let around = marker.parentNode; around; around = around.parentNode) {
    const before = [...around.querySelectorAll(selector)].filter(
      (anchor) => !views.get(anchor)?.isHeld && marker.compareDocumentPosition(anchor) & Node.DOCUMENT_POSITION_PRECEDING,
    );
    if (before.length) return /** @type {HTMLElement} */ (before.at(-1));
  }
  // A thread writes to a cell that has ended, and whose anchor has become a carrier.
  const anchor = make("div", { className: "nbq-anchor" });
  anchor.dataset.run = marker.dataset.run;
  carriersNear(marker, marker.dataset.run)[0]?.after(anchor);
  return anchor.isConnected ? anchor : undefined;
}

/** A redraw brings a new anchor. The old one takes its place, with its open rows. @param {HTMLElement} anchor */
function viewOf(anchor) {
  const earlier = running.get(anchor.dataset.run ?? "");
  if (earlier && (earlier.isHeld || !earlier.anchor.isConnected) && !views.has(anchor)) {
    earlier.moveTo(anchor.parentNode, anchor);
    anchor.remove();
    return earlier;
  }
  const view = views.get(anchor) ?? new View(anchor, catchUp);
  views.set(anchor, view);
  return view;
}

/** Bring finished summaries to life, or give them to the views that watched them run. @param {string} name */
function adopt(name) {
  for (const saved of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(`.nbq-saved[data-script="${name}"]:not(.nbq-taken)`))) {
    const { run = "", parts, pager } = saved.dataset;
    const watcher = running.get(run);
    if (!watcher && !parts && !pager) continue;
    saved.classList.add("nbq-taken");
    const view = watcher ?? new View(make("div", { className: "nbq-anchor" }), catchUp);
    const snapshot = /** @type {HTMLElement} */ (saved.firstElementChild);
    // A view that shows moves at once, since its own output is the next to be replaced.
    snapshot.hidden = view.received > 0;
    views.set(view.anchor, view);
    view.moveTo(saved, null);
    view.later(async () => {
      await view.update(saved.dataset, "", snapshot.innerHTML);
      snapshot.hidden = true;
      running.delete(run);
    });
  }
}

/** @type {MutationObserver | undefined} */
let observer;
let observerTimer = 0;

/** A finished summary may come in the next moments. An observer sees it before it is painted. @param {string} name */
function adoptSaved(name) {
  observer ??= new MutationObserver(() => adopt(name));
  observer.observe(document.body, { childList: true, subtree: true });
  clearTimeout(observerTimer);
  observerTimer = setTimeout(() => observer?.disconnect(), 3000);
  adopt(name);
}

class Marker extends HTMLElement {
  static hear = hear;
  isUsed = false;

  async connectedCallback() {
    if (!this.dataset.run) {
      this.className = "nbq-carrier";
      return adoptSaved(this.localName);
    }
    // Outputs render on their own schedules, so the anchor may come a little later.
    for (let tries = 0; tries < 40 && this.isConnected && !this.isUsed; tries++) {
      const anchor = nearestAnchor(this);
      if (anchor) this.handTo(viewOf(anchor));
      else await pause(50);
    }
  }

  disconnectedCallback() {
    if (this.dataset.run) adoptSaved(this.localName);
  }

  /** @param {View} view */
  handTo(view) {
    const { run = "" } = this.dataset;
    const hide = () => this.closest(".nbq-snapshot")?.toggleAttribute("hidden", true);
    this.isUsed = true;
    running.set(run, view);
    view.wasAway = incomplete.has(run);
    if (view.received) hide();
    else keepForReload(this.localName);
    view.later(() => view.update(this.dataset, this.previousSibling?.nodeValue ?? "").then(hide));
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
  // The style gives each finished summary an animation, and so tells of one that has no script of its own.
  addEventListener("animationstart", (event) => event.animationName === "nbq-seen" && adopt(name));
  customElements.define(name, Marker);
}
