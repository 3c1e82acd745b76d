// The labels file, out and in.

const LABEL_COLUMNS = ["recording", "start", "end", "label"];
const FORMULA = /^[=+\-@\t\r]/;

function csvCell(value) {
  const text = typeof value === "string" && FORMULA.test(value) ? `'${value}` : String(value);
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** UTF-8, but for the bytes of a file's name that were not, which Python hands over as lone surrogates. */
const asBytes = (text) =>
  text.split(/([\udc80-\udcff])/u).map((part, index) => (index % 2 ? Uint8Array.of(part.charCodeAt(0)) : part));

function saveLabels() {
  document.activeElement?.blur(); // a kind's name may still be in its box
  const marks = [...books.values()].flatMap((book) => book.marks).filter((mark) => !isCut(mark));
  const rows = [LABEL_COLUMNS, ...marks.map((mark) => LABEL_COLUMNS.map((column) => mark[column]))];
  const file = new Blob(asBytes(rows.map((row) => `${row.map(csvCell).join()}\n`).join("")), { type: "text/csv" });
  make("a", { href: URL.createObjectURL(file), download: "labels.csv" }).click();
  const command = make("code", {}, "vidstate activity … --labels labels.csv");
  tell(`Saved ${counted(marks.length, "row")} with your downloads. To teach the scene, run `, command);
  for (const book of books.values()) if (book.unsaved) book.keep({ saved: book.marks });
  redraw();
}

function csvRows(text) {
  const rows = [[]];
  for (const [, quoted, plain, end] of text.matchAll(/(?:"((?:[^"]|"")*)"|([^,\r\n]*))(,|\r\n?|\n|$)/g)) {
    const cell = quoted?.replaceAll('""', '"') ?? plain;
    rows.at(-1).push(cell.startsWith("'") && FORMULA.test(cell.slice(1)) ? cell.slice(1) : cell);
    if (end !== ",") rows.push([]);
  }
  return rows.filter((row) => row.some(Boolean));
}

function readLabels(text) {
  const [header = [], ...rows] = csvRows(text);
  const places = LABEL_COLUMNS.map((column) => header.findIndex((name) => name.trim() === column));
  if (places.includes(-1)) throw new Error(`its columns must be ${LABEL_COLUMNS.join()}`);
  const known = namesBeyond([]);
  const marks = rows.map((row, index) => {
    const [recording, first, last, label] = places.map((place) => row[place] ?? "");
    const [start, end] = [first, last].map((cell) => (cell.trim() ? Number(cell) : NaN));
    if (!(0 <= start && start < end && end < Infinity))
      throw new Error(`row ${index + 1} needs a start and a later end, in seconds`);
    return { recording, start, end, label: tidyLabel(label, known) };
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
    const marks = readLabels(await file.text());
    const others = marks.filter((mark) => !named.has(mark.recording)).length;
    const loaded = `Loaded ${counted(marks.length, "row")}.`;
    say(marks);
    tell(others ? `${loaded} Kept for saving, but not of this report's recordings: ${others}.` : loaded);
  } catch (error) {
    tell(`${file.name} was not loaded: ${error.message}.`);
  }
  target.value = "";
}
