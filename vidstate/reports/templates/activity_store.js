// The marks, their history, and the browser's copy of them.
// Every page opened from a disk shares one storage, so marks are kept under the identity of their own recording.

/** One recording's marks. `given` came with the report, and `saved` were in the last file that was saved. */
class Book {
  constructor(identity, given) {
    Object.assign(this, { key: `vidstate review ${identity}`, given, saved: given, marks: given });
    this.recall();
  }

  /** A labels file that this browser has not seen replaces all but the edits that were never saved. */
  recall() {
    try {
      const { given, saved, marks } = JSON.parse(localStorage.getItem(this.key));
      if (!this.given.length || sameMarks(given, this.given)) Object.assign(this, { saved, marks: [...marks] });
      else this.marks = overlaid(without(this.given, without(saved, marks)), without(marks, saved));
    } catch {
      // Nothing is stored, or there is no storage.
    }
  }

  keep(changes) {
    const { given, saved, marks } = Object.assign(this, changes);
    try {
      localStorage.setItem(this.key, JSON.stringify({ given, saved, marks }));
    } catch {
      tell("This browser will not keep your edits. Save the labels before you leave the page.");
    }
  }

  get unsaved() {
    return !sameMarks(this.marks, this.saved);
  }
}

const named = new Map(recordings.map((recording) => [recording.name, recording]));

/** By recording. Those of recordings that are not in this report are under `undefined`. */
function sorted(marks) {
  const groups = new Map([...recordings, undefined].map((recording) => [recording, []]));
  for (const mark of marks) groups.get(named.get(mark.recording)).push(mark);
  return groups;
}

const books = new Map(
  [...sorted(data.labels)].map(([recording, given]) => [
    recording,
    new Book(recording?.identity ?? `beside ${recordings[0].identity}`, given.sort(byStart)),
  ]),
);
const marksOf = (recording) => books.get(recording).marks;
const past = [];
const future = [];

/** Gives recordings their new marks, and returns the step that takes that back. */
function apply({ marks, spot }) {
  const before = marks.map(([recording]) => [recording, marksOf(recording)]);
  for (const [recording, own] of marks) books.get(recording).keep({ marks: own });
  return { marks: before, spot };
}

/** One step of the history, from pairs of a recording and its new marks. */
function change(pairs) {
  const marks = pairs.filter(([recording, own]) => JSON.stringify(own) !== JSON.stringify(marksOf(recording)));
  if (marks.length) {
    tell();
    past.push(apply({ marks, spot: player.spot }));
    future.length = 0;
  }
  redraw();
}

/** Undo and redo go back to where the edit was made, so that the reviewer sees what they do. */
function travel(from, to) {
  if (!from.length) return;
  to.push(apply(from.pop()));
  const { spot } = to.at(-1);
  if (spot && player.spot && spot !== player.spot) look(spot);
  redraw();
}

const undo = () => travel(past, future);
const redo = () => travel(future, past);

function followOtherTabs({ key }) {
  const book = [...books.values()].find((each) => each.key === key);
  if (!book) return;
  book.recall();
  past.length = future.length = 0;
  redraw();
}
