// The gallery of the folded figures and tables that a notebook holds. Each is drawn as it comes into view.

import { recordsIn } from "../log/packed_blocks.js";
import { ask } from "../log/sources.js";
import { button, grouped, make, withoutEscapes } from "../log/text.js";

const LARGEST_MARKUP = 2e6; // At most so many characters are drawn.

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
  if (markup && markup.length < LARGEST_MARKUP && !/<script/i.test(markup)) return make("div", { innerHTML: markup });
  const note = Object.keys(data).length > 1 ? "\n\nOnly its text is shown here. nbquiet restore gives it back whole." : "";
  return make("pre", { className: "nbq-lines" }, said.slice(0, LARGEST_MARKUP) + note);
}

/** @param {any} output */
function wordsOf(output) {
  const { data = output } = output;
  return [data["text/html"] ?? data["text/plain"] ?? ""].flat().join("").replace(/<style.*?<\/style>|<[^<>]*>/gs, " ");
}

/** @typedef {{element: HTMLElement, said: string}} Thumbnail */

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
    return figures.map((/** @type {string[]} */ [caption, text], /** @type {number} */ place) => this.thumbnail(() => get({ want: "figure", place }), caption, text));
  }

  async held() {
    const [blocks, log] = [await this.saved.blocks(), await this.saved.lines()];
    const records = [];
    for (const block of blocks.filter(({ kind }) => kind === "records")) {
      for (const [place, record] of recordsIn(block.lines()).entries()) records[block.fields.first + place] = record;
    }
    const missing = (await this.saved.last("index"))?.fields.lacks;
    this.lacks = missing ? ` The notebook had no room for ${grouped(missing)} more.` : "";
    // The line before a figure is its caption, unless another figure has come since.
    return records.filter(({ figure }) => figure).flatMap(({ output, line }, place, all) => {
      const caption = line > (all[place - 1]?.line ?? log.first) ? log.lineAt(line - 1) : "";
      return output ? [this.thumbnail(async () => output, withoutEscapes(caption ?? ""), wordsOf(output))] : [];
    });
  }

  /** @param {() => Promise<any>} output @param {string} caption @param {string} text @returns {Thumbnail} */
  thumbnail(output, caption, text) {
    const place = make("div", { className: "nbq-figure" });
    const enlarge = () => {
      toggler.ariaExpanded = String(element.classList.toggle("nbq-large"));
      element.scrollIntoView({ block: "nearest" });
    };
    const toggler = Object.assign(button(caption.slice(0, 200) || "Enlarge", enlarge), { ariaExpanded: "false", title: caption });
    const element = make("div", { className: "nbq-thumbnail" }, toggler, place);
    place.onclick = () => getSelection()?.isCollapsed && enlarge();
    this.outputs.set(place, output);
    this.watcher.observe(place);
    return { element, said: `${caption}\n${text}`.toLowerCase() };
  }

  /** Show those whose captions or values have the needle, and say how many do. */
  async show(needle = this.needle) {
    this.needle = needle;
    try {
      this.thumbnails ??= this.read();
      const all = await this.thumbnails;
      for (const { element, said } of all) element.hidden = !said.includes(this.needle);
      const count = all.filter(({ element }) => !element.hidden).length;
      this.status.textContent = `${this.needle ? `${grouped(count)} of ${grouped(all.length)} match. ` : ""}A click shows one at its full size.${this.lacks}`;
      return count;
    } catch (error) {
      this.thumbnails = undefined;
      this.status.textContent = /** @type {Error} */ (error).message;
      return 0;
    }
  }
}
