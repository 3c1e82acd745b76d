// The controls that edit the row in the player, and the keys for everything.

const namesSeen = new Set(); // in order of first sight, so that a name keeps its number as others come

function namesInUse() {
  const names = namesBeyond([]);
  for (const name of names) namesSeen.add(name);
  return [...namesSeen].filter((name) => names.includes(name));
}

let isNameTyped = false; // and not yet given

function nameAsTyped(rows) {
  const label = tidyLabel(byId("name").value, namesBeyond(rows));
  byId("player").focus({ preventScroll: true });
  isNameTyped = false;
  nameRows(rows, label);
}

/** A name that is still in its box, a kind's or the player's, is given before anything is saved. */
function finishTyping() {
  if (isNameTyped && player.spot) nameAsTyped([player.row]);
  else if (document.activeElement?.matches(".name")) document.activeElement.blur();
}

function drawEditor() {
  const { row } = player;
  const names = namesInUse();
  const kind = kinds.get(row.kind);
  byId("editor").hidden = row.kind === "no-data";
  if (document.activeElement !== byId("name")) [byId("name").value, isNameTyped] = [kind.name, false];
  Object.assign(byId("name-kind"), {
    hidden: kind.fixed,
    textContent: `Whole kind (${kind.rows.length.toLocaleString("en")})`,
  });
  byId("confirm").hidden = !row.predicted;
  Object.assign(byId("false"), {
    disabled: !row.found,
    title: isFalse(row) ? "It did happen" : "Nothing happened here",
  });
  byId("false").firstChild.data = isFalse(row) ? "Restore " : "False ";
  byId("merge").disabled = !nextVisit(row);
  Object.assign(byId("forget"), {
    disabled: !saidOf(row).length && !hasOnlyGuess(row),
    title: hasOnlyGuess(row) ? "Remove the predicted name" : "Take back what you said of it",
  });
  const chip = (name, index) =>
    make(
      "button",
      { onclick: () => nameRows([player.row], name), style: `--colour: ${kinds.get(`named ${name}`).colour}` },
      name,
      " ",
      make("kbd", {}, String(index + 1)),
    );
  fill(byId("known"), names.slice(0, 9).map(chip));
  fill(
    byId("names"),
    names.map((value) => make("option", { value })),
  );
}

function splitHere() {
  const { row } = player;
  const time = Number(player.time.toFixed(3));
  player.anchor = { recording: row.recording, start: time, end: row.end }; // the review goes on in the later part
  split(row, time);
}

function setUpEditor() {
  byId("name").oninput = () => (isNameTyped = true);
  byId("name-one").onclick = () => nameAsTyped([player.row]);
  byId("name-kind").onclick = () => nameAsTyped(kinds.get(player.row.kind).rows);
  // The player waits for a name that is being typed, which would otherwise go to whatever plays next.
  addEventListener("focusin", ({ target }) => target.matches("#name, .name") && (player.playsOn = false));
  byId("name").onkeydown = ({ key, shiftKey, isComposing }) => {
    if (key === "Enter" && !isComposing) byId(shiftKey && !byId("name-kind").hidden ? "name-kind" : "name-one").click();
  };
  byId("confirm").onclick = () => confirmRows([player.row]);
  byId("false").onclick = () => toggleFalse(player.row);
  byId("split").onclick = splitHere;
  byId("merge").onclick = () => merge(player.row);
  byId("forget").onclick = () => forget(player.row);
  byId("undo").onclick = undo;
  byId("redo").onclick = redo;
  byId("save").onclick = saveLabels;
  byId("save-kinds").onclick = saveKinds;
  byId("load").onclick = () => byId("file").click();
  byId("file").onchange = loadLabels;
  byId("message").lastChild.onclick = () => tell();
  addEventListener("keydown", onKey);
  addEventListener("storage", followOtherTabs);
}

const BUTTON_KEYS = {
  c: "confirm",
  x: "false",
  s: "split",
  m: "merge",
  r: "forget",
  f: "enlarge",
  " ": "pause",
  escape: "close",
};

function stepAndFollow(by) {
  const wasInView = [...document.querySelectorAll("article.current")].some(
    (row) => row.getBoundingClientRect().top < innerHeight,
  );
  step(by);
  if (wasInView) document.querySelector("article.current")?.scrollIntoView({ block: "nearest" });
}

/** What a key does, if anything. Most press a button, and so do nothing when it would not. */
function actionOf({ key, shiftKey, ctrlKey, metaKey, altKey, target }) {
  const letter = key?.toLowerCase();
  const command = ctrlKey || metaKey;
  if (command && letter === "s") return saveLabels;
  if (altKey || target.matches("input:not([type=checkbox], [type=range])"))
    return letter === "escape" && (() => cancelTyping(target));
  if (letter === "z") return shiftKey ? redo : undo;
  if (command) return letter === "y" && redo;
  if (letter === "j" || letter === "k") return () => stepAndFollow(letter === "j" ? 1 : -1);
  if (!player.spot || (letter === " " && target.matches("button, summary, input[type=checkbox], select"))) return null;
  if (letter === "arrowleft" || letter === "arrowright")
    return () => seek(player.time + (letter === "arrowleft" ? -1 : 1) * (shiftKey ? 10 : 1));
  if (letter === "n") return () => (byId("name").focus({ preventScroll: true }), byId("name").select());
  const button = /^[1-9]$/.test(letter) ? byId("known").children[letter - 1] : byId(BUTTON_KEYS[letter]);
  return button && (() => button.closest("[hidden]") || button.click());
}

function cancelTyping(input) {
  if (input.matches(".name")) input.value = input.properties.value;
  input.blur();
  redraw();
}

function onKey(event) {
  const action = actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
}
