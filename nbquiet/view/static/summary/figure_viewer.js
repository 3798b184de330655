// The gallery of the folded figures and tables that a notebook holds. Each is drawn as it comes into view.

import { recordsIn } from "../log/packed_blocks.js";
import { ask } from "../log/sources.js";
import { button, grouped, make, visible, withoutEscapes } from "../log/text.js";

const LARGEST_MARKUP = 2e6; // At most so many characters are drawn.
const CAPTION = 200; // A figure is found by so many lines on either side.
const SHOWN_LINES = 12; // An enlarged figure shows so many of them.
// text/captions.py has the same expression.
const MARKUP = /<\/?(?:[abiup]|h\d|[bh]r|em|strong|span|div|code|pre|font|small)\b[^<>]*>|^#+ |\*\*/g;
const NOT_DRAWN = "This draws only in a cell. To see it, save the notebook, run nbquiet restore on it, and open it again.";

/** A line of a caption without its markup. A rule has nothing left. @param {string} line */
export function asRead(line) {
  const text = line.replace(MARKUP, "").trim();
  return /[\p{L}\p{N}]/u.test(text) ? text : "";
}

/** @param {any} output */
function drawing(output) {
  const { data = output, metadata = {} } = output;
  /** @param {string} kind */
  const value = (kind) => [data[kind] ?? ""].flat().join("");
  const [said, markup] = [value("text/plain"), value("text/html")];
  const kind = Object.keys(data).find((each) => each.startsWith("image/"));
  if (kind) {
    const bytes = kind.endsWith("xml") ? `,${encodeURIComponent(value(kind))}` : `;base64,${value(kind)}`;
    const { width, height, alt = said } = metadata[kind] ?? {};
    const background = { light: "#fff", dark: "#111" }[/** @type {"light"} */ (metadata.needs_background)] ?? "";
    return make("img", { src: `data:${kind}${bytes}`, alt, ...(width ? { width } : height && { height }), style: `background:${background}` });
  }
  if (markup.length < LARGEST_MARKUP && !/<script/i.test(markup)) {
    const element = make("div", { innerHTML: markup });
    // An empty element is one that a script was to fill.
    if (wordsOf({ "text/html": markup }).trim() || element.querySelector("img, svg, iframe, video, audio")) return element;
  }
  const isText = Object.keys(data).every((each) => each.startsWith("text/") && each !== "text/html");
  const text = value("text/markdown") || value("text/latex") || said;
  return make("pre", { className: "nbq-lines" }, [isText ? "" : NOT_DRAWN, text.slice(0, LARGEST_MARKUP)].join("\n\n").trim());
}

/** @param {any} output */
function wordsOf(output) {
  const { data = output } = output;
  return [data["text/html"] ?? data["text/markdown"] ?? data["text/plain"] ?? ""].flat().join("").replace(/<(style|script).*?<\/\1>|<[^<>]*>/gs, " ");
}

/** A figure's caption is its lines from `start` to `stop`. @typedef {{number: number, start: number, stop: number, caption: string[], text: string}} Figure */
/** @typedef {Figure & {element: HTMLElement, said: string, enlarge: (wanted?: boolean) => void}} Thumbnail */

