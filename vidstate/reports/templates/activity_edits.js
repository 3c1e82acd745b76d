// What a reviewer can do to rows. Each is one step of the history.

const SHORTEST_PART = 0.05; // seconds, on either side of a split

const markOver = ({ name }, { start, end }, label, more) => ({ recording: name, start, end, label, ...more });

function say(marks, unsaid = []) {
  const [added, removed] = [sorted(marks), sorted(unsaid)];
  const touched = [...added].filter(([recording, own]) => own.length || removed.get(recording).length);
  change(
    touched.map(([recording, own]) => [recording, overlaid(without(marksOf(recording), removed.get(recording)), own)]),
  );
}

/** Whether a row would be the same visit, or brief passer, with no mark. */
const isAsFound = ({ entry, start, end }) => entry.state !== 0 && start === entry.start && end === entry.end;

/** With no label, a named row becomes a visit of no stated kind. That needs no mark, if it was found so. */
function nameRows(rows, label) {
  const changed = label ? rows : rows.filter((row) => row.visit && row.label);
  const kept = changed.filter((row) => label || row.entry.label || !isAsFound(row));
  say(
    kept.map((row) => markOver(row.recording, row, label)),
    changed.flatMap((row) => row.mark ?? []),
  );
}

const confirmRows = (rows) => say(rows.map((row) => markOver(row.recording, row, isFalse(row) ? IDLE : row.label)));

/** What is restored gets back the name that it had. If the run left it idle, it takes a mark to say that it is true. */
function toggleFalse(row) {
  const { recording, mark } = row;
  if (!isFalse(row)) say([markOver(recording, row, IDLE, { was: mark })]);
  else if (!mark?.was && isAsFound(row)) say([], [mark]);
  else say([markOver(recording, row, mark?.was?.label ?? "", { guess: mark?.was?.guess })]);
}

/** A reviewer's marks on a row or, for idle time, their cuts at its ends. */
const saidOf = (row) =>
  row.mark
    ? [row.mark]
    : marksOf(row.recording).filter((mark) => !row.found && isCut(mark) && [row.start, row.end].includes(mark.start));

const hasOnlyGuess = (row) => row.visit && row.predicted && !row.mark;
const forget = (row) => (hasOnlyGuess(row) ? nameRows([row], "") : say([], saidOf(row)));

const guessOf = (row) => (row.visit && row.predicted ? row.label : undefined);

const canSplit = (row, time) => row.start + SHORTEST_PART < time && time < row.end - SHORTEST_PART;

function split(row, time) {
  const parts = row.found
    ? [
        { start: row.start, end: time },
        { start: time, end: row.end },
      ]
    : [{ start: time, end: time }];
  const label = isFalse(row) ? IDLE : (row.mark?.label ?? "");
  say(parts.map((part) => markOver(row.recording, part, label, { guess: guessOf(row), was: row.mark?.was })));
}

/** The visit with which a row would merge. Time with no data cannot be part of one. */
function nextVisit(row) {
  const next = rowsOf(row.recording).find(
    (other) => other.start > row.start && (other.visit || other.kind === "no-data"),
  );
  return row.visit && next?.visit ? next : null;
}

/** The reviewer's name goes before a predicted one, and the earlier before the later. */
function merge(row) {
  const both = [row, nextVisit(row)];
  const kept = both.find((each) => each.mark?.label) ?? both.find((each) => each.label) ?? row;
  const lost = both.find((each) => each.label && each.label !== kept.label);
  const whole = { start: row.start, end: both[1].end };
  say([markOver(row.recording, whole, kept.mark?.label ?? "", { guess: guessOf(kept) })]);
  if (lost) tell(`Merged as “${kept.label}”, and the name “${lost.label}” is dropped. Undo brings it back.`);
}
