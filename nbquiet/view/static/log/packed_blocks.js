// Reads blocks, as nbquiet/packed_log writes them.

/** @typedef {{kind: string, fields: any, labels: Uint32Array, lines: () => string[]}} Block */

const LARGEST = 300e6; // One block may have this many bytes of numbers.

/** @param {string} base64 */
async function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  let size = 0;
  const limit = new TransformStream({
    transform(chunk, output) {
      size += chunk.length;
      if (size > LARGEST) throw new Error("too large");
      output.enqueue(chunk);
    },
  });
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")).pipeThrough(limit);
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {Uint8Array} bytes @param {string} body @returns {Block} */
function blockOf(bytes, body) {
  let at = bytes.indexOf(10) + 1;
  const header = JSON.parse(new TextDecoder().decode(bytes.subarray(0, at)));
  /** @param {number} size */
  const take = (size) => {
    at += size;
    return bytes.subarray(at - size, at);
  };
  /** @param {number} size */
  const numbers = (size) => {
    const values = new Uint32Array(size);
    for (let plane = 0, [planes] = take(1); plane < planes; plane++) {
      for (const [place, byte] of take(size).entries()) values[place] += byte * 256 ** plane;
    }
    return values;
  };
  const labels = numbers(header.labels);
  const start = at;

  function lines() {
    at = start;
    const [between, hole, sign] = header.marks;
    const coded = new RegExp(`\\${sign}([\\da-f]{1,4})\\${sign}`, "g");
    const words = body.replace(/\|?\n\|?/g, "").replace(coded, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));
    const templates = words.split(between);
    const families = numbers(header.lines);
    /** @type {number[]} */
    const sizes = header.holes.map(() => 0);
    for (const family of families) sizes[family]++;
    let used = 0;
    const readers = sizes.map(numbers).map((ages, family) => {
      /** @type {Uint8Array[][]} */
      const holes = header.holes[family].map((/** @type {number} */ width) => Array.from({ length: width }, () => take(ages.length)));
      let [row, newest] = [-1, used - 1];
      used += ages.filter((age) => !age).length;
      return () => {
        const age = ages[++row];
        const template = templates[age ? newest + 1 - age : ++newest];
        let next = 0;
        const filled = () => holes[next++]?.reduce((text, column) => (column[row] === 32 ? text : text + (column[row] - 48)), "") ?? hole;
        return holes.length ? template.replaceAll(hole, filled) : template;
      };
    });
    if (families.length && used !== templates.length) throw new Error("Lines have been added to this log's packed form, or taken out of it.");
    return Array.from(families, (family) => readers[family]());
  }
  return { kind: header.kind, fields: header.fields, labels, lines };
}

/** @param {string} text */
export const blocksIn = (text) => `\n${text}`.split("\n@ 3 ").slice(1);

/** @param {string} block */
export async function unpack(block) {
  const cut = `${block}\n`.indexOf("\n");
  return blockOf(await inflate(block.slice(0, cut)), `${block.slice(cut)}\n`);
}

/** Undoes packed_log/records.py. @param {string[]} lines */
export function recordsIn(lines) {
  const records = [];
  let at = 0;
  /** @param {string} _ @param {unknown} value */
  const filled = (_, value) => {
    if (typeof value !== "string") return value;
    const start = at;
    at += Number.parseInt(value, 10);
    const text = lines.slice(start, at).join("\n");
    return value.endsWith("+") ? text.split(/(?<=\n)/) : text;
  };
  while (at < lines.length) records.push(JSON.parse(lines[at++], filled));
  return records;
}
