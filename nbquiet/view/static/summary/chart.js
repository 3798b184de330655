// A row's numbers as line charts. view/chart.py chooses the series, their panels and their scales.

import { grouped, lineElement, make } from "../log/text.js";

/** @typedef {{axis: string, segments: string[], panels: {names: string[], best: number[][], earlier: [number, string][], log: boolean}[], points: any[][]}} ChartData */

const INKS = ["#3d85e0", "#e07b20", "#2e9b45", "#b65cc9", "#d9453d", "#1a9aa5", "#b5850b", "#d9609f"];
const FAINT = "#999c"; // Further segments are drawn in this.
const VALUES = 3; // A point is a line's number, its x, its segment, and then its values.
const MOST_DOTS = 40; // A series with more points is only a line.

/** @param {number} value */
function tickLabel(value) {
  const size = Math.abs(value);
  if (size && (size < 1e-3 || size >= 1e9)) return (+value.toPrecision(4)).toExponential();
  return value.toLocaleString("en-US", { maximumSignificantDigits: 9 });
}

/** Where a value stands between 0 and 100, and round values to mark. @param {number[]} values @param {boolean} log @param {number} least step */
function scale(values, log, least) {
  const along = log ? Math.log10 : Number;
  const low = along(Math.min(...values));
  const span = along(Math.max(...values)) - low || 1;
  const unit = 10 ** Math.floor(Math.log10(span / 4));
  const step = Math.max(log ? 1 : least, unit * ([1, 2, 5].find((factor) => span / (unit * factor) < 5) ?? 10));
  const first = Math.ceil(low / step - 1e-9);
  const ticks = [0, 1, 2, 3, 4, 5].map((n) => (first + n) * step).filter((tick) => tick <= low + span * 1.001);
  return { at: (/** @type {number} */ value) => ((along(value) - low) / span) * 100, ticks: ticks.map((tick) => (log ? 10 ** tick : tick)) };
}

/** @param {string} className @param {number} x @param {number} y @param {string} [text] @param {string} [color] */
const placed = (className, x, y, text = "", color = "") => make("span", { className, style: `left:${x}%;bottom:${y}%;color:${color}` }, text);

/** @param {string} name @param {number} n */
const keyed = (name, n) => make("span", {}, make("b", { style: `color:${INKS[n] ?? FAINT}` }, "━ "), name);

export class Chart {
  /** @param {(number: number) => Promise<string | undefined>} lineAt */
  constructor(lineAt) {
    this.lineAt = lineAt;
    /** @type {ChartData} */
    this.data = { axis: "", segments: [], panels: [], points: [] };
    /** @type {number | undefined} */
    this.x = undefined; // The chosen point is at this x.
    /** @type {((points: any[][]) => void)[]} */
    this.cursors = [];
    this.panels = make("div", { className: "nbq-panels", tabIndex: 0, role: "group" });
    this.panels.onkeydown = (event) => {
      const xs = [...new Set(this.data.points.map((point) => point[1]))].sort((a, b) => a - b);
      const at = this.x === undefined ? xs.length : xs.findIndex((x) => x >= (this.x ?? 0));
      const to = { ArrowLeft: at - 1, ArrowRight: at + 1, PageUp: at - 10, PageDown: at + 10, Home: 0, End: xs.length }[event.key];
      if (to === undefined) return;
      event.preventDefault();
      this.choose(xs[Math.max(0, Math.min(to, xs.length - 1))]);
    };
    this.values = make("div", {}, "Point at the chart, or click it and use ← and →, to read its values.");
    this.line = make("pre", {});
    this.legend = make("div", { className: "nbq-segments" });
    this.element = make("div", { className: "nbq-chart nbq-own" }, this.legend, this.panels, make("div", { className: "nbq-reading", ariaLive: "polite" }, this.values, this.line));
  }

  /** @param {ChartData} data */
  draw(data) {
    if (data === this.data || JSON.stringify(data) === JSON.stringify(this.data)) return;
    this.data = data;
    this.cursors = [];
    const xs = scale([...data.points.map((point) => point[1]), ...data.panels.flatMap(({ earlier }) => earlier.map(([x]) => x))], false, 1);
    let column = VALUES;
    this.panels.ariaLabel = `Chart of ${data.panels.flatMap((panel) => panel.names).join(", ")} by ${data.axis}`;
    this.panels.replaceChildren(...data.panels.map((panel) => this.panel(panel, panel.names.map(() => column++), xs)));
    const rest = data.segments.length - INKS.length;
    this.legend.replaceChildren(...data.segments.slice(0, INKS.length).map(keyed), rest > 0 ? keyed(`${rest} more`, INKS.length) : "");
    if (this.x !== undefined) this.choose(this.x);
  }

