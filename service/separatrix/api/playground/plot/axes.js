// The plot's background: gridlines, ticks and the names of the axes.

import { svg } from "../app/dom.js";
import { number } from "../app/format.js";

const LETTER_PIXELS = 7;

function ticks(low, high, most) {
  const rough = (high - low) / Math.max(most, 2);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, index) => (first + index) * step,
  );
}

const label = (value) => number(value, 14);

export function axes({ window, left, width, height, toPixels }, names) {
  const isWide = Math.max(Math.abs(window.x_min), Math.abs(window.x_max)) >= 1e5;
  const columns = ticks(window.x_min, window.x_max, width / (isWide ? 130 : 56)).flatMap(
    (value) => {
      const [x] = toPixels(value, 0);
      const text = svg(
        "text",
        { class: "tick", x, y: height + 16 },
        x < left + width - 10 ? label(value) : "",
      );
      return [svg("path", { class: "gridline", d: `M${x} 0v${height}` }), text];
    },
  );
  const rows = ticks(window.y_min, window.y_max, height / 56).flatMap((value) => {
    const [, y] = toPixels(0, value);
    const text = svg("text", { class: "tick left", x: left - 7, y }, y > 6 ? label(value) : "");
    if (text.textContent.length > (names ? 6 : 4)) turn(text, left - 8, y);
    return [svg("path", { class: "gridline", d: `M${left} ${y}h${width}` }), text];
  });
  return [
    svg("rect", { class: "paper", x: left, width, height, rx: 8 }),
    ...columns,
    ...rows.filter((element, index) => !element.hasAttribute("transform") || index % 4 === 1),
    title(names?.[0], left + width / 2, height + 35, width),
    turn(title(names?.[1], 11, height / 2, height), 11, height / 2),
  ];
}

function title(name, x, y, room) {
  const [letters, most] = [[...String(name ?? "")], Math.floor(room / LETTER_PIXELS)];
  const text = letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : letters.join("");
  return svg("text", { class: "axis-name", x, y }, text);
}

/** Run a text up the axis. Long ticks, such as timestamps, only fit that way. */
function turn(text, x, y) {
  text.classList.remove("left");
  text.setAttribute("transform", `rotate(-90 ${x} ${y})`);
  return text;
}
