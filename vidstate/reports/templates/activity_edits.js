// What a reviewer can do to rows. Each is one step of the history.

const SHORTEST_PART = 0.05; // seconds, on either side of a split

const markOver = (recording, { start, end }, label) => ({ recording: recording.name, start, end, label });

function say(marks, unsaid = []) {
  const [added, removed] = [sorted(marks), sorted(unsaid)];
  const touched = [...added].filter(([recording, own]) => own.length || removed.get(recording).length);
  change(
    touched.map(([recording, own]) => [recording, overlaid(without(marksOf(recording), removed.get(recording)), own)]),
  );
}

/** With no label, a row goes back to what was found, but keeps any edges that the reviewer gave it. */
function nameRows(rows, label) {
  const asFound = (row) => row.entry.state === 0 || (row.start === row.entry.start && row.end === row.entry.end);
  const marked = rows.filter((row) => row.mark);
  const kept = label ? rows : marked.filter((row) => !asFound(row));
  say(
    kept.map((row) => markOver(row.recording, row, label)),
    marked.map((row) => row.mark),
  );
}

const toggleFalse = (row) => nameRows([row], row.kind === "false" ? "" : IDLE);

/** A reviewer's marks on a row or, for idle time, their cuts at its ends. */
const saidOf = (row) =>
  row.mark
    ? [row.mark]
    : marksOf(row.recording).filter((mark) => !row.found && isCut(mark) && [row.start, row.end].includes(mark.start));
const forget = (row) => say([], saidOf(row));

const canSplit = (row, time) => row.start + SHORTEST_PART < time && time < row.end - SHORTEST_PART;

function split(row, time) {
  const parts = row.found
    ? [
        { start: row.start, end: time },
        { start: time, end: row.end },
      ]
    : [{ start: time, end: time }];
  say(parts.map((part) => markOver(row.recording, part, row.mark?.label ?? "")));
}

/** The visit with which a row would merge. Time with no data cannot be part of one. */
function nextVisit(row) {
  const next = rowsOf(row.recording).find(
    (other) => other.start > row.start && (other.visit || other.kind === "no-data"),
  );
  return row.visit && next?.visit ? next : null;
}

function merge(row) {
  const next = nextVisit(row);
  say([markOver(row.recording, { start: row.start, end: next.end }, row.mark?.label || next.mark?.label || "")]);
}
