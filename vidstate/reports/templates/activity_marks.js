// A mark is one thing that the reviewer has said, and a row of the labels file: { recording, start, end, label }.
// Marks are spans of time, so they hold however a later run cuts the recording. Lists of them are never changed in place.
// A mark with no length is a cut in idle time, which says nothing and is not saved.
// Two more fields are the page's own: `guess` is the predicted name of a part that was split off or merged, and
// `was` is what a false mark replaced.

const IDLE = "idle";

const isCut = (mark) => mark.start === mark.end;
const markText = ({ recording, start, end, label }) => JSON.stringify([recording, start, end, label]);
const sameMarks = (some, others) => some === others || (some.length === others.length && !without(some, others).length);

function without(marks, unwanted) {
  const texts = new Set(unwanted.map(markText));
  return marks.filter((mark) => !texts.has(markText(mark)));
}

/** `marks` with `added` laid over them. Each takes the place of those that it overlaps, so that none do. */
function overlaid(marks, added) {
  const clash = (one, other) =>
    one.recording === other.recording && one.start < other.end - INSTANT && other.start < one.end - INSTANT;
  return [...marks.filter((mark) => !added.some((other) => clash(mark, other))), ...added].sort(byStart);
}

/** Names that differ only in letter case or spacing are one name, as they are when vidstate reads the file. */
const nameKey = (name) => name.normalize("NFKC").toLowerCase().toUpperCase().trim().replace(/\s+/g, " ");

const tidyLabel = (text, known) => [IDLE, ...known].find((name) => nameKey(name) === nameKey(text)) ?? text.trim();
