// Between the data's units and the plot's pixels.

/** A point is never put nearer to the edge than this many pixels, so all of it shows. */
const EDGE = 7;
const MOST_STRETCH = 3;

export const SQUARE = { x_min: -5, x_max: 5, y_min: -5, y_max: 5 };

const sizeOf = ({ x_min, x_max, y_min, y_max }) => [x_max - x_min, y_max - y_min];

/** Axes of no stated units have the same scale, unless that would squash the points flat. */
function isEven({ axisNames, window }) {
  const [across, up] = sizeOf(window ?? SQUARE);
  return !axisNames && Math.max(across / up, up / across) < MOST_STRETCH;
}

export function viewport({ scene, frame, size: [fullWidth, fullHeight] }) {
  const [left, bottom] = scene.axisNames ? [58, 40] : [32, 22];
  const [width, height] = [Math.max(fullWidth - left, 1), Math.max(fullHeight - bottom, 1)];
  const window = isEven(scene) ? widened(frame, width / height) : frame;
  const [xSize, ySize] = sizeOf(window);
  const shares = (x, y) => [(x - left) / width, y / height];
  return {
    window,
    left,
    width,
    height,
    shares,
    toPixels: (x, y) => [
      left + ((x - window.x_min) / xSize) * width,
      ((window.y_max - y) / ySize) * height,
    ],
    /** The nearest place in the window, with no more digits than a pixel can tell apart. */
    toData(x, y) {
      const [across, down] = shares(x, y);
      return [
        rounded(window.x_min + clamped(across, EDGE / width) * xSize, xSize / width),
        rounded(window.y_max - clamped(down, EDGE / height) * ySize, ySize / height),
      ];
    },
    shows: ({ x, y }) =>
      x > window.x_min && x < window.x_max && y > window.y_min && y < window.y_max,
  };
}

/** The least window of this shape that holds the frame. */
function widened(frame, aspect) {
  const [across, up] = sizeOf(frame);
  return resized(frame, [Math.max((up * aspect) / across, 1), Math.max(across / aspect / up, 1)]);
}

/** A window made larger by two factors, about the place at these shares of it from the top left. */
export function resized(window, [xFactor, yFactor], [across, down] = [0.5, 0.5]) {
  const [xSize, ySize] = sizeOf(window);
  const [xMore, yMore] = [xSize * (xFactor - 1), ySize * (yFactor - 1)];
  return {
    x_min: window.x_min - across * xMore,
    x_max: window.x_max + (1 - across) * xMore,
    y_min: window.y_min - (1 - down) * yMore,
    y_max: window.y_max + down * yMore,
  };
}

/** A window after its content is dragged by these shares of it. */
export function shifted(window, [across, down]) {
  const [xSize, ySize] = sizeOf(window);
  const [x, y] = [-across * xSize, down * ySize];
  const { x_min, x_max, y_min, y_max } = window;
  return { x_min: x_min + x, x_max: x_max + x, y_min: y_min + y, y_max: y_max + y };
}

export const clamped = (share, edge = 0) => Math.min(Math.max(share, edge), 1 - edge);

function rounded(value, step) {
  const digits = Math.floor(Math.log10(Math.abs(value))) - Math.floor(Math.log10(step)) + 1;
  return digits < 1 ? 0 : Number(value.toPrecision(Math.min(digits, 17)));
}
