// The figures, the kinds, and the lists of segments, passers, unusual things and search results.

let kinds = new Map();
const hiddenKinds = new Set();

const isShown = (row) => !hiddenKinds.has(row.kind);
const isActive = (row) => row.visit && row.kind !== "burst";
const isCurrent = (row) => !!player.spot && row === player.row;
const colourOf = (row) => `--colour: ${kinds.get(row.kind).colour}`;

/** The names that other rows than these have, so that a whole kind can be spelt anew. */
const namesBeyond = (rows) =>
  [...kinds.values()].filter((kind) => kind.name && kind.rows !== rows).map((kind) => kind.name);

function drawFigures() {
  const active = allRows().filter(isActive);
  const [busy, missing] = [sum(active, seconds), kinds.get("no-data")?.seconds ?? 0];
  const share = Math.round((100 * busy) / (sum(recordings, seconds) - missing || 1));
  const figure = (id, value, what) => make("div", {}, make("b", { id }, value.toLocaleString("en")), what);
  const count = (id, number, noun) => figure(id, number, plural(number, noun));
  fill(byId("figures"), [
    figure("active-time", length(busy), `active, ${share}% of the time${missing ? " with data" : ""}`),
    missing && figure("missing", length(missing), "with no data"),
    count("segment-count", active.length, "active segment"),
    count("burst-count", kinds.get("burst")?.rows.length ?? 0, "brief passer"),
  ]);
}

/** What a kind looks like: a still of its longest segment or, in a count table, its commonest column. */
function drawLook(kind) {
  const still = kind.example.found && middleStill(kind.example);
  return still
    ? make("button.shot", { onclick: () => look(kind.example), ariaLabel: `Look at ${kind.title}` }, drawStill(still))
    : make("span");
}

function commonestColumn(rows) {
  const totals = new Map();
  for (const row of rows)
    for (const [column, share] of row.entry.mix ?? [])
      totals.set(column, (totals.get(column) ?? 0) + share * seconds(row));
  return best([...totals], ([, total]) => total)?.[0];
}

function drawKind(kind, longest) {
  const toggle = ({ target }) => {
    hiddenKinds[target.checked ? "delete" : "add"](kind.key);
    redraw();
  };
  const name = kind.fixed
    ? make("span.name", {}, kind.title)
    : make("input.name", {
        value: kind.name,
        placeholder: kind.title,
        ariaLabel: `Name of ${kind.title}`,
        onchange: ({ target }) => nameRows(kind.rows, tidyLabel(target.value, namesBeyond(kind.rows))),
        onkeydown: ({ key, target }) => key === "Enter" && target.blur(),
      });
  const predicted = kind.rows.filter((row) => row.predicted);
  const column = !kind.fixed && commonestColumn(kind.rows);
  return make(
    "div.kind",
    { style: `--colour: ${kind.colour}; --share: ${percent(kind.example.visit ? kind.seconds / longest : 0)}` },
    make("input", {
      type: "checkbox",
      checked: !hiddenKinds.has(kind.key),
      ariaLabel: `Show ${kind.title}`,
      onchange: toggle,
    }),
    drawLook(kind),
    make(
      "div.about",
      {},
      name,
      column && make("span.muted.small", {}, `mostly ${column}`),
      predicted.length > 0 &&
        make("button.small", { onclick: () => confirmRows(predicted) }, `Confirm ${predicted.length} predicted`),
    ),
    make(
      "div.spent",
      {},
      make("b", {}, length(kind.seconds)),
      " ",
      make("span.muted", {}, `${kind.rows.length.toLocaleString("en")}×`),
    ),
  );
}

function drawCaption(row, onclick) {
  const onlyEdges = row.label ? row.predicted : row.kind !== UNNAMED;
  const mine = row.mark && row.kind !== "false" && (onlyEdges ? "your edges" : "yours");
  const tags = [row.predicted && "predicted", mine].filter(Boolean).map((text) => make("span.tag", {}, text));
  const times = onclick ? make("button.when", { onclick }, when(row)) : make("b", {}, when(row));
  return make(
    "p.caption",
    {},
    times,
    " ",
    make("span", {}, make("span.title", {}, titleOf(row)), ` · ${length(seconds(row))} `, tags),
  );
}

