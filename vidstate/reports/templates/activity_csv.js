// CSV as the page writes it. Text that a spreadsheet would run as a formula gains an apostrophe.

const FORMULA = /^[=+\-@\t\r]/;

function csvCell(value) {
  const text = typeof value === "string" && FORMULA.test(value) ? `'${value}` : String(value);
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** UTF-8, but for the bytes of a file's name that were not, which Python hands over as lone surrogates. */
const asBytes = (text) =>
  text.split(/([\udc80-\udcff])/u).map((part, index) => (index % 2 ? Uint8Array.of(part.charCodeAt(0)) : part));

function downloadCsv(name, rows) {
  const file = new Blob(asBytes(rows.map((row) => `${row.map(csvCell).join()}\n`).join("")), { type: "text/csv" });
  make("a", { href: URL.createObjectURL(file), download: name }).click();
}

function csvRows(text) {
  const rows = [[]];
  for (const [, quoted, plain, end] of text.matchAll(/(?:"((?:[^"]|"")*)"|([^,\r\n]*))(,|\r\n?|\n|$)/g)) {
    const cell = quoted?.replaceAll('""', '"') ?? plain;
    rows.at(-1).push(cell.startsWith("'") && FORMULA.test(cell.slice(1)) ? cell.slice(1) : cell);
    if (end !== ",") rows.push([]);
  }
  return rows.filter((row) => row.some(Boolean));
}
