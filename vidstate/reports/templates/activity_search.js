// When anything moved in a region of the picture. activity_search.py describes the index.

const BRIDGE = 2; // seconds of stillness within one result

const search = { hits: null, index: null };

async function unpack({ packed }) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint32Array(await new Response(stream).arrayBuffer());
}

/** The region's edges are shares of the picture's sides. */
function findMotion(words, [left, top, right, bottom]) {
  const { grid, tick, counts } = data.motion;
  const columns = 2 ** Math.ceil(right * grid) - 2 ** Math.floor(left * grid);
  const [firstRow, endRow] = [Math.floor(top * grid), Math.ceil(bottom * grid)];
  const hits = [];
  let at = 0;
  for (const recording of recordings) {
    let [ticks, last] = [0, null];
    for (const end = at + counts[recording.number] * (1 + grid); at < end; at += 1 + grid) {
      ticks += words[at];
      let touched = 0;
      for (let row = firstRow; row < endRow; row++) touched |= words[at + 1 + row] & columns;
      if (!touched) continue;
      if (!last || ticks * tick - last.end > BRIDGE)
        hits.push((last = { recording, start: Math.max(ticks * tick, recording.start) }));
      last.end = Math.min((ticks + 1) * tick, recording.end);
    }
  }
  return hits;
}

function describeHits(hits) {
  if (!hits) return ["Drag over the picture."];
  if (!hits.length) return ["Nothing moved there."];
  const among = several ? ` in ${counted(new Set(hits.map((hit) => hit.recording)).size, "recording")}` : "";
  return [
    "Something moved there ",
    make("a", { href: "#hits" }, hits.length > 1 ? counted(hits.length, "time") : "once"),
    `${among}, ${length(sum(hits, seconds))} in all.`,
  ];
}

/** From `x,y,width,height` in the video's pixels. Anything else ends the search. */
async function searchRegion() {
  const words = data.motion && (await (search.index ??= unpack(data.motion)));
  const [x, y, width, height, ...more] = byId("region").value.split(",").map(Number);
  const isRegion = x >= 0 && y >= 0 && width > 0 && height > 0 && !more.length;
  const edges = [x, y, x + width, y + height].map((edge, side) => Math.min(edge / recordings[0].size[side % 2], 1));
  byId("chosen").hidden = byId("clear").hidden = !isRegion;
  if (isRegion) byId("chosen").style.inset = insetOf(edges);
  search.hits = isRegion && words ? findMotion(words, edges) : null;
  byId("found").replaceChildren(...describeHits(search.hits));
  pages.hits.page = timelinePages.page = 0;
  showList("hits", search.hits ?? []);
  drawTimeline();
}

function setUpSearch(picker) {
  let frame;
  const choose = (region) => {
    byId("region").value = region;
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(searchRegion);
  };
  picker.onpointerdown = (press) => {
    const { left, top, width, height } = picker.getBoundingClientRect();
    const place = ({ clientX, clientY }) =>
      [(clientX - left) / width, (clientY - top) / height].map((share, side) =>
        Math.round(clamp(share, 0, 1) * recordings[0].size[side]),
      );
    const [firstX, firstY] = place(press);
    picker.setPointerCapture(press.pointerId);
    picker.onpointermove = (move) => {
      const [x, y] = place(move);
      choose([Math.min(x, firstX), Math.min(y, firstY), Math.abs(x - firstX) || 1, Math.abs(y - firstY) || 1].join());
    };
  };
  picker.onlostpointercapture = () => (picker.onpointermove = null);
  byId("region").oninput = searchRegion;
  byId("clear").onclick = () => choose("");
}
