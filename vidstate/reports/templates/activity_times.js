// Times as a reader would say them. A span is anything with a `start` and an `end`, in its recording's seconds.

const HOUR = 3600;
const DAY = 24 * HOUR;
const INSTANT = 0.001;

const seconds = (span) => span.end - span.start;
const overlap = (one, other) => Math.min(one.end, other.end) - Math.max(one.start, other.start);
const holds = (span, time) => span.start - INSTANT <= time && time < span.end - INSTANT;
const byStart = (one, other) => one.start - other.start;
const twoDigits = (number) => String(number).padStart(2, "0");

function length(time) {
  if (time < 9.95) return `${time.toFixed(1)} s`;
  const [minutes, rest] = [Math.floor(Math.round(time) / 60), Math.round(time) % 60];
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${twoDigits(minutes % 60)} min`;
  return minutes ? `${minutes} min ${twoDigits(rest)} s` : `${rest} s`;
}

function stopwatch(time) {
  const whole = Math.floor(Math.max(time, 0) + INSTANT);
  const [hours, minutes, rest] = [Math.floor(whole / HOUR), Math.floor(whole / 60) % 60, twoDigits(whole % 60)];
  return hours ? `${hours}:${twoDigits(minutes)}:${rest}` : `${minutes}:${rest}`;
}

/** The one of `[offset, value]` pairs that is in force at a time. */
const inForce = (pairs, time) => pairs.findLast(([offset]) => offset <= time + INSTANT) ?? pairs[0];

/** Seconds since 1970 on the wall clock or, if that is not known, since the recording began. */
function wall(recording, time) {
  const [offset, shown] = recording.clock ? inForce(recording.clock, time) : [0, 0];
  return shown + time - offset;
}

/** Such as ["Sat", "01", "Mar", "2025", "22:00:00"]. */
const calendar = (recording, time) => new Date(1000 * (wall(recording, time) + INSTANT)).toUTCString().split(/,? /);
const moment = (recording, time) => (recording.clock ? calendar(recording, time)[4] : stopwatch(time));
const day = (recording, time) => recording.clock && calendar(recording, time).slice(0, 4).join(" ");
const when = ({ recording, start, end }) =>
  [...new Set([start, end].map((time) => moment(recording, time)))].join(" – ");

/** Where another player finds a moment: the time within its own file, and that file's name if there are several. */
function placeInFile({ files, clock }, time) {
  if (files.length < 2) return clock && files.length ? `${stopwatch(time)} into the file` : "";
  const [start, name] = inForce(files, time);
  return `${stopwatch(time - start)} into ${name}`;
}

function period(recording) {
  const [first, last] = [recording.start, recording.end].map((time) => day(recording, time));
  const ends = `${first === last ? "" : `${last}, `}${moment(recording, recording.end)}`;
  const parts = recording.parts > 1 ? ` in ${recording.parts} files` : "";
  return dotted(
    first && `${first}, ${moment(recording, recording.start)} to ${ends}`,
    length(seconds(recording)) + parts,
  );
}