const drawMix = (row) =>
  row.entry.mix &&
  make(
    "p",
    {},
    row.entry.mix.map(([column, share]) =>
      make("span.share", {}, `${column} `, make("b", {}, `${Math.round(100 * share)}%`)),
    ),
  );
const articleOf = (row) =>
  `article.${row.found ? "found" : "rest"}${row.kind === "false" ? ".false" : ""}${isCurrent(row) ? ".current" : ""}`;

function drawRow(row) {
  const confidence = !row.mark && row.entry.confidence !== undefined && `confidence ${row.entry.confidence.toFixed(2)}`;
  const details = dotted(
    several && row.recording.name,
    row.found && !row.burst && placeInFile(row.recording, row.start),
    confidence,
  );
  const about = make(
    "div",
    {},
    drawCaption(row, () => look(row)),
    details && make("p.muted.small", {}, details),
    drawMix(row),
  );
  return make(articleOf(row), { style: colourOf(row) }, about, drawStrip(row));
}

/** A card for one spot of a list. The player goes on through that list. */
function drawSpot(spot, picture, title, text, list) {
  const onclick = () => look(spot, { list });
  return make(
    "article",
    { style: colourOf(rowFor(spot)) },
    picture && make("button.shot", { onclick, ariaLabel: `Look at ${when(spot)}` }, picture),
    make(
      "p",
      {},
      make("button.when", { onclick }, title),
      " ",
      make("span.muted", {}, dotted(several && spot.recording.name, ...text)),
    ),
  );
}

function drawHit(hit) {
  const still = middleStill(hit);
  const picture = still && holds(hit, still.time) ? drawStill(still) : make("span.still.blank", {}, "▶");
  return drawSpot(
    hit,
    picture,
    moment(hit.recording, hit.start),
    [length(seconds(hit)), titleOf(rowFor(hit))],
    search.hits,
  );
}

function drawMoment(spot, index) {
  const box = make("span.box", {
    style: `inset: ${insetOf(spot.box.map((edge, side) => edge / spot.recording.size[side % 2]))}`,
  });
  const picture = spot.picture && drawStill(spot, box);
  return drawSpot(spot, picture, `${index + 1}. ${when(spot)}`, [], moments);
}

function drawUnusual(spot, index) {
  const still = middleStill(spot);
  return drawSpot(
    spot,
    still && drawStill(still),
    `${index + 1}. ${when(spot)}`,
    [titleOf(rowFor(spot)), spot.reason],
    unusual,
  );
}

const pages = {
  hits: new Pages(byId("hits"), 12, drawHit),
  moments: new Pages(byId("moments"), 12, drawMoment),
  unusual: new Pages(byId("unusual"), 12, drawUnusual),
  segments: new Pages(byId("segments"), 80, drawRow),
  bursts: new Pages(byId("bursts"), 24, drawRow),
};

function showList(name, items, current) {
  pages[name].show(items, items.indexOf(current));
  byId(name).parentElement.hidden = !items.length;
}

const listedRows = () => allRows(recordings.filter((recording) => !isEmpty(recording))).filter(isShown);

/** Turns to the page of the `current` row, if one is given. */
function drawLists(current) {
  const all = [...kinds.values()];
  const longest = Math.max(...all.map((kind) => (kind.example.visit ? kind.seconds : 0)), INSTANT);
  fill(
    byId("kinds"),
    all.map((kind) => drawKind(kind, longest)),
  );
  byId("naming").hidden = all.every((kind) => kind.fixed);
  const rows = listedRows();
  showList(
    "segments",
    rows.filter((row) => !row.burst),
    current,
  );
  showList(
    "bursts",
    rows.filter((row) => row.burst),
    current,
  );
  showList("hits", search.hits ?? []);
  showList("moments", moments);
  showList("unusual", unusual);
}
