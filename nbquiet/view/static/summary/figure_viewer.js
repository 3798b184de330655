// Shows the folded figures and tables that a notebook holds, one at a time.

import { button, grouped, make } from "../log/text.js";

/** @typedef {import("../log/packed_blocks.js").Block} Block */

const LARGEST_MARKUP = 2e6; // At most so many characters are drawn.

/** Undoes notebook/saving/hidden_outputs.py. @param {string[]} lines */
function recordsIn(lines) {
  const records = [];
  let at = 0;
  /** @param {string} _ @param {unknown} value */
  const filled = (_, value) => {
    if (typeof value !== "string") return value;
    const start = at;
    at += Number.parseInt(value, 10);
    return lines.slice(start, at).join("\n");
  };
  while (at < lines.length) records.push(JSON.parse(lines[at++], filled));
  return records;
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
  if (markup && markup.length < LARGEST_MARKUP && !/<script/i.test(markup)) return make("div", { innerHTML: markup });
  const note = Object.keys(data).length > 1 ? "\n\nOnly its text is shown here. nbquiet restore gives it back whole." : "";
  return make("pre", { className: "nbq-lines" }, said.slice(0, LARGEST_MARKUP) + note);
}

export class Figures {
  /** @param {() => Promise<Block[]>} open */
  constructor(open) {
    this.open = open;
    /** @type {Promise<Map<number, any>> | undefined} */
    this.records = undefined;
    this.number = make("input", { type: "number", min: "1", ariaLabel: "Figure", oninput: () => this.show() });
    this.status = make("span", { className: "nbq-status", role: "status" });
    this.place = make("div", { className: "nbq-figure" });
    /** @param {number} step */
    const turn = (step) => () => {
      this.number.stepUp(step);
      this.show();
    };
    const bar = make("div", { className: "nbq-bar" }, button("‹", turn(-1), "Previous figure"), this.number, button("›", turn(1), "Next figure"), this.status);
    this.element = make("div", { className: "nbq-figures nbq-own", hidden: true }, bar, this.place);
  }

  async read() {
    const blocks = await this.open();
    this.number.max = blocks.filter((block) => block.kind === "index").at(-1)?.fields.figures;
    const records = blocks.flatMap((block) => (block.kind === "outputs" ? recordsIn(block.lines()) : [])).filter((record) => record.figure);
    this.number.value ||= records.find((record) => record.output)?.figure ?? 1;
    return new Map(records.map((record) => [record.figure, record]));
  }

  async show() {
    try {
      this.records ??= this.read();
      const record = (await this.records).get(+this.number.value);
      const where = record ? "This one is shown in the cell." : this.number.value && this.number.validity.valid ? "The notebook had no room for this one." : "";
      this.status.textContent = `of ${grouped(+this.number.max)}`;
      this.place.replaceChildren(record?.output ? drawing(record.output) : where);
    } catch (error) {
      this.records = undefined;
      this.status.textContent = /** @type {Error} */ (error).message;
    }
  }
}
