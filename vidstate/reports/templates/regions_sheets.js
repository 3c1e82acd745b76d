/* Regions and masks as things to draw: tinted sheets and outlines. */
const REGION_TINT = 70, MASK_TINT = 115, PREVIEW_TINT = 60; // opacities, out of 255
const rgba = ([red, green, blue], opacity) => red | (green << 8) | (blue << 16) | (opacity << 24);
const cssColour = id => `rgb(${clip.colours[id]})`;
const regionTint = region => (Math.imul(region + 1, 0x9e3779b1) >>> 8) | (REGION_TINT << 24);
const maskTints = Int32Array.from(clip.colours, (colour, id) => (id ? rgba(colour, MASK_TINT) : 0));

/* A canvas with a pixel for each of `cells`, in the colour that `tint` gives its value. */
function sheet(cells, across, tint) {
  const image = new ImageData(across, cells.length / across), pixels = new Int32Array(image.data.buffer);
  for (let at = 0; at < cells.length; at++) pixels[at] = tint(cells[at]);
  const canvas = Object.assign(document.createElement("canvas"), { width: across, height: image.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/* The borders between cells of different values, in the video's pixels. */
function outline(cells, across) {
  const down = cells.length / across, path = new Path2D(), dx = width / across, dy = height / down;
  const line = (x, y, right, bottom) => { path.moveTo(x * dx, y * dy); path.lineTo(right * dx, bottom * dy); };
  for (let y = 0, at = 0; y < down; y++) {
    for (let x = 0; x < across; x++, at++) {
      if (x && cells[at] !== cells[at - 1]) line(x, y, x, y + 1);
      if (y && cells[at] !== cells[at - across]) line(x, y, x + 1, y);
    }
  }
  return path;
}

const drawable = (cells, across, tint) => ({ sheet: sheet(cells, across, tint), outline: outline(cells, across) });
const shownRegions = remembered(() => [time.value, holder], () => frameLabels().map(label => holder[label]));
const regionsDrawn = remembered(() => [shownRegions()], cells => drawable(cells, columns, regionTint));
const maskDrawn = remembered(() => [shownMask()], mask => drawable(mask, width, id => maskTints[id]));