  /** @param {ChartData["panels"][0]} panel @param {number[]} columns @param {ReturnType<scale>} xs */
  panel({ names, best, earlier, log }, columns, xs) {
    const { axis, points, segments } = this.data;
    const inkOf = (/** @type {any[]} */ point, /** @type {number} */ n) => INKS[segments.length ? point[2] : n] ?? FAINT;
    const isDrawn = (/** @type {string | null} */ text) => text !== null && Math.abs(+text) < 1e300;
    const before = earlier.filter(([, text]) => isDrawn(text) && !(log && +text <= 0));
    const values = [...columns.flatMap((column) => points.map((point) => point[column])), ...before.map(([, text]) => text)];
    const ys = scale(values.filter(isDrawn).map(Number), log, 0);
    const plot = make("div", { className: "nbq-plot" });
    /** @type {number[][]} */
    const drawn = [];
    const lines = columns.flatMap((column, n) => (segments.length ? segments : [""]).map((_, segment) => {
      return { column, n, own: points.filter((point) => point[column] !== null && point[2] === segment) };
    }));
    const paths = lines.filter(({ own }) => own.length).reverse().map(({ column, n, own }) => {
      const ink = inkOf(own[0], n);
      const steps = own.map((point, place) => {
        const finite = isDrawn(point[column]);
        const follows = place && isDrawn(own[place - 1][column]);
        const [x, y] = [xs.at(point[1]), finite ? ys.at(+point[column]) : 100];
        drawn.push([x, y, point[1]]);
        if (!finite) plot.append(placed("nbq-broken", x, y, follows || !place ? `× ${point[column]}` : "×"));
        else if (best[n].includes(point[0]) && ink !== FAINT) plot.append(placed("nbq-dot nbq-best", x, y, "", ink));
        else if (own.length * (segments.length || 1) <= MOST_DOTS) plot.append(placed("nbq-dot", x, y, "", ink));
        return finite ? `${follows ? "L" : "M"}${x.toFixed(2)} ${(100 - y).toFixed(2)}h0` : "";
      });
      return `<path stroke="${ink}" d="${steps.join("")}"/>`;
    });
    const faint = before.map(([x, text]) => `${xs.at(x).toFixed(2)} ${(100 - ys.at(+text)).toFixed(2)}`);
    if (before.length) paths.unshift(`<path class="nbq-earlier" stroke="${FAINT}" d="M${faint.join(" ")}"/>`);
    plot.insertAdjacentHTML("afterbegin", `<svg viewBox="0 0 100 100" preserveAspectRatio="none">${paths.join("")}</svg>`);
    for (const tick of ys.ticks) plot.append(placed("nbq-grid", 0, ys.at(tick)), placed("nbq-y", 0, ys.at(tick), tickLabel(tick)));
    for (const tick of xs.ticks) plot.append(placed("nbq-x", xs.at(tick), 0, tickLabel(tick)));
    const cursor = plot.appendChild(make("div", {}));
    this.cursors.push((chosen) => {
      const x = xs.at(chosen[0][1]);
      const dots = chosen.flatMap((point) => columns.flatMap((c, n) => (isDrawn(point[c]) ? placed("nbq-dot nbq-chosen", x, ys.at(+point[c]), "", inkOf(point, n)) : [])));
      cursor.replaceChildren(placed("nbq-cursor", x, 0), ...dots);
    });
    const legend = segments.length ? [make("b", {}, names[0])] : names.map(keyed);
    const panel = make("div", {}, make("div", { className: "nbq-legend" }, ...legend, before.length ? make("i", {}, "┅ previous run") : "", make("i", {}, `by ${axis}${log ? ", log scale" : ""}`)), plot);
    panel.onpointermove = ({ clientX, clientY }) => {
      const box = plot.getBoundingClientRect();
      // Height counts a little, so that a spike can be picked out from its neighbours.
      const distance = (/** @type {number[]} */ [x, y]) => Math.abs(box.left + (x * box.width) / 100 - clientX) + Math.abs(box.bottom - (y * box.height) / 100 - clientY) / 50;
      const x = drawn.reduce((a, b) => (distance(b) < distance(a) ? b : a))[2];
      if (x !== this.x) this.choose(x);
    };
    return panel;
  }

  /** @param {number} x */
  async choose(x) {
    const { axis, panels, points, segments } = this.data;
    const chosen = points.filter((point) => point[1] === x).sort((a, b) => a[2] - b[2]).slice(0, INKS.length);
    this.x = x;
    if (!chosen.length) return; // The point is no longer among the samples, but what was read of it holds.
    for (const move of this.cursors) move(chosen);
    const names = panels.flatMap((panel) => panel.names);
    const values = chosen.flatMap((point) => (segments.length ? [segments[point[2]]] : names).flatMap((name, n) => {
      return point[n + VALUES] === null ? [] : [` · ${name} `, make("b", {}, point[n + VALUES])];
    }));
    if (segments.length) values.unshift(`, ${names[0]}`);
    this.values.replaceChildren(`${axis} `, make("b", {}, grouped(x)), ...values);
    const number = chosen[0][0];
    if (number < 0) return; // The value was overwritten, and has no line.
    const label = `line ${grouped(number + 1)}`;
    if (!this.line.textContent?.startsWith(`${label}:`)) this.line.textContent = label;
    const text = await this.lineAt(number);
    if (this.x === x && text !== undefined) this.line.replaceChildren(`${label}: `, lineElement(text, ""));
  }
}
