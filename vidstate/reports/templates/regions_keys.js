/* The keyboard. Most keys press a button. */
const KEY_BUTTONS = {
  r: "region", b: "brush", e: "eraser", n: "add", delete: "clear", s: "save", ",": "earlier", ".": "later",
  "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", 0: "zoom-fit",
};
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
const ARROW_STEP = 12; // pixels of the page

function movePointer([dx, dy], isFine) {
  const { x, y } = pointer ?? middle(), step = isFine ? 1 : Math.max(1, ARROW_STEP * pixelSize());
  pointer = { x: clamp(x + dx * step, 0.5, width - 0.5), y: clamp(y + dy * step, 0.5, height - 0.5) };
  bringIntoView(pointer);
}

function nudge(slider, steps) {
  slider.stepUp(steps);
  slider.dispatchEvent(new Event("input"));
}

/* What a key does, if anything. */
function keyAction(event) {
  const key = event.key.toLowerCase(), click = id => () => element(id).click();
  if (event.target === element("folder") || gesture) return null;
  if ((event.ctrlKey || event.metaKey) && !event.altKey) {
    return key === "y" ? click("redo") : key === "z" && click(event.shiftKey ? "redo" : "undo");
  }
  if (key === "[" || key === "]") return () => nudge(tool === "region" ? level : size, key === "[" ? -1 : 1);
  if (event.altKey) return null; // some layouts need it for the brackets
  if (/^[1-9]$/.test(key)) return () => chooseObject(Number(key));
  if (KEY_BUTTONS[key]) return click(KEY_BUTTONS[key]);
  if (event.target !== view) return null;
  if (ARROWS[key]) return () => movePointer(ARROWS[key], event.shiftKey);
  return (key === "enter" || key === " ") && (() => (pointer ? markAt(pointer) : movePointer([0, 0])));
}