export class Gallery {
  /** @param {import("../log/saved.js").Saved} saved @param {() => import("../log/sources.js").State} state */
  constructor(saved, state) {
    this.saved = saved;
    this.state = state;
    /** @type {Promise<Thumbnail[]> | undefined} */
    this.thumbnails = undefined;
    /** Each place has a function that gets its output. @type {WeakMap<Element, () => Promise<any>>} */
    this.outputs = new WeakMap();
    this.needle = this.lacks = "";
    this.status = make("div", { className: "nbq-bar nbq-status", role: "status" });
    this.grid = make("div", { className: "nbq-grid-of-figures" });
    this.element = make("div", { className: "nbq-figures nbq-own", hidden: true }, this.grid, this.status);
    this.watcher = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries) {
        if (isIntersecting && !target.firstChild) this.outputs.get(target)?.().then((output) => target.replaceChildren(drawing(output)), console.error);
        if (!isIntersecting && !target.closest(".nbq-large")) target.replaceChildren();
      }
    }, { root: this.grid, rootMargin: "200px" });
  }

  async read() {
    this.watcher.disconnect();
    const thumbnails = await (this.state().view ? this.served() : this.held());
    this.grid.replaceChildren(...thumbnails.map(({ element }) => element));
    return thumbnails;
  }

  /** A run that shows itself gets each figure from the kernel. @returns {Promise<Thumbnail[]>} */
  async served() {
    const get = (/** @type {object} */ request) => ask(this.state(), request, (notice) => { this.status.textContent = notice; });
    const { figures } = await get({ want: "figures" });
    return figures.map((/** @type {Figure} */ figure) => this.thumbnail(figure, () => get({ want: "figure", number: figure.number })));
  }

  async held() {
    const [blocks, log] = [await this.saved.blocks(), await this.saved.lines()];
    const records = [];
    for (const block of blocks.filter(({ kind }) => kind === "records")) {
      for (const [place, record] of recordsIn(block.lines()).entries()) records[block.fields.first + place] = record;
    }
    const missing = (await this.saved.last("index"))?.fields.lacks;
    this.lacks = missing ? ` The notebook had no room for ${grouped(missing)} more.` : "";
    const labels = (await this.saved.last("captions"))?.labels ?? [];
    const thumbnails = [];
    for (let at = 0, record = 0; at < labels.length; at += 3) {
      record += labels[at];
      const { output, line, figure } = records[record] ?? {};
      if (!output || !figure) continue;
      const [start, stop] = [line - labels[at + 1], line + labels[at + 2]];
      const caption = [];
      for (let each = Math.max(start, line - CAPTION); each < Math.min(stop, line + CAPTION); each++) caption.push(withoutEscapes(log.lineAt(each) ?? ""));
      thumbnails.push(this.thumbnail({ number: at / 3 + 1, start, stop, caption, text: wordsOf(output) }, async () => output));
    }
    return thumbnails;
  }

  /** @param {Figure} figure @param {() => Promise<any>} output @returns {Thumbnail} */
  thumbnail(figure, output) {
    const place = make("div", { className: "nbq-figure" });
    const lines = figure.caption.map(asRead).filter(Boolean);
    const caption = lines.slice(0, SHOWN_LINES).map((line) => visible(line.slice(0, 300))).join("\n");
    const enlarge = (wanted = !element.matches(".nbq-large")) => {
      toggler.ariaExpanded = String(element.classList.toggle("nbq-large", wanted));
      element.scrollIntoView({ block: "nearest" });
    };
    const toggler = make("button", { type: "button", onclick: () => enlarge(), ariaExpanded: "false", title: caption }, make("i", {}, `#${figure.number} `), caption);
    const element = make("div", { className: "nbq-thumbnail" }, toggler, place);
    place.onclick = () => getSelection()?.isCollapsed && enlarge();
    this.outputs.set(place, output);
    this.watcher.observe(place);
    return { ...figure, element, enlarge, said: [...figure.caption, ...lines, figure.text].join("\n").toLowerCase() };
  }

  /** Give the first listed line of each caption a button for its figure. @param {Element} list @param {() => void} open shows the gallery */
  async link(list, open) {
    if (this.state().updated && !this.thumbnails) return; // They would be read anew for each update.
    this.thumbnails ??= this.read();
    const lines = /** @type {HTMLElement[]} */ ([...list.querySelectorAll(".nbq-line")]);
    const numbers = lines.map((line) => Number(line.dataset.line));
    for (const { start, stop, number, element, enlarge } of await this.thumbnails) {
      const line = lines[numbers.findIndex((each) => start <= each && each < stop)];
      if (!line || line.querySelector(".nbq-link")) continue;
      const follow = async () => {
        open();
        await this.show(element.hidden ? "" : this.needle);
        enlarge(true);
        element.querySelector("button")?.focus();
      };
      line.append(Object.assign(button(`Show figure #${number}`, follow), { className: "nbq-link" }));
    }
  }

  /** Show those whose captions or values have the needle, and say how many do. */
  async show(needle = this.needle) {
    this.needle = needle;
    try {
      this.thumbnails ??= this.read();
      const all = await this.thumbnails;
      for (const { element, said } of all) element.hidden = !said.includes(this.needle);
      const count = all.filter(({ element }) => !element.hidden).length;
      this.status.textContent = `${this.needle ? `${grouped(count)} of ${grouped(all.length)} figures match. ` : ""}A click shows one at its full size.${this.lacks}`;
      return count;
    } catch (error) {
      this.thumbnails = undefined;
      this.status.textContent = /** @type {Error} */ (error).message;
      return 0;
    }
  }
}
