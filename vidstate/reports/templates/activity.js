const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const captionOf = (card) => card.querySelector(".caption").textContent;
const cardOf = (link) => byId(link.hash.slice(1));

function setUpFilter() {
  const apply = () => {
    const hidden = new Set(all("#kinds input:not(:checked)").map((box) => box.value));
    for (const card of all("#segments article")) card.hidden = hidden.has(card.dataset.state);
    for (const block of all(".block")) block.style.opacity = cardOf(block).hidden ? 0.15 : 1;
  };
  byId("kinds").onchange = apply;
}

function setUpPeek() {
  const peek = byId("peek");
  const image = peek.querySelector("img");
  byId("timeline").onmousemove = ({ target, clientX, clientY }) => {
    peek.hidden = !target.hash;
    if (peek.hidden) return;
    const thumbnail = cardOf(target).querySelector("img");
    image.hidden = !thumbnail;
    if (thumbnail) image.src = thumbnail.src;
    peek.querySelector("p").textContent = captionOf(cardOf(target));
    peek.style.left = `${Math.max(0, Math.min(clientX - peek.offsetWidth / 2, innerWidth - peek.offsetWidth - 20))}px`;
    peek.style.top = `${clientY + 24}px`;
  };
  byId("timeline").onmouseleave = byId("timeline").onclick = () => (peek.hidden = true);
}

function setUpPlayer() {
  const player = byId("player");
  const video = player.querySelector("video");
  const linkOf = (card) => card.querySelector(".plays");
  // The timeline has segments and passers together, in order of time.
  const playlist = () => [...new Set(all("#timeline a").map(cardOf))].filter((card) => linkOf(card) && !card.hidden);
  let current, playsOn;

  const play = (card) => {
    if (!card) return;
    current = card;
    byId("playing").textContent = captionOf(card);
    video.autoplay = true;
    video.src = linkOf(card).href;
    if (!player.open) player.showModal();
  };
  const step = (by) => play(playlist()[playlist().indexOf(current) + by]);

  document.addEventListener("click", (event) => {
    const link = event.target.closest(".plays");
    if (!link || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    playsOn = false;
    play(byId(link.dataset.plays));
  });
  byId("play-all")?.addEventListener("click", () => {
    playsOn = true;
    play(playlist()[0]);
  });
  byId("previous").onclick = () => step(-1);
  byId("next").onclick = () => step(1);
  byId("speed").onchange = ({ target }) => (video.defaultPlaybackRate = video.playbackRate = Number(target.value));
  video.onended = () => playsOn && step(1);
  video.onerror = () => (byId("playing").textContent = "The clip is missing: keep this page beside its folders.");
  player.onclose = () => video.pause();
  player.onclick = ({ target }) => target === player && player.close();
}

function setUpPicker(picker) {
  const { width, height } = picker.dataset;
  const within = (share) => Math.min(Math.max(share, 0), 1);
  const place = ({ offsetX, offsetY }) => [
    Math.round(within(offsetX / picker.clientWidth) * width),
    Math.round(within(offsetY / picker.clientHeight) * height),
  ];
  picker.onpointerdown = (press) => {
    const [left, top] = place(press);
    picker.setPointerCapture(press.pointerId);
    picker.onpointermove = (move) => {
      const [x, y] = place(move);
      byId("region").value = [Math.min(x, left), Math.min(y, top), Math.abs(x - left), Math.abs(y - top)].join();
    };
  };
  picker.onpointerup = () => (picker.onpointermove = null);
}

setUpFilter();
setUpPeek();
setUpPlayer();
if (byId("picker")) setUpPicker(byId("picker"));
