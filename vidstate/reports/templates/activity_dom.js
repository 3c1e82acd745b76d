// The page's data, and the making of elements. Text is only ever set as text.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { recordings, moments, unusual } = data;
const several = recordings.length > 1;
recordings.forEach((recording, number) => (recording.number = number));
for (const spot of [...moments, ...unusual]) spot.recording = recordings[spot.recording];

const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const best = (items, score) => items.reduce((one, other) => (score(other) > score(one) ? other : one), items[0]);
const percent = (share) => `${(100 * share).toFixed(3)}%`;
const insetOf = ([left, top, right, bottom]) => [top, 1 - right, 1 - bottom, left].map(percent).join(" ");
const plural = (count, noun) => (count === 1 ? noun : `${noun}s`);
const counted = (count, noun) => `${count.toLocaleString("en")} ${plural(count, noun)}`;
const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** make("p.muted", { title }, "text", child). False and null children are left out. */
function make(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties, { properties });
  if (classes.length) element.classList.add(...classes);
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** Elements are changed in place where they can be, so that the focus, and a click in progress, survive. */
function fill(container, nodes) {
  const [old, wanted] = [[...container.childNodes], nodes.filter(Boolean)];
  wanted.forEach((node, index) => (old[index] ? patch(old[index], node) : container.append(node)));
  for (const extra of old.slice(wanted.length)) extra.remove();
}

function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName || !fresh.properties || fresh.matches("img")) {
    if (!old.isEqualNode(fresh)) old.replaceWith(fresh);
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const name of Object.keys({ ...old.properties, ...fresh.properties }))
    if (name !== "style") old[name] = fresh[name];
  old.properties = fresh.properties;
  fill(old, [...fresh.childNodes]);
}

/** A list that draws one page of its items at a time. */
class Pages {
  constructor(container, size, draw) {
    Object.assign(this, { container, size, draw, items: [], page: 0 });
    const turn = (by) => () => {
      this.page += by;
      this.show(this.items);
      this.pager.scrollIntoView({ block: "nearest" });
    };
    this.pager = make(
      "p.pager",
      {},
      make("button", { onclick: turn(-1) }, "‹ Back"),
      make("span.muted"),
      make("button", { onclick: turn(1) }, "More ›"),
    );
    container.after(this.pager);
  }

  /** Turns to the page of the item at `index`, if one is given. */
  show(items, index = -1) {
    const last = Math.max(Math.ceil(items.length / this.size) - 1, 0);
    this.items = items;
    this.page = index < 0 ? clamp(this.page, 0, last) : Math.floor(index / this.size);
    const first = this.page * this.size;
    const shown = items.slice(first, first + this.size);
    fill(
      this.container,
      shown.map((item, place) => this.draw(item, first + place)),
    );
    const [back, count, more] = this.pager.children;
    count.textContent = `${first + 1}–${first + shown.length} of ${items.length.toLocaleString("en")}`;
    [back.disabled, more.disabled, this.pager.hidden] = [this.page === 0, this.page === last, last === 0];
  }
}

function tell(...parts) {
  byId("message").firstChild.replaceChildren(...parts);
  byId("message").hidden = !parts.length;
}
