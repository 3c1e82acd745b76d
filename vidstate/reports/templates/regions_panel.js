/* The controls and words around the picture, brought into line with the state. */
const TOOLS = ["region", "brush", "eraser"];
const regionCount = remembered(() => [shownRegions()], cells => new Set(cells).size);
const areas = remembered(() => [shownMask()], mask => {
  const counts = new Int32Array(MOST_ID + 1);
  for (let at = 0; at < mask.length; at++) counts[mask[at]]++;
  return counts;
});
const commandText = remembered(() => [marks, ...FOLDERS.map(id => element(id).value), unsavedFrames().length], command);

function say(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

/* A button for each item. Buttons are kept, so that the keyboard's focus is. */
function listButtons(id, items, update) {
  const list = element(id);
  while (list.children.length > items.length) list.lastChild.remove();
  items.forEach((item, index) => {
    const button = list.children[index] ?? list.appendChild(document.createElement("button"));
    button.value = item;
    update(button, item);
  });
}

function describeObjects() {
  listButtons("objects", objects, (button, id) => {
    if (button.textContent !== `${id}`) {
      button.replaceChildren(Object.assign(document.createElement("span"), { className: "swatch" }), id);
      button.firstChild.style.background = cssColour(id);
    }
    Object.assign(button, { ariaLabel: `Object ${id}`, ariaPressed: id === object });
  });
  const share = 100 * areas()[object] / (width * height), isEmpty = areas()[0] === width * height;
  element("clear").disabled = !share;
  element("save").disabled = isEmpty && !marks.edited.size && !marks.result;
  const advice = marks.edited.size || marks.result ? `Object ${object} is not in this frame.`
    : "Nothing is selected. Pick regions on the picture, large ones first, then mend the edges with the brush.";
  say("selection", share ? `Object ${object} covers ${share.toPrecision(share < 10 ? 2 : 3)}% of this frame.` : advice);
}

function describeSaving() {
  const unsaved = unsavedFrames();
  say("save", `Save mask of frame ${shownFrame()}`);
  listButtons("marked", [...marks.edited.keys()].sort((a, b) => a - b), (button, frame) => {
    const state = unsaved.includes(frame) ? "unsaved" : "saved", text = `frame ${frame}: ${state}`;
    if (button.textContent !== text) Object.assign(button, { className: state, textContent: text });
  });
  if (element("command").textContent !== commandText()) {
    const unbroken = word => Object.assign(document.createElement("span"), { textContent: word }); // at its hyphens
    element("command").replaceChildren(...commandText().split(/( +)/).map((text, at) => (at % 2 ? text : unbroken(text))));
    say("copy", "Copy");
  }
  say("caution", caution());
  element("caution").hidden = !caution();
  element("given-row").hidden = !marks.result?.given.size;
  element("run").hidden = !(element("no-command").hidden = Boolean(commandText()));
}

function describeControls() {
  for (const name of TOOLS) element(name).ariaPressed = name === tool;
  element("size-row").hidden = !(element("level-row").hidden = tool !== "region");
  element("undo").disabled = !past.length;
  element("redo").disabled = !future.length;
  say("time-text", time.ariaValueText = `frame ${shownFrame()}`);
  say("level-text", `${level.value}: ${regionCount()} in this frame`);
  say("size-text", `${size.value} px`);
  say("row-text", `y = ${cellOf(row.valueAsNumber, rows, height)}`);
  say("zoom-fit", `${Number(camera.zoom.toPrecision(2))}×`);
}

function draw() {
  drawView();
  drawSlice();
  describeControls();
  describeObjects();
  describeSaving();
}
