// What the page shows: each recording's entries with the reviewer's marks laid over them, and the kinds that result.

const NO_DATA = -1;
const UNNAMED = "state 0"; // the kind of a visit that is of none of the scene's own
const SLIVER = 0.5; // seconds; less of a segment than this, left beside a mark, is the same edge found again
const FIXED_KINDS = new Map([
  ["burst", { title: "Brief passer", colour: "#1c232b" }],
  ["dismissed", { title: "Taken as false", colour: "#7d6b5d" }],
  ["false", { title: "Marked false", colour: "#9aa3ad" }],
  ["idle", { title: "Idle", colour: "#c3cad3" }],
  ["no-data", { title: "No data", colour: "#6b7480" }],
]);

const isBurst = (entry) => entry.state === null;
const isIdle = (entry) => entry.state === 0 && !entry.dismissed;
const moves = (entry) => isBurst(entry) || entry.state > 0 || !!entry.dismissed;
const isFalse = ({ kind }) => kind === "false" || kind === "dismissed";

/** The one of several spans that best stands for another: a visit if it touches one, and then the longest overlap. */
function standingFor(span, spans, isVisit) {
  const touched = spans.filter((other) => overlap(span, other) > INSTANT);
  const visits = touched.filter(isVisit);
  return best(visits.length ? visits : touched, (other) => overlap(span, other));
}

function newRow(recording, { start, end }, entry, mark) {
  const label = (mark ? mark.label || mark.guess : entry.label) || "";
  const burst = isBurst(entry) && end - start < seconds(entry) + SLIVER;
  let kind = entry.state === NO_DATA ? "no-data" : "idle";
  if (label) kind = label === IDLE ? "false" : `named ${label}`;
  else if (burst) kind = "burst";
  else if (entry.state > 0 && !entry.label) kind = `state ${entry.state}`;
  else if (mark) kind = UNNAMED;
  else if (entry.dismissed) kind = "dismissed";
  const found = kind !== "idle" && kind !== "no-data";
  return {
    recording,
    start,
    end,
    entry,
    mark,
    label,
    burst,
    kind,
    found,
    visit: found && !isFalse({ kind }),
    predicted: kind === "dismissed" || (!!label && !mark?.label),
  };
}

/** The parts of an entry that no span covers. A brief passer goes whole, or not at all. */
function remains(entry, spans) {
  const inside = spans.filter((span) =>
    isCut(span) ? isIdle(entry) && holds(entry, span.start) : overlap(span, entry) > INSTANT,
  );
  if (!inside.length || isBurst(entry)) return inside.length ? [] : [entry];
  const parts = [];
  let start = entry.start;
  for (const span of inside.sort(byStart)) {
    parts.push({ start, end: span.start });
    start = Math.max(start, span.end);
  }
  return [...parts, { start, end: entry.end }].filter((part) => seconds(part) > (isIdle(entry) ? INSTANT : SLIVER));
}

function layRows(recording, marks) {
  const own = marks
    .filter((mark) => !isCut(mark))
    .flatMap((mark) => {
      const entry = standingFor(mark, recording.entries, moves);
      return entry ? [newRow(recording, mark, entry, mark)] : [];
    });
  const ofBursts = new Set(own.filter((row) => row.burst).map((row) => row.mark));
  const cutting = marks.filter((mark) => !ofBursts.has(mark)); // idle time runs on beneath a brief passer
  cutting.push(...recording.entries.filter((entry) => entry.dismissed));
  const rest = recording.entries.flatMap((entry) =>
    remains(entry, isIdle(entry) ? cutting : marks).map((part) => newRow(recording, part, entry)),
  );
  return [...rest, ...own].sort(byStart);
}

function rowsOf(recording) {
  const marks = marksOf(recording);
  if (recording.laid?.marks !== marks) recording.laid = { marks, rows: layRows(recording, marks) };
  return recording.laid.rows;
}

const allRows = (some = recordings) => [].concat(...some.map(rowsOf)); // far quicker than flatMap
const isEmpty = (recording) => several && !rowsOf(recording).some((row) => row.found);

/** A spot is a span of a recording, as { recording, start, end }. This is the row to which it now belongs. */
function rowFor(spot) {
  const rows = rowsOf(spot.recording);
  const same = rows.find((row) => row.start === spot.start && row.end === spot.end);
  return same ?? standingFor(spot, rows, (row) => row.found) ?? best(rows, (row) => overlap(row, spot));
}

const rowAt = (recording, time) => rowFor({ recording, start: time, end: time + 3 * INSTANT });

function titleOf({ kind, label, entry }) {
  if (FIXED_KINDS.has(kind)) return FIXED_KINDS.get(kind).title;
  if (label || kind === UNNAMED) return label || "Unnamed visit";
  return entry.novel ? "Unfamiliar activity" : `Activity ${entry.state}`;
}

/** Each kind takes the palette's place for the state of its longest row or, if another has that, the first free one. */
function inColour(own) {
  const places = [];
  const unplaced = [];
  for (const kind of own.sort((one, other) => !!one.name - !!other.name || other.seconds - one.seconds)) {
    const place = kind.key === UNNAMED ? -1 : kind.example.entry.state - 1;
    if (place >= 0 && !places[place]) places[place] = kind;
    else unplaced.push(kind);
  }
  for (let place = 0; unplaced.length; place++) places[place] ??= unplaced.shift();
  return places.flatMap((kind, place) => ({ ...kind, colour: data.palette[place % data.palette.length] }));
}

/** By key, in the order of their colours, and then those that cannot be named. */
function listKinds() {
  const groups = new Map();
  const all = allRows();
  for (const row of all) (groups.get(row.kind) ?? groups.set(row.kind, []).get(row.kind)).push(row);
  const passing = sum(all, (row) => (row.burst ? seconds(row) : 0));
  const describe = (key) => {
    const [rows, fixed] = [groups.get(key), FIXED_KINDS.has(key)];
    const example = best(rows, seconds);
    const spent = Math.max(sum(rows, seconds) - (key === "idle" ? passing : 0), 0);
    const name = fixed ? "" : example.label;
    return { key, rows, fixed, example, name, title: titleOf(example), seconds: spent, ...FIXED_KINDS.get(key) };
  };
  const own = [...groups.keys()].filter((key) => !FIXED_KINDS.has(key)).map(describe);
  const fixed = [...FIXED_KINDS.keys()].filter((key) => groups.has(key)).map(describe);
  return new Map([...inColour(own), ...fixed].map((kind) => [kind.key, kind]));
}
