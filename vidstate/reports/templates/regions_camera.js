/* Which part of the frame is in view. Points are in the video's pixels. */
const MOST_ZOOM = 32;
const camera = { zoom: 1, x: 0, y: 0 }; // its top left corner

/* The video's pixels to one of the page's. */
const pixelSize = () => width / camera.zoom / view.getBoundingClientRect().width;
const middle = () => ({ x: camera.x + width / camera.zoom / 2, y: camera.y + height / camera.zoom / 2 });

function pointAt({ clientX, clientY }) {
  const box = view.getBoundingClientRect();
  return { x: camera.x + (clientX - box.left) * pixelSize(), y: camera.y + (clientY - box.top) * pixelSize() };
}

function pan(dx, dy) {
  camera.x = clamp(camera.x + dx, 0, width - width / camera.zoom);
  camera.y = clamp(camera.y + dy, 0, height - height / camera.zoom);
}

/* `point` stays where it is on the page. */
function zoomBy(factor, point) {
  const zoom = clamp(camera.zoom * factor, 1, MOST_ZOOM), share = 1 - camera.zoom / zoom;
  camera.zoom = zoom;
  pan((point.x - camera.x) * share, (point.y - camera.y) * share);
}

function bringIntoView({ x, y }) {
  const beyond = (offset, side) => offset - clamp(offset, 0.1 * side / camera.zoom, 0.9 * side / camera.zoom);
  pan(beyond(x - camera.x, width), beyond(y - camera.y, height));
}
