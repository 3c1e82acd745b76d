// Stills. An entry's picture holds several side by side, and each has its own time.

const MOST_STILLS = 8;

function allStills(recording) {
  recording.stills ??= recording.entries
    .flatMap((entry) =>
      (entry.stills ?? []).map((time, place) => ({
        time,
        place,
        of: entry.stills.length,
        picture: entry.picture,
        entry,
      })),
    )
    .sort((one, other) => one.time - other.time);
  return recording.stills;
}

/** Those within a row: of what moved for a visit, and the filmstrip for idle time. */
function stillsOf(row) {
  const inside = allStills(row.recording).filter((still) => holds(row, still.time));
  const typical = inside.filter((still) => moves(still.entry) === row.found);
  const stills = typical.length ? typical : inside;
  const step = Math.ceil(stills.length / (row.found ? 3 : MOST_STILLS));
  return stills.filter((_, index) => index % step === 0);
}

function nearestStill(row, time) {
  const stills = [
    ...allStills(row.recording),
    ...moments.filter((spot) => spot.recording === row.recording && spot.picture),
  ];
  const inside = stills.filter((still) => holds(row, still.time));
  return best(
    inside.length ? inside : stills.filter((still) => still.entry === row.entry),
    (still) => -Math.abs(still.time - time),
  );
}

const middleStill = (spot) => nearestStill(rowFor(spot), (spot.start + spot.end) / 2);

function drawStill({ picture, place = 0, of = 1 }, ...over) {
  const image = make("img", {
    loading: "lazy",
    alt: "",
    draggable: false,
    src: picture,
    style: `width: ${100 * of}%; left: ${-100 * place}%`,
  });
  return make("span.still", {}, image, over);
}

/** Stills that each play from their own moment. */
function drawStrip(row, stills = stillsOf(row)) {
  const button = (still) => {
    const time = moment(row.recording, still.time);
    const onclick = () => look(row, { time: still.time });
    return make("button.shot", { onclick, ariaLabel: `Look at ${time}` }, drawStill(still, make("small", {}, time)));
  };
  return stills.length > 0 && make(row.found ? "div.strip" : "div.strip.film", {}, stills.map(button));
}
