/* Mouse, pen and fingers on the picture. */
const SLOP = 6; // pixels of the page that a click may wander
const WHEEL_ZOOM = 0.01, WHEEL_LIMIT = 40; // a notch of a wheel reports far more than a touchpad does
const pressed = new Map(); // each pointer that is down, as its latest event
let gesture = null, origin; // "click", "stroke" or "move", and the event that began it

const brushId = () => (tool === "eraser" ? 0 : object);
const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);

function markAt(point) {
  if (tool === "region") {
    toggleRegion(point);
    row.value = cellOf(point.y, height, rows);
  } else {
    beginStep();
    paint(point, point, brushId());
  }
}

function abandonGesture() {
  if (gesture === "stroke") travel(past, []);
  gesture = "move";
}

function press(event) {
  if (event.button > 1) return;
  pause();
  view.setPointerCapture(event.pointerId);
  pressed.set(event.pointerId, origin = event);
  if (pressed.size > 1 || event.button) return abandonGesture();
  gesture = tool === "region" ? "click" : "stroke";
  pointer = pointAt(event);
  if (gesture === "stroke") markAt(pointer);
}

function move(event) {
  const last = pressed.get(event.pointerId);
  if (last) {
    pressed.set(event.pointerId, event);
    if (gesture === "click" && apart(event, origin) > SLOP) gesture = "move";
    if (gesture === "stroke") paint(pointAt(last), pointAt(event), brushId());
    if (gesture === "move") drag(last, event);
  }
  pointer = last && gesture === "move" ? null : pointAt(event);
}

/* One pointer pans, and two also zoom. */
function drag(last, event) {
  const other = [...pressed.values()].find(one => one !== event), share = pixelSize() / pressed.size;
  pan((last.clientX - event.clientX) * share, (last.clientY - event.clientY) * share);
  if (!other || !apart(last, other)) return;
  const between = { clientX: (event.clientX + other.clientX) / 2, clientY: (event.clientY + other.clientY) / 2 };
  zoomBy(apart(event, other) / apart(last, other), pointAt(between));
}

function release(event) {
  if (!pressed.delete(event.pointerId)) return;
  if (event.type === "pointercancel") abandonGesture();
  if (gesture === "click") markAt(pointAt(origin));
  if (tool === "region") pointer = null; // the preview would hide what the click has done
  if (!pressed.size) gesture = null;
}

function wheel(event) {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoomBy(Math.exp(-WHEEL_ZOOM * clamp(event.deltaY, -WHEEL_LIMIT, WHEEL_LIMIT)), pointAt(event));
}
