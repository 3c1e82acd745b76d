/* The picture: the frame, its regions, its mask, and a preview of what a click would do. */
let tool = "region";
let pointer = null; // the point that the mouse or the arrow keys are on
let showsRow = false;

const previewDrawn = remembered(
  () => [shownRegions(), regionAt(pointer), idAt(pointer) === object ? 0 : object],
  (cells, region, id) => {
    const tint = rgba(clip.colours[id], PREVIEW_TINT);
    return drawable(cells.map(own => own === region), columns, inside => (inside ? tint : 0));
  },
);

function drawView() {
  const across = Math.round(view.clientWidth * devicePixelRatio), scale = across / width * camera.zoom;
  Object.assign(view, { width: across, height: Math.round(across * height / width) });
  const context = view.getContext("2d"), fill = image => context.drawImage(image, 0, 0, width, height);
  const stroke = (path, colour, thickness) => {
    Object.assign(context, { strokeStyle: colour, lineWidth: thickness * pixelSize() }).stroke(path);
  };
  const trace = path => { stroke(path, "#000a", 3); stroke(path, "#fff", 1.5); };
  context.setTransform(scale, 0, 0, scale, -camera.x * scale, -camera.y * scale);
  fill(pictures[time.value]);
  context.imageSmoothingEnabled = false;
  if (tool === "region") {
    const isBare = !marks.result && !marks.edited.size;
    if (isBare) fill(regionsDrawn().sheet);
    stroke(regionsDrawn().outline, isBare ? "#fffc" : "#fff7", 1);
  }
  fill(maskDrawn().sheet);
  stroke(maskDrawn().outline, "#fff", 1.5);
  if (showsRow) trace(new Path2D(`M0 ${(row.valueAsNumber + 0.5) * height / rows}H${width}`));
  if (!pointer) return;
  if (tool === "region") {
    fill(previewDrawn().sheet);
    trace(previewDrawn().outline);
  }
  const ring = new Path2D();
  ring.arc(pointer.x, pointer.y, tool === "region" ? 4 * pixelSize() : size.valueAsNumber / 2, 0, 2 * Math.PI);
  trace(ring);
}
