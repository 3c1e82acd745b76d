// The timeline. A long recording wraps onto several lanes, like lines of text.

const TICK_STEPS = [
  1,
  2,
  5,
  10,
  15,
  30,
  60,
  120,
  300,
  600,
  900,
  1800,
  ...[1, 2, 3, 6, 12, 24].map((hours) => hours * HOUR),
];
const TICK_PIXELS = 72;

const sinceRoundTime = (recording, time, step) => ((wall(recording, time) % step) + step) % step;

/** Several lanes are each whole hours, which start on the hour. */
function lanesOf(recording) {
  let [first, each] = [recording.start, Math.max(seconds(recording), INSTANT)];
  if (recording.lanes > 1) {
    each = Math.ceil(each / recording.lanes / HOUR) * HOUR;
    first -= sinceRoundTime(recording, first, HOUR);
  }
  const count = Math.max(Math.ceil((recording.end - first) / each - 1e-9), 1);
  return Array.from({ length: count }, (_, index) => ({
    recording,
    start: first + index * each,
    end: first + (index + 1) * each,
  }));
}

const shareOf = (lane, time) => clamp((time - lane.start) / seconds(lane), 0, 1);

function drawTicks(lane) {
  const { recording } = lane;
  const least = seconds(lane) / Math.max(byId("timeline").clientWidth / TICK_PIXELS, 2);
  const step = TICK_STEPS.find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
  const ticks = [];
  for (
    let time = lane.start + ((step - sinceRoundTime(recording, lane.start, step)) % step);
    time < lane.end - 0.7 * least;
    time += step
  ) {
    let label = moment(recording, time);
    if (recording.clock && step >= 60)
      label = label.startsWith("00:00") ? calendar(recording, time).slice(1, 3).join(" ") : label.slice(0, 5);
    ticks.push(make("span.tick", { style: `left: ${percent(shareOf(lane, time))}` }, label));
  }
  return ticks;
}

function drawLevel(lane) {
  const { recording } = lane;
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  const bins = recording.bins / Math.max(seconds(recording), INSTANT);
  svg.setAttribute("viewBox", `${(lane.start - recording.start) * bins} 0 ${seconds(lane) * bins} 20`);
  svg.setAttribute("preserveAspectRatio", "none");
  path.setAttribute("d", recording.level);
  svg.append(path);
  return svg;
}

function drawLane(lane) {
  const { recording } = lane;
  const within = (spans) => spans.filter((span) => overlap(span, lane) > 0);
  const bar = (selector, span, style = "") => {
    const [left, right] = [shareOf(lane, span.start), shareOf(lane, span.end)];
    const spot = span.recording && span;
    return make(selector, { spot, style: `left: ${percent(left)}; width: ${percent(right - left)}; ${style}` });
  };
  const block = (row) => {
    const own = isFalse(row) || row.kind === "no-data" ? `.${row.kind}` : "";
    const classes = `${row.burst ? "burst" : "block"}${own}${isShown(row) ? "" : ".faded"}`;
    return bar(`div.${classes}`, row, `background-color: ${kinds.get(row.kind).colour}`);
  };
  const pin = (spot) =>
    make("div.moment", { spot, style: `--at: ${percent(shareOf(lane, spot.start))}` }, `${moments.indexOf(spot) + 1}`);
  return make(
    "div.lane",
    { lane },
    bar("div.recorded", recording),
    within(recording.skipped.map(([start, end]) => ({ start, end }))).map((span) => bar("div.recorded.skipped", span)),
    drawLevel(lane),
    within(rowsOf(recording))
      .filter((row) => row.kind !== "idle")
      .map(block),
    within(search.hits?.filter((hit) => hit.recording === recording) ?? []).map((hit) => bar("div.hit", hit)),
    moments
      .filter((spot) => spot.recording === recording && holds(lane, spot.start))
      .reverse() // so that the most unusual lies on top
      .map(pin),
    drawTicks(lane),
  );
}

function drawRecording(recording) {
  const active = sum(rowsOf(recording).filter(isActive), seconds);
  const heading =
    several &&
    make("h3", {}, recording.name, " ", make("span.muted", {}, dotted(period(recording), `${length(active)} active`)));
  return make("div", {}, heading, lanesOf(recording).map(drawLane));
}

const timelinePages = new Pages(byId("timeline"), 10, drawRecording);
const emptyPages = new Pages(byId("empty").lastChild, 100, (recording) =>
  make("button", { onclick: () => look(rowsOf(recording)[0]) }, recording.name),
);

/** During a search, it keeps to the recordings in which something was found. */
function drawTimeline(current) {
  const withHits = new Set(search.hits?.map((hit) => hit.recording));
  const shown = withHits.size ? [...withHits] : recordings.filter((recording) => !isEmpty(recording));
  timelinePages.show(shown, shown.indexOf(current?.recording));
  const empty = recordings.filter(isEmpty);
  byId("empty").hidden = !empty.length;
  byId("empty").firstChild.textContent = `Nothing moved in ${counted(empty.length, "recording")}`;
  emptyPages.show(empty);
  drawPlayhead();
}

/** One element, outside the lanes, so that it moves without their being drawn again. */
const playhead = make("div", { id: "playhead", hidden: true });

function drawPlayhead() {
  const element = [...byId("timeline").querySelectorAll(".lane")].findLast(
    ({ lane }) => lane.recording === player.spot?.recording && lane.start <= player.time,
  );
  playhead.hidden = !element;
  if (element)
    playhead.style = `top: ${element.offsetTop}px; left: ${element.offsetLeft + shareOf(element.lane, player.time) * element.offsetWidth}px`;
}

/** The spot and the moment under the pointer. A bar that is drawn wider than its time still stands for that time. */
function pointedAt({ target, clientX }) {
  const element = target.closest(".lane");
  if (!element) return null;
  const { lane } = element;
  const { left, width } = element.getBoundingClientRect();
  const span = target.spot ?? lane.recording;
  const time = clamp(
    lane.start + (seconds(lane) * (clientX - left)) / width,
    span.start,
    span.end - Math.min(0.2, seconds(span)),
  );
  const isNarrow = target.matches(".moment") || (seconds(span) / seconds(lane)) * width < 4;
  return { spot: target.spot ?? rowAt(lane.recording, time), time: isNarrow ? span.start : time };
}

function peek(event) {
  const [box, pointed] = [byId("peek"), event.pointerType === "mouse" && pointedAt(event)];
  box.hidden = !pointed;
  if (!pointed) return;
  const row = rowFor(pointed.spot);
  const still = nearestStill(row, pointed.time);
  const caption = make(
    "p",
    {},
    make("b", {}, moment(row.recording, pointed.time)),
    " ",
    dotted(titleOf(row), length(seconds(row))),
  );
  fill(box, [still && drawStill(still), caption]);
  box.style.left = `${clamp(event.clientX - box.offsetWidth / 2, 0, innerWidth - box.offsetWidth - 20)}px`;
  box.style.top = `${event.clientY + 28}px`;
}

function setUpTimeline() {
  const timeline = byId("timeline");
  timeline.after(playhead);
  timeline.onpointermove = peek;
  timeline.onpointerleave = () => (byId("peek").hidden = true);
  timeline.onclick = (event) => {
    const pointed = pointedAt(event);
    byId("peek").hidden = true;
    if (event.target.matches(".moment")) look(pointed.spot, { list: moments });
    else if (pointed)
      look(pointed.spot, { time: pointed.time, list: event.target.matches(".hit") ? search.hits : null });
  };
  addEventListener("resize", () => drawTimeline());
}
