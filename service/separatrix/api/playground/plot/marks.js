// How each class looks. It has a shape and a hatching as well as a colour.

import { svg } from "../app/dom.js";

const COLOURS = 7;
const SHAPES = [
  "M-5.3 0a5.3 5.3 0 1 0 10.6 0a5.3 5.3 0 1 0-10.6 0z",
  "M-4.7-4.7h9.4v9.4h-9.4z",
  "M0-6.8l6.2 10.8h-12.4z",
  "M0-6.6l6.6 6.6-6.6 6.6-6.6-6.6z",
  "M0 6.8l6.2-10.8h-12.4z",
  "M-2.3-6h4.6v3.7h3.7v4.6h-3.7v3.7h-4.6v-3.7h-3.7v-4.6h3.7z",
];

/** A class that the picture leaves out gets the first look that is free. */
export const lookOf = (label, classes) =>
  classes.includes(label) ? classes.indexOf(label) : classes.length;

export const colour = (index) => `class-${index % COLOURS}`;

export const mark = (index, x = 0, y = 0, scale = 1) =>
  svg("path", {
    class: `mark ${colour(index)}`,
    d: SHAPES[index % SHAPES.length],
    transform: `translate(${x} ${y}) scale(${scale})`,
  });

export const hatch = (index) =>
  svg(
    "pattern",
    {
      id: `hatch-${index}`,
      width: 9,
      height: 9,
      patternUnits: "userSpaceOnUse",
      patternTransform: `rotate(${45 + 90 * index + 45 * Math.floor(index / 2)})`,
    },
    svg("path", { class: `hatch ${colour(index)}`, d: "M4.5 0v9" }),
  );

export const region = (index, d) =>
  svg(
    "g",
    { class: colour(index) },
    svg("path", { class: "region", d }),
    svg("path", { fill: `url(#hatch-${index})`, d }),
  );
