// The player: one moment of one row, from a clip if one shows that moment, and otherwise as the nearest still.

const RUN_ON = 1; // seconds after a spot's end at which playing goes on to the next
const LAST_FRAME = 0.1; // seconds before a clip's end, from which there is nothing left to play

const video = byId("screen").firstChild;
const unplayable = new Set();
const player = {
  spot: null, // what was chosen: a row, a search result or an unusual moment
  anchor: null, // the span whose row is being edited
  list: null, // the spots that Previous and Next go through, if they are not the rows
  time: 0,
  clip: null,
  playsOn: false,
  get row() {
    return rowFor(this.anchor);
  },
};

/** A search result may start just before its visit does. With no clip, an unusual moment is shown by its picture. */
function firstMoment(spot) {
  const visit = rowsOf(spot.recording).find((row) => row.found && overlap(row, spot) > INSTANT);
  const start = Math.max(spot.start, visit?.start ?? 0);
  return clipAt(spot.recording, start) ? start : (spot.time ?? start);
}

/** Shows a spot from `time`, and plays if it can. */
function look(spot, { time, list = null, playsOn = false } = {}) {
  if (list && time === undefined) time = firstMoment(spot);
  const row = list ? rowAt(spot.recording, time) : rowFor(spot);
  Object.assign(player, { spot, anchor: row, list, playsOn });
  byId("player").hidden = false;
  byId("player").parentElement.scrollTop = 0;
  byId("player").focus({ preventScroll: true });
  seek(time ?? row.start, true);
  redraw(row);
}

function closePlayer() {
  video.pause();
  Object.assign(player, { spot: null, clip: null });
  byId("player").hidden = true;
  redraw();
}

/** Clips overlap by their padding. The best is of the entry at that time, and after it the one that runs on longest. */
function clipAt(recording, time) {
  const names = recording.entries.filter((entry) => moves(entry) && holds(entry, time)).map((entry) => entry.name);
  const covering = recording.clips.filter((clip) => clip.start - LAST_FRAME <= time && time < clip.end - LAST_FRAME);
  const own = covering.filter((clip) => names.includes(clip.entry));
  return best(own.length ? own : covering, (clip) => clip.end) ?? null;
}

const isPlayable = () => !!player.clip && !unplayable.has(player.clip);

function seek(time, play = !video.paused) {
  const { recording } = player.spot;
  player.time = clamp(time, recording.start, recording.end);
  const clip = clipAt(recording, player.time);
  const isNew = clip !== player.clip;
  player.clip = clip;
  if (isPlayable()) {
    if (isNew) video.src = clip.file;
    video.currentTime = Math.max(player.time - clip.start, 0) + INSTANT;
  }
  if (play && isPlayable())
    video.play().catch(() => {}); // another seek may cut it short, and faults come as events
  else video.pause();
  drawScreen();
}

/** The clock follows the picture, even between the browser's own reports of the time. */
function followVideo() {
  if (!player.spot || !isPlayable() || !video.readyState) return;
  player.time = player.clip.start + video.currentTime;
  drawClock();
  if (player.playsOn && !video.paused && player.time > player.spot.end + RUN_ON) step(1);
}

function followFrames() {
  cancelAnimationFrame(player.frame);
  followVideo();
  if (!video.paused) player.frame = requestAnimationFrame(followFrames);
}

/** A row may run over several clips: those of joined files, or of visits that were merged. */
function onEnded() {
  const { clip, spot } = player;
  if (!spot || !clip) return;
  const end = player.playsOn ? spot.end : player.row.end;
  const next =
    clip.end < end && spot.recording.clips.find((other) => other.end > clip.end + LAST_FRAME && other.start < end);
  if (next && player.row.found) seek(Math.max(next.start, clip.end), true);
  else if (player.playsOn) step(1);
}

function onFault() {
  if (!player.clip) return;
  unplayable.add(player.clip);
  seek(player.time, false);
}

function togglePlay() {
  if (!video.paused) video.pause();
  else if (isPlayable()) seek(video.ended ? player.row.start : player.time, true);
}

