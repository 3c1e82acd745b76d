// The labels file, out and in, and the file of the time in each kind.

const LABEL_COLUMNS = ["recording", "start", "end", "label"];

const commandFor = (file) => make("code", {}, `vidstate activity … --labels ${file}`);

function saveLabels() {
  finishTyping();
  const marks = [...books.values()].flatMap((book) => book.marks).filter((mark) => !isCut(mark));
  downloadCsv("labels.csv", [LABEL_COLUMNS, ...marks.map((mark) => LABEL_COLUMNS.map((column) => mark[column]))]);
  tell(`Saved ${counted(marks.length, "row")} with your downloads. To teach the scene, run `, commandFor("labels.csv"));
  for (const book of books.values()) if (book.unsaved) book.keep({ saved: book.marks });
  redraw();
}

function saveKinds() {
  finishTyping();
  const rows = [...kinds.values()].map((kind) => [kind.title, kind.rows.length, Number(kind.seconds.toFixed(3))]);
  downloadCsv("kinds.csv", [["kind", "segments", "seconds"], ...rows]);
  tell("Saved kinds.csv with your downloads.");
}

/** Recordings' names by the key of what they may be called. As in teaching/labels.py, a shared alias is nobody's. */
function recordingNames() {
  const names = new Map();
  for (const { name, aliases } of recordings)
    for (const key of new Set(aliases.map(nameKey))) names.set(key, names.has(key) ? null : name);
  for (const { name } of recordings) names.set(nameKey(name), name);
  return names;
}

function asText(bytes) {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error("it is not UTF-8 text");
  }
}

/** Only the form that the page saves. Whatever the command would read otherwise is refused whole. */
function readLabels(text) {
  const [header = [], ...rows] = csvRows(text);
  const placeOf = (column) => header.map(nameKey).indexOf(nameKey(column));
  const places = LABEL_COLUMNS.map(placeOf);
  if (places.includes(-1)) throw new Error(`it does not start with ${LABEL_COLUMNS.join()}`);
  if (placeOf("active") >= 0) throw new Error("it has a column “active”");
  const [known, names] = [new Set(namesBeyond([])), recordingNames()];
  const marks = rows.map((row, index) => {
    const [called, first, last, typed] = places.map((place) => row[place]?.trim() ?? "");
    const [start, end] = [first, last].map((cell) => (cell ? Number(cell) : NaN));
    if (row.slice(header.length).some(Boolean)) throw new Error(`row ${index + 1} has too many cells`);
    if (!called) throw new Error(`row ${index + 1} names no recording`);
    if (!(0 <= start && start < end && end < Infinity))
      throw new Error(`row ${index + 1} needs a start and a later end in seconds, not “${first}”, “${last}”`);
    const label = tidyLabel(typed, known);
    known.add(label);
    return { recording: names.get(nameKey(called)) ?? called, start, end, label };
  });
  const ends = new Map();
  for (const { recording, start, end } of marks.sort(byStart)) {
    if (start < ends.get(recording) - INSTANT) throw new Error(`two rows of ${recording} overlap at ${start} s`);
    ends.set(recording, end);
  }
  return marks;
}

async function loadLabels({ target }) {
  const [file] = target.files;
  try {
    const marks = readLabels(asText(await file.arrayBuffer()));
    const others = marks.filter((mark) => !named.has(mark.recording)).length;
    const loaded = `Loaded ${counted(marks.length, "row")}.`;
    say(marks);
    tell(others ? `${loaded} Kept for saving, but not of this report's recordings: ${others}.` : loaded);
  } catch (error) {
    tell(
      `${file.name} was not loaded: ${error.message}. Your edits are as they were. `,
      "This page reads only the form that it saves, with commas and seconds. For any other, make the report with ",
      commandFor(file.name),
    );
  }
  target.value = "";
}
