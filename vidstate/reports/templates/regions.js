const TINT = 90, SELECTED_TINT = 110, SHADE = 140, OUTLINE = 200; // opacities, out of 255
const SELECTED = [255, 196, 0];

const element = id => document.getElementById(id);
const clip = JSON.parse(element("clip").textContent);
const [height, width] = clip.shape;
const [view, slice, time, level, row] = ["view", "slice", "time", "level", "row"].map(element);
const labels = await inflate(clip.labels);
const pictures = await Promise.all(clip.pictures.map(load));
const finest = labels.reduce((most, label) => Math.max(most, label)) + 1;
const selected = new Uint8Array(finest);
let holder, player; // each finest region's region at the chosen level; the timer while playing

async function inflate(text) {
  const bytes = Uint8Array.from(atob(text), character => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Int32Array(await new Response(stream).arrayBuffer());
}

function load(src) {
  return new Promise(resolve => Object.assign(new Image(), { onload: event => resolve(event.target), src }));
}

function frameLabels(index) {
  return labels.subarray(index * height * width, (index + 1) * height * width);
}

/* A region takes the number of its first finest region, so that its colour lasts as it grows. */
function chooseLevel() {
  let region = Int32Array.from(selected.keys());
  for (const parent of clip.parents.slice(0, level.valueAsNumber)) region = region.map(own => parent[own]);
  const first = new Map();
  holder = region.map((own, index) => first.get(own) ?? (first.set(own, index), index));
}

function colourOf(region) {
  const hash = Math.imul(region + 1, 0x9e3779b1);
  return [hash >>> 24, (hash >>> 16) & 255, (hash >>> 8) & 255];
}

/* A canvas with one pixel for each of `cells`, in the RGBA that `paint(index)` gives. */
function sheet(cells, paint) {
  const image = new ImageData(width, cells.length / width);
  for (let index = 0; index < cells.length; index++) image.data.set(paint(index), 4 * index);
  const canvas = Object.assign(document.createElement("canvas"), { width, height: image.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function regionSheet(cells, outlined) {
  const following = selected.includes(1);
  const differs = (index, other) => other < cells.length && holder[cells[index]] !== holder[cells[other]];
  const isBorder = index => differs(index, index + width) || ((index + 1) % width && differs(index, index + 1));
  return sheet(cells, index => {
    if (outlined && isBorder(index)) return [255, 255, 255, following ? TINT : OUTLINE];
    if (selected[cells[index]]) return [...SELECTED, SELECTED_TINT];
    return following ? [0, 0, 0, SHADE] : [...colourOf(holder[cells[index]]), TINT];
  });
}

function drawView() {
  const picture = pictures[time.value], context = view.getContext("2d");
  Object.assign(view, { width: picture.width, height: picture.height });
  context.drawImage(picture, 0, 0);
  context.drawImage(regionSheet(frameLabels(time.valueAsNumber), true), 0, 0, view.width, view.height);
  mark(view, (row.valueAsNumber + 0.5) / height);
}

function drawSlice() {
  const cells = new Int32Array(pictures.length * width), context = slice.getContext("2d");
  const thickness = Math.ceil(height / pictures.length), start = row.valueAsNumber * width;
  Object.assign(slice, { width, height: thickness * pictures.length });
  context.imageSmoothingEnabled = false;
  pictures.forEach((picture, index) => {
    const y = Math.floor((row.valueAsNumber + 0.5) * picture.height / height);
    context.drawImage(picture, 0, y, picture.width, 1, 0, index * thickness, width, thickness);
    cells.set(frameLabels(index).subarray(start, start + width), index * width);
  });
  context.drawImage(regionSheet(cells, false), 0, 0, width, slice.height);
  mark(slice, (time.valueAsNumber + 0.5) / pictures.length);
}

function mark(canvas, share) {
  const context = canvas.getContext("2d"), y = Math.floor(share * canvas.height) + 0.5;
  context.strokeStyle = "#fff";
  context.setLineDash([3, 5]);
  context.stroke(new Path2D(`M0 ${y}H${canvas.width}`));
}

function describe() {
  const cells = frameLabels(time.valueAsNumber), area = cells.reduce((sum, label) => sum + selected[label], 0);
  element("time-text").value = `frame ${clip.frames[time.value]}`;
  element("level-text").value = `${level.value}: ${new Set(cells.map(label => holder[label])).size} in this frame`;
  element("row-text").value = `y = ${Math.floor((row.valueAsNumber + 0.5) * clip.size[1] / height)}`;
  element("save").disabled = !area;
  element("selection").textContent = selected.includes(1)
    ? `The selection covers ${(100 * area / cells.length).toFixed(1)}% of this frame.`
    : "Nothing is selected.";
}

function draw() {
  drawView();
  drawSlice();
  describe();
}

/* The column and row, among `rows`, that a click fell on. */
function clicked(event, rows) {
  const box = event.target.getBoundingClientRect();
  const cell = (share, count) => Math.max(0, Math.min(count - 1, Math.floor(share * count)));
  return [cell((event.clientX - box.left) / box.width, width), cell((event.clientY - box.top) / box.height, rows)];
}

function toggle(event) {
  const [x, y] = clicked(event, height), label = frameLabels(time.valueAsNumber)[y * width + x];
  const wanted = 1 - selected[label];
  holder.forEach((region, index) => { if (region === holder[label]) selected[index] = wanted; });
  row.value = y;
  draw();
}

function saveMask() {
  const cells = frameLabels(time.valueAsNumber), frame = clip.frames[time.value], name = `mask-${frame}.png`;
  const mask = Object.assign(document.createElement("canvas"), { width: clip.size[0], height: clip.size[1] });
  const context = Object.assign(mask.getContext("2d"), { imageSmoothingEnabled: false });
  const small = sheet(cells, index => (selected[cells[index]] ? [255, 255, 255, 255] : [0, 0, 0, 255]));
  context.drawImage(small, 0, 0, mask.width, mask.height);
  Object.assign(document.createElement("a"), { href: mask.toDataURL("image/png"), download: name }).click();
  element("command").textContent = `${clip.command} --mask ${name} --frame ${frame} -o propagated`;
}

function playOrPause() {
  const step = () => { time.value = (time.valueAsNumber + 1) % pictures.length; draw(); };
  player = player ? clearInterval(player) : setInterval(step, 1000 / clip.rate);
  element("play").textContent = player ? "Pause" : "Play";
}

time.oninput = row.oninput = draw;
level.oninput = () => { chooseLevel(); draw(); };
view.onclick = toggle;
slice.onclick = event => { time.value = clicked(event, pictures.length)[1]; draw(); };
element("play").onclick = playOrPause;
element("clear").onclick = () => { selected.fill(0); draw(); };
element("save").onclick = saveMask;
view.style.maxWidth = slice.style.maxWidth = `${70 * width / height}vh`;
level.oninput();
