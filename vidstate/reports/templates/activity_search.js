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

/** The `edges` of `x,y,width,height`, in pixels or percentages as `--watch` takes them, or else the `fault` in it. */
function readRegion(text) {
  if (!text.trim()) return {};
  const { size } = recordings[0];
  const share = (cell, index) =>
    cell.endsWith("%") ? Number(cell.slice(0, -1) || NaN) / 100 : Number(cell || NaN) / size[index % 2];
  const shares = text.trim().split(/[\s,;]+/).map(share);
  if (shares.length !== 4 || !shares.every(Number.isFinite))
    return { fault: "That is not a region to search. Type x,y,width,height, in pixels or such as 0,0,100%,30%." };
  const [x, y, width, height] = shares;
  const across = (from, by) => [from, from + by].map((edge) => clamp(edge, 0, 1)).sort((one, other) => one - other);
  const [[left, right], [top, bottom]] = [across(x, width), across(y, height)];
  if (left === right || top === bottom) return { fault: `That region covers none of the ${size.join("×")} picture.` };
  return { edges: [left, top, right, bottom] };
}

async function searchRegion() {
  const words = data.motion && (await (search.index ??= unpack(data.motion)));
  const { edges, fault } = readRegion(byId("region").value);
  byId("chosen").hidden = !edges;
  byId("clear").hidden = !edges && !fault;
  byId("region").ariaInvalid = String(!!fault);
  if (edges) byId("chosen").style.inset = insetOf(edges);
  search.hits = edges && words ? findMotion(words, edges) : null;
  byId("found").replaceChildren(...(fault ? [fault] : describeHits(search.hits)));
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
