/* The clip: its pictures, its regions at the chosen level, and the frame that is shown. */
const element = id => document.getElementById(id);
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const clip = JSON.parse(element("clip").textContent);
const [rows, columns] = clip.shape; // of the regions
const [width, height] = clip.size; // of the video, and so of masks and points
const [view, time, level, size, row] = ["view", "time", "level", "size", "row"].map(element);
const piped = (bytes, filter) => new Response(new Blob([bytes]).stream().pipeThrough(filter)).arrayBuffer();
const packedLabels = Uint8Array.from(atob(clip.labels), character => character.charCodeAt(0));
const labels = new Int32Array(await piped(packedLabels, new DecompressionStream("deflate")));
const pictures = await Promise.all(clip.pictures.map(loadPicture));
const finest = labels.reduce((most, label) => Math.max(most, label)) + 1;
const cellOf = (pixel, pixels, cells) => clamp(Math.floor((Math.floor(pixel) + 0.5) * cells / pixels), 0, cells - 1);
const columnOf = Int32Array.from({ length: width }, (_, x) => cellOf(x, width, columns));
let holder; // each finest region's region at the chosen level

function loadPicture(src) {
  return new Promise(resolve => Object.assign(new Image(), { onload: event => resolve(event.target), src }));
}

function shownFrame() {
  return clip.frames[time.value];
}

function frameLabels(index = time.valueAsNumber) {
  return labels.subarray(index * rows * columns, (index + 1) * rows * columns);
}

/* A region takes the number of its first finest region, so that its colour lasts as it grows. */
function chooseLevel() {
  let region = Int32Array.from({ length: finest }, (_, index) => index);
  for (const parent of clip.parents.slice(0, level.valueAsNumber)) region = region.map(own => parent[own]);
  const first = new Map();
  holder = region.map((own, index) => first.get(own) ?? (first.set(own, index), index));
}

function regionAt({ x, y }) {
  return holder[frameLabels()[cellOf(y, height, rows) * columns + cellOf(x, width, columns)]];
}

/* The shown frame at the video's size, given a byte for each finest region. */
function enlarged(values) {
  const pixels = new Uint8Array(width * height), cells = frameLabels();
  for (let y = 0; y < height; y++) {
    const start = cellOf(y, height, rows) * columns;
    for (let x = 0; x < width; x++) pixels[y * width + x] = values[cells[start + columnOf[x]]];
  }
  return pixels;
}

/* A function of no arguments that computes afresh only when one of `inputs()` has changed. */
function remembered(inputs, compute) {
  let last, value;
  return () => {
    const now = inputs();
    if (!last || now.some((input, index) => input !== last[index])) [last, value] = [now, compute(...now)];
    return value;
  };
}
