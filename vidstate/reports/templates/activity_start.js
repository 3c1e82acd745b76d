// Everything is drawn again from the marks after each change.

function drawStatus() {
  const all = [...books.values()];
  const count = sum(all, (book) => book.marks.filter((mark) => !isCut(mark)).length);
  const unsaved = all.some((book) => book.unsaved);
  byId("status").textContent = count || unsaved ? dotted(counted(count, "label"), unsaved && "not saved") : "";
  byId("undo").disabled = !past.length;
  byId("redo").disabled = !future.length;
}

// A press outside a kind's box gives it its name. Were the page to shift at once, the rest of that click would miss.
const press = { held: false, owed: false };

function release() {
  if (press.owed) setTimeout(() => redraw());
  press.held = press.owed = false;
}

/** Lists turn to the page of the `current` row, if one is given. */
function redraw(current) {
  kinds = listKinds();
  press.owed = press.held;
  if (press.held) return;
  drawStatus();
  drawFigures();
  drawTimeline(current);
  drawLists(current);
  if (player.spot) {
    drawPlayer();
    drawEditor();
  }
}

byId("period").textContent = several ? `${length(sum(recordings, seconds))} in all` : period(recordings[0]);
addEventListener("mousedown", () => (press.held = true), true);
for (const type of ["mouseup", "click", "keydown"]) addEventListener(type, release, true);
setUpTimeline();
setUpPlayer();
setUpEditor();
if (byId("picker")) setUpSearch(byId("picker"));
redraw();
