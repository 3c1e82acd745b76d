/* What is marked, and its history. A state is never changed, so undoing is going back to an earlier one.

A frame that was edited has a mask of its own. Any other shows the loaded result, or else the regions that were taken.
*/
const MOST_UNDO_BYTES = 256e6;
const MOST_UNDOS = clamp(Math.floor(MOST_UNDO_BYTES / (width * height + finest)), 10, 200);
const past = [], future = []; // each step is a state, and the frame in which it was left
let marks = { owner: new Uint8Array(finest), edited: new Map(), result: null };
let objects = [1], object = 1;

const uneditedMask = remembered(
  () => [shownFrame(), marks.result, marks.owner],
  (frame, result, owner) => (result?.frames.has(frame) ? decodedMask(result.frames.get(frame)) : enlarged(owner)),
);
const shownMask = () => marks.edited.get(shownFrame()) ?? uneditedMask();
const idAt = ({ x, y }) => shownMask()[clamp(Math.floor(y), 0, height - 1) * width + clamp(Math.floor(x), 0, width - 1)];

function beginStep() {
  past.push({ marks, index: time.value });
  past.splice(0, past.length - MOST_UNDOS);
  future.length = 0;
}

/* Undo goes from the past to the future, and redo the other way. */
function travel(from, to) {
  const step = from.pop();
  if (!step) return;
  to.push({ marks, index: step.index });
  [marks, time.value] = [step.marks, step.index];
}

function setMask(mask, owner = marks.owner) {
  marks = { ...marks, owner, edited: new Map(marks.edited).set(shownFrame(), mask) };
}

/* Give the region at a point to the chosen object, or take it away if the object is there. */
function toggleRegion(point) {
  const region = regionAt(point), isLeaving = idAt(point) === object;
  const chosen = Uint8Array.from(holder, own => own === region), inside = enlarged(chosen);
  const changed = id => (!isLeaving ? object : id === object ? 0 : id);
  beginStep();
  setMask(
    shownMask().map((id, at) => (inside[at] ? changed(id) : id)),
    marks.owner.map((id, at) => (chosen[at] ? changed(id) : id)),
  );
}

/* A line of the brush's width from one point to another, as part of the step that has begun. */
function paint(from, to, id) {
  const mask = shownMask().slice(), radius = Math.max(size.valueAsNumber / 2, Math.SQRT1_2);
  const dx = to.x - from.x, dy = to.y - from.y;
  const span = (a, b, most) => [Math.min(a, b) - radius, Math.max(a, b) + radius].map(v => clamp(Math.floor(v), 0, most));
  const [left, right] = span(from.x, to.x, width - 1), [top, bottom] = span(from.y, to.y, height - 1);
  for (let y = top; y <= bottom; y++) {
    for (let x = left; x <= right; x++) {
      const u = x + 0.5 - from.x, v = y + 0.5 - from.y, along = clamp((u * dx + v * dy) / (dx * dx + dy * dy || 1), 0, 1);
      if (Math.hypot(u - along * dx, v - along * dy) <= radius) mask[y * width + x] = id;
    }
  }
  setMask(mask);
}

function clearObject() {
  if (!shownMask().includes(object)) return;
  const without = ids => ids.map(id => (id === object ? 0 : id));
  beginStep();
  setMask(without(shownMask()), without(marks.owner));
}

function chooseObject(id) {
  objects = [...new Set([...objects, id])].sort((a, b) => a - b);
  object = id;
}

/* 255 is never given out: other tools read it as void. */
function addObject() {
  let id = 1;
  while (objects.includes(id)) id++;
  if (id < MOST_ID) chooseObject(id);
}

function takeResult(result) {
  beginStep();
  marks = { ...marks, result };
  if (!marks.edited.size && result.ids.length) objects = [];
  [...result.ids].reverse().forEach(chooseObject);
  if (!result.frames.has(shownFrame())) time.value = clip.frames.findIndex(frame => result.frames.has(frame));
}
