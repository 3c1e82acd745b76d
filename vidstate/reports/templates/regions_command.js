/* Saving masks, and the command that carries them. */
const savedNames = new WeakMap(); // by mask
const FOLDERS = ["video-folder", "folder", "given-folder"];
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

/* Results are shared, so they hold no folder's name. The user types those: the first of `fields` that is filled. */
function typedPath(name, ...fields) {
  const folder = fields.map(id => element(id).value.trim()).find(Boolean);
  const path = folder ? `${folder.replace(/\/+$/, "")}/${name}` : name;
  return path.startsWith("~/") ? `~/${shellPath(path.slice(2))}` : shellPath(path);
}

/* What the command cannot know of the masks that a loaded result was made from. */
function caution() {
  if (!marks.result) return "";
  const names = [...marks.result.given.values()], twice = names.find((name, at) => names.indexOf(name) < at);
  if (!names.length) {
    return "The loaded result does not name the masks that it was made from, so the command lacks them. "
      + "Add each with --mask and --frame, or go to its frame and save it here.";
  }
  return twice ? `Several of the result's masks are named ${twice}. If they differ, give each its folder in the command.` : "";
}

/* For the masks that were saved, and those that a loaded result was made from. The first must mark an object. */
function command() {
  const given = new Map();
  for (const [frame, file] of marks.result?.given ?? []) given.set(frame, { path: typedPath(file, "given-folder", "folder") });
  for (const [frame, edited] of marks.edited) {
    const mask = savedNames.has(edited) ? edited : lastSaved.get(frame);
    if (mask) given.set(frame, { path: typedPath(savedNames.get(mask), "folder"), isEmpty: !mask.some(Boolean) });
  }
  const masks = [...given], first = masks.findIndex(([, mask]) => !mask.isEmpty);
  if (first < 0) return "";
  masks.unshift(...masks.splice(first, 1));
  const parts = [clip, marks.result ?? clip];
  const start = Math.min(...parts.map(part => part.start)), end = Math.max(...parts.map(part => part.end ?? Infinity));
  return [
    `vidstate propagate ${typedPath(clip.video, "video-folder")}`,
    clip.fps && `--fps ${clip.fps}`,
    start && `--start ${start}`,
    end < Infinity && `--end ${end}`,
    ...masks.map(([frame, mask]) => `--mask ${mask.path} --frame ${frame}`),
    "-o propagated",
  ].filter(Boolean).join(" ");
}
