/* Saving masks, and the command that carries them. */
const savedNames = new WeakMap(); // by mask
const lastSaved = new Map(); // the mask, by frame

/* The name follows from the content: a browser would put a second mask of the same name under one of its own. */
async function saveMask() {
  const frame = shownFrame(), mask = shownMask();
  if (!marks.edited.has(frame)) {
    beginStep();
    setMask(mask);
  }
  const name = `mask-${frame}-${crc(mask).toString(16).padStart(8, "0").slice(0, 5)}.png`;
  const href = URL.createObjectURL(await palettePng(mask));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  savedNames.set(mask, name);
  lastSaved.set(frame, mask);
}

const unsavedFrames = () => [...marks.edited].filter(([, mask]) => !savedNames.has(mask)).map(([frame]) => frame);

/* One word for a POSIX shell, and never an option. */
function shellPath(path) {
  const word = path.startsWith("-") ? `./${path}` : path;
  return /^[\w./][\w@%+=:,./-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function savedPath(name) {
  const folder = element("folder").value.trim(), path = folder ? `${folder.replace(/\/+$/, "")}/${name}` : name;
  return path.startsWith("~/") ? `~/${shellPath(path.slice(2))}` : shellPath(path);
}

/* For the masks that were saved, and those that a loaded result was made from. The first must mark an object. */
function command() {
  const given = new Map([...marks.result?.given ?? []].map(([frame, file]) => [frame, { path: shellPath(file) }]));
  for (const [frame, edited] of marks.edited) {
    const mask = savedNames.has(edited) ? edited : lastSaved.get(frame);
    if (mask) given.set(frame, { path: savedPath(savedNames.get(mask)), isEmpty: !mask.some(Boolean) });
  }
  const masks = [...given], first = masks.findIndex(([, mask]) => !mask.isEmpty);
  if (first < 0) return "";
  masks.unshift(...masks.splice(first, 1));
  const parts = [clip, marks.result ?? clip];
  const start = Math.min(...parts.map(part => part.start)), end = Math.max(...parts.map(part => part.end ?? Infinity));
  return [
    `vidstate propagate ${shellPath(clip.video)}`,
    clip.fps && `--fps ${clip.fps}`,
    start && `--start ${start}`,
    end < Infinity && `--end ${end}`,
    ...masks.map(([frame, mask]) => `--mask ${mask.path} --frame ${frame}`),
    "-o propagated",
  ].filter(Boolean).join(" ");
}
