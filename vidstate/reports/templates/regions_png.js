/* A mask as a palette PNG, which a canvas cannot write. */
const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, code) => {
  for (let bit = 0; bit < 8; bit++) code = (code >>> 1) ^ (code & 1 ? 0xedb88320 : 0);
  return code;
});
const crc = bytes => ~bytes.reduce((sum, byte) => CRC_TABLE[(sum ^ byte) & 255] ^ (sum >>> 8), -1) >>> 0;
const bigEndian = number => [24, 16, 8, 0].map(shift => (number >>> shift) & 255);

function chunk(type, data) {
  const body = [...new TextEncoder().encode(type), ...data];
  return Uint8Array.from([...bigEndian(data.length), ...body, ...bigEndian(crc(body))]);
}

async function palettePng(mask) {
  const lines = new Uint8Array((width + 1) * height); // each begins with 0, for no filter
  for (let y = 0; y < height; y++) lines.set(mask.subarray(y * width, (y + 1) * width), y * (width + 1) + 1);
  return new Blob([
    Uint8Array.of(137, 80, 78, 71, 13, 10, 26, 10),
    chunk("IHDR", [...bigEndian(width), ...bigEndian(height), 8, 3, 0, 0, 0]),
    chunk("PLTE", clip.palette),
    chunk("IDAT", new Uint8Array(await piped(lines, new CompressionStream("deflate")))),
    chunk("IEND", []),
  ], { type: "image/png" });
}
