// Builds elements, and writes captured text into them as text. view/escaping.py does the same in Python.

const COLOURS = ["", "#d9453d", "#2e9b45", "#b5850b", "#3d85e0", "#b65cc9", "#1a9aa5", ""];
const ESCAPE = /\x1b(?:\[[0-9;:?]{0,40}[A-Za-z]|\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\))/g;
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
// text/lines/value_masking.py has the same expression.
const FAILURE = new RegExp([
  /^\W*(?:\S+ ){0,3}\S*(?:[Ee]rror|Exception)["']?:(?! *(?:[-\d.e]+\W*$|[Nn]one|null|[Ff]alse|["'\[{]{2}))/,
  /^\W*(?:(?:Error|Exception) (?:in|while|executing) |Failed )|❌|\b(?:ERROR|FAIL|FAILED|FATAL)\b(?!\W*0\b)/,
  /^(?![A-Z][a-z]*,?(?: [A-Za-z',]+){7}).{0,80}(?<!\b0 )\b(?:[Ff]ailed|timed out)\b(?!\W*0\b)/,
  /(?:status|state|result|outcome)\w*["']? ?[:=] ?["']?(?:error|fail|[45]\d\d\b)/,
  /\b(?:success|ok)["']? ?[:=] ?[Ff]alse/,
].map((each) => each.source).join("|"));
const MOST_PIECES = 200; // One line has at most this many nodes.

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Record<string, unknown>} properties
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[K]}
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @param {string} label @param {() => unknown} onclick @param {string} [name] */
export function button(label, onclick, name = label) {
  return make("button", { type: "button", onclick, ariaLabel: name }, label);
}

/** @param {number} count */
export const grouped = (count) => count.toLocaleString("en-US");

/** @param {string} text */
export const withoutEscapes = (text) => text.replace(ESCAPE, "");

/** @param {string} line */
export const isFailure = (line) => FAILURE.test(withoutEscapes(line.slice(0, 300)));

/** @param {string} text */
export function visible(text) {
  return text.replace(CONTROL, (character) => {
    const code = character.charCodeAt(0);
    if (code < 32) return String.fromCharCode(0x2400 + code);
    return `<U+${code.toString(16).toUpperCase().padStart(4, "0")}>`;
  });
}

/** @param {{color: string, fontWeight: string}} style @param {string} codes */
function restyle(style, codes) {
  const numbers = codes.replace(/:+/g, ";").split(";").map(Number);
  while (numbers.length) {
    const number = numbers.shift() || 0;
    if (number === 0 || number === 39) style.color = "";
    if (number < 2 || number === 22) style.fontWeight = number === 1 ? "bold" : "";
    if (number % 60 >= 30 && number % 60 <= 37) style.color = COLOURS[number % 10];
    if (number === 38 || number === 48) {
      let values = numbers.splice(0, numbers.shift() === 2 ? 3 : 1);
      const index = values.length === 1 ? values[0] : -1;
      if (index >= 16 && index < 232) values = [36, 6, 1].map((step) => (Math.floor((index - 16) / step) % 6) * 51);
      if (number === 38) style.color = values.length === 3 ? `rgb(${values})` : index < 16 ? COLOURS[index % 8] : "";
    }
  }
}

/**
 * A line with its colours, and with each occurrence of `needle` marked.
 * @param {string} text @param {string} needle in lower case
 */
export function lineElement(text, needle) {
  const line = make("span", { className: "nbq-text" });
  const style = { color: "", fontWeight: "" };
  const plain = withoutEscapes(text);
  const lower = plain.toLowerCase();
  /** @type {number[]} */
  const edges = []; // Marks start and end at these places in the plain text.
  let found = needle && lower.length === plain.length ? lower.indexOf(needle) : -1;
  while (found >= 0 && edges.length < MOST_PIECES) {
    edges.push(found, found + needle.length);
    found = lower.indexOf(needle, found + needle.length);
  }
  const codes = text.match(ESCAPE) ?? [];
  let at = 0;
  let edge = 0;
  (codes.length > MOST_PIECES ? [plain] : text.split(ESCAPE)).forEach((piece, place) => {
    for (const end = at + piece.length; at < end; ) {
      while (edges[edge] <= at) edge++;
      const stop = Math.min(end, edges[edge] ?? end);
      const part = make(edge % 2 ? "mark" : "span", {}, visible(plain.slice(at, stop)));
      if (edge % 2 === 0) Object.assign(part.style, style);
      line.append(part);
      at = stop;
    }
    if (codes[place]?.endsWith("m")) restyle(style, codes[place].slice(2, -1));
  });
  return line;
}
