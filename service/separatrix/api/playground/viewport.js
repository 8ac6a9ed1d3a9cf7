// Between the data's units and the plot's pixels.

const REACH = 5;

export function viewport({ scene, size: [fullWidth, fullHeight] }) {
  const [left, bottom] = scene.window ? [62, scene.axisNames ? 40 : 22] : [26, 22];
  const [width, height] = [Math.max(fullWidth - left, 1), Math.max(fullHeight - bottom, 1)];
  const window = scene.window ?? evenWindow(width, height, scene.reach ?? [REACH, REACH]);
  const [xSize, ySize] = [window.x_max - window.x_min, window.y_max - window.y_min];
  return {
    window,
    left,
    width,
    height,
    toPixels: (x, y) => [
      left + ((x - window.x_min) / xSize) * width,
      ((window.y_max - y) / ySize) * height,
    ],
    /** The nearest place in the window, with no more digits than a pixel can tell apart. */
    toData: (x, y) => [
      rounded(window.x_min + clamped((x - left) / width) * xSize, xSize / width),
      rounded(window.y_max - clamped(y / height) * ySize, ySize / height),
    ],
  };
}

/** How far the window reaches from zero. A shared scene keeps this, to fit another screen. */
export const reachOf = (points) =>
  ["x", "y"].map((axis) =>
    points.reduce((most, point) => Math.max(most, Math.abs(point[axis]) + 0.3), REACH),
  );

function evenWindow(width, height, [xReach, yReach]) {
  const unit = Math.max(xReach / width, yReach / height);
  return { x_min: -unit * width, x_max: unit * width, y_min: -unit * height, y_max: unit * height };
}

export const clamped = (share) => Math.min(Math.max(share, 0), 1);

function rounded(value, step) {
  const digits = Math.floor(Math.log10(Math.abs(value))) - Math.floor(Math.log10(step)) + 1;
  return digits < 1 ? 0 : Number(value.toPrecision(Math.min(digits, 17)));
}
