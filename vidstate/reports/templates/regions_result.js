/* A result of `vidstate propagate`, read from its masks.json. */
const MOST_ID = 255;

function readResult(text) {
  const unknown = new Error("This is not the masks.json of vidstate propagate.");
  let coco;
  try { coco = JSON.parse(text); } catch { throw unknown; }
  const holds = (list, test) => Array.isArray(list) && list.every(item => item && test(item));
  const isId = id => Number.isInteger(id) && id >= 1 && id <= MOST_ID;
  const { given = [], start = 0, end = null } = coco?.info ?? {};
  const isSound = holds(coco?.images, image => Number.isInteger(image.id))
    && holds(coco.annotations, one => isId(one.category_id) && typeof one.segmentation?.counts === "string")
    && holds(given, one => Number.isInteger(one.frame) && typeof one.file === "string")
    && Number.isFinite(start) && Number.isFinite(end ?? 0);
  if (!isSound) throw unknown;
  const other = coco.images.find(image => image.width !== width || image.height !== height);
  if (other) throw new Error(`Its masks are ${other.width} × ${other.height}, but this clip is ${width} × ${height}.`);
  const frames = new Map(coco.images.map(image => [image.id, []]));
  if (!clip.frames.some(frame => frames.has(frame))) throw new Error("It has none of the frames on this page.");
  for (const one of coco.annotations) frames.get(one.image_id)?.push(one);
  const ids = [...new Set(coco.annotations.map(one => one.category_id))];
  return { frames, ids, start, end, given: new Map(given.map(one => [one.frame, one.file])) };
}

/* COCO's compressed run lengths: five bits to a character, and each run after the third less the one two before. */
function runLengths(counts) {
  const runs = [];
  let value = 0, shift = 0;
  for (const character of counts) {
    const code = character.charCodeAt(0) - 48;
    value |= (code & 31) << shift;
    shift += 5;
    if (code & 32) continue;
    runs.push((code & 16 ? value | (-1 << shift) : value) + (runs.length > 2 ? runs.at(-2) : 0));
    value = shift = 0;
  }
  return runs;
}

function decodedMask(annotations) {
  const mask = new Uint8Array(width * height);
  for (const { category_id: id, segmentation } of annotations) {
    let start = 0; // runs go down the columns
    runLengths(segmentation.counts).forEach((run, index) => {
      const stop = clamp(start + run, start, mask.length);
      if (index % 2) for (let at = start; at < stop; at++) mask[(at % height) * width + Math.floor(at / height)] = id;
      start = stop;
    });
  }
  return mask;
}
