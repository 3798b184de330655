// Fills in the words that HTML cannot hold as they are. view/escaping.py says why.

import { visible } from "./log/text.js";

/** @param {ParentNode} root */
export function fillWords(root) {
  for (const data of root.querySelectorAll(".nbq-words")) {
    const words = new Map(data.textContent?.split("\n").map((line) => [line.split(" ", 1)[0], line.replace(/^\d+ /, "")]));
    for (const gap of data.closest(".nbq-saved, .nbq-traceback")?.querySelectorAll("i.nbq-word") ?? []) {
      const word = words.get(gap.getAttribute("title") ?? "") ?? "…";
      gap.replaceWith(Object.assign(document.createElement("span"), { word, textContent: visible(word) }));
    }
  }
}