/** What was found, among the kinds that are shown. With none of that, it is the idle time. */
function playlist() {
  const rows = listedRows();
  return rows.some((row) => row.found) ? rows.filter((row) => row.found) : rows;
}

function neighbour(by) {
  if (!player.spot) return playlist().at(by > 0 ? 0 : -1);
  if (player.list) return player.list[player.list.indexOf(player.spot) + by];
  const { row } = player;
  const isBeyond = (other) =>
    by * (other.recording.number - row.recording.number || other.start - row.start || (!row.found && other.found)) > 0;
  return playlist()[by > 0 ? "find" : "findLast"](isBeyond);
}

function step(by) {
  const spot = neighbour(by);
  if (spot) look(spot, player.spot ? { list: player.list, playsOn: player.playsOn } : {});
  else player.playsOn = false;
}

function drawClock() {
  const {
    spot: { recording },
    time,
  } = player;
  byId("clock").value = moment(recording, time);
  byId("place").textContent = dotted(several && recording.name, day(recording, time), placeInFile(recording, time));
  byId("scrub").value = time;
  byId("split").disabled = !canSplit(player.row, time);
  drawPlayhead();
}

function drawScreen() {
  const { row, clip, time } = player;
  const plays = isPlayable();
  const still = !plays && nearestStill(row, time);
  video.hidden = !plays;
  fill(byId("still"), [
    still && drawStill(still, make("small", {}, `Still from ${moment(row.recording, still.time)}`)),
  ]);
  for (const id of ["pause", "speed", "enlarge"])
    Object.assign(byId(id), { disabled: !plays && id !== "speed", hidden: !row.recording.clips.length });
  let note = [];
  if (clip && !plays)
    note = [
      "This browser cannot play the clip, or it is no longer beside this page. Try another player: ",
      make("a", { href: clip.file }, clip.file.split("/").at(-1)),
    ];
  else if (!clip && row.recording.size && row.kind !== "no-data")
    note = [isIdle(row.entry) ? "Idle time has stills, and no clip." : "There is no clip of this moment."];
  byId("note").replaceChildren(...note);
  fill(byId("strip"), [!(plays && row.found) && stillsOf(row).length > 1 && drawStrip(row)]);
  Object.assign(byId("scrub"), { min: row.start, max: row.end });
  drawClock();
}

function drawPlayer() {
  const { row } = player;
  drawScreen();
  byId("playing").style = colourOf(row);
  fill(byId("playing"), [drawCaption(row), drawMix(row)]);
  byId("previous").disabled = !neighbour(-1);
  byId("next").disabled = !neighbour(1);
}

const enlarge = () => isPlayable() && (video.requestFullscreen ?? video.webkitEnterFullscreen).call(video);

function setUpPlayer() {
  video.onplay = video.onpause = () => {
    byId("pause").textContent = video.paused ? "▶" : "❚❚";
    followFrames();
  };
  video.ontimeupdate = followVideo;
  video.onended = onEnded;
  video.onerror = onFault;
  video.onloadedmetadata = () => video.videoWidth || onFault(); // it would play the sound alone
  video.onclick = () => document.fullscreenElement || togglePlay();
  byId("pause").onclick = togglePlay;
  byId("previous").onclick = () => step(-1);
  byId("next").onclick = () => step(1);
  byId("close").onclick = closePlayer;
  byId("enlarge").onclick = enlarge;
  byId("scrub").oninput = ({ target }) => seek(Number(target.value));
  byId("speed").onchange = ({ target }) => (video.defaultPlaybackRate = video.playbackRate = Number(target.value));
  byId("play-all").hidden = !recordings.some((recording) => recording.clips.length);
  byId("play-all").onclick = () => {
    const first = playlist()[0];
    if (first) look(first, { playsOn: true });
  };
  // After a click, the keys go on working as they did before it.
  byId("player").onclick = ({ detail, target }) =>
    detail && target.matches("button, button *, #scrub") && byId("player").focus({ preventScroll: true });
}
