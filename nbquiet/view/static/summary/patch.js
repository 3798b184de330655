// Makes a live tree match a new snapshot while disturbing as little as it can.

/** @param {Element} element */
export function holdsSelection(element) {
  const selection = getSelection();
  return !!selection && !selection.isCollapsed && selection.containsNode(element, true);
}

/** @param {Element} element */
const keyOf = (element) => element.getAttribute("data-key") ?? `${element.tagName} ${element.classList[0]}`;

/** @param {Element} live @param {Element} fresh */
export function patch(live, fresh) {
  for (const { name, value } of fresh.attributes) {
    if (name !== "open" && live.getAttribute(name) !== value) live.setAttribute(name, value);
  }
  // Text is replaced as a whole. Elements that only hold other elements are matched by key.
  const holdsText = [...fresh.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.nodeValue?.trim());
  if (holdsText || fresh.matches(".nbq-latest, .nbq-excerpt")) {
    if (live.innerHTML !== fresh.innerHTML && !holdsSelection(live)) live.replaceChildren(...fresh.childNodes);
    return;
  }
  const old = new Map([...live.children].filter((child) => !child.matches(".nbq-own")).map((c) => [keyOf(c), c]));
  /** @type {Element | undefined} */
  let previous;
  for (const child of [...fresh.children]) {
    const match = old.get(keyOf(child));
    old.delete(keyOf(child));
    if (match) patch(match, child);
    else if (previous) previous.after(child);
    else live.prepend(child);
    previous = match ?? child;
  }
  for (const gone of old.values()) {
    const inUse = gone.matches(".nbq-row[open], .nbq-turns > [open]") || (gone.matches(".nbq-row") && holdsSelection(gone));
    if (!inUse) gone.remove();
  }
}
