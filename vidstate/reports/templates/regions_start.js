/* Joins the controls to what they do, and draws the page after each. */
let player; // the timer while playing

function on(id, type, act) {
  element(id).addEventListener(type, async event => { await act(event); draw(); });
}

function pause() {
  player = clearInterval(player);
  say("play", "Play");
}

function play() {
  player = setInterval(() => { time.value = (time.valueAsNumber + 1) % pictures.length; draw(); }, 1000 / clip.rate);
  say("play", "Pause");
}

async function loadResult({ target }) {
  const [file] = target.files;
  try {
    takeResult(readResult(await file.text()));
    say("result-text", "Loaded. Find a frame that went wrong, mend it and save it: the command above gains that mask.");
    element("result-text").className = "muted";
  } catch (error) {
    say("result-text", `${file.name}: ${error.message}`);
    element("result-text").className = "fault";
  }
  target.value = ""; // so that the same file can be loaded again after another run
}

function copyCommand() {
  getSelection().selectAllChildren(element("command"));
  navigator.clipboard?.writeText(commandText()).then(() => say("copy", "Copied"), () => say("copy", "Selected"));
}

const listed = act => ({ target }) => target.closest("button") && act(Number(target.closest("button").value));
const clicks = {
  ...Object.fromEntries(TOOLS.map(name => [name, () => { tool = name; }])),
  undo: () => travel(past, future),
  redo: () => travel(future, past),
  earlier: () => time.stepDown(),
  later: () => time.stepUp(),
  play: () => (player ? pause() : play()),
  "zoom-in": () => zoomBy(2, pointer ?? middle()),
  "zoom-out": () => zoomBy(1 / 2, pointer ?? middle()),
  "zoom-fit": () => zoomBy(0, middle()),
  objects: listed(chooseObject),
  add: addObject,
  clear: clearObject,
  save: saveMask,
  marked: listed(frame => { time.value = clip.frames.indexOf(frame); }),
  copy: copyCommand,
  open: () => element("result").click(),
  slice: event => { time.value = cellOf(event.offsetY, slice.clientHeight, pictures.length); },
};
for (const [id, act] of Object.entries(clicks)) on(id, "click", act);
for (const id of ["time", "size", ...FOLDERS]) element(id).addEventListener("input", draw);
on("level", "input", chooseLevel);
on("row", "input", () => { showsRow = true; });
on("row", "blur", () => { showsRow = false; });
on("result", "change", loadResult);
on("view", "pointerdown", press);
on("view", "pointermove", move);
on("view", "pointerup", release);
on("view", "pointercancel", release);
on("view", "pointerleave", () => { pointer = null; });
on("view", "wheel", wheel);
addEventListener("keydown", event => {
  const act = keyAction(event);
  if (!act) return;
  event.preventDefault();
  act();
  draw();
});
addEventListener("beforeunload", event => unsavedFrames().length && event.preventDefault());
addEventListener("resize", draw);
view.style.maxWidth = slice.style.maxWidth = `${68 * width / height}vh`;
chooseLevel();
draw();
