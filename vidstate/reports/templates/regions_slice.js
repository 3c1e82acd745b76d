/* The x-t slice: one row of every frame, with its regions and those that were taken. */
const slice = element("slice");

const sliceSheet = remembered(() => [row.valueAsNumber, holder, marks.owner], (y, regions, owner) => {
  const cells = new Int32Array(pictures.length * columns), isBare = !owner.some(Boolean);
  const canvas = Object.assign(document.createElement("canvas"), { width: columns, height: pictures.length });
  const context = canvas.getContext("2d");
  pictures.forEach((picture, index) => {
    context.drawImage(picture, 0, cellOf(y, rows, picture.height), picture.width, 1, 0, index, columns, 1);
    cells.set(frameLabels(index).subarray(y * columns, (y + 1) * columns), index * columns);
  });
  context.drawImage(sheet(cells, columns, cell => (isBare ? regionTint(regions[cell]) : maskTints[owner[cell]])), 0, 0);
  return canvas;
});

function drawSlice() {
  const thickness = Math.ceil(rows / pictures.length), context = slice.getContext("2d");
  Object.assign(slice, { width: columns, height: thickness * pictures.length });
  Object.assign(context, { imageSmoothingEnabled: false, strokeStyle: "#fff" });
  context.drawImage(sliceSheet(), 0, 0, slice.width, slice.height);
  context.setLineDash([3, 5]);
  context.stroke(new Path2D(`M0 ${Math.floor((time.valueAsNumber + 0.5) * thickness) + 0.5}H${columns}`));
}
