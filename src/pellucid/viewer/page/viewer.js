// The interface. Whatever comes from the viewer is set as text or as a value, never as markup.

const SLIDERS = { falloff: 2, env_rotation: 0, exposure: 1, ior: 2, roughness: 2 }; // With their decimals.
const NOTICE_TIME = 6000; // Milliseconds.

// Builds the interface in `host`, and returns the function that takes each message.
function mount(host, send) {
  const root = host.attachShadow({ mode: "open" });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLE);
  root.adoptedStyleSheets = [sheet];
  root.innerHTML = MARKUP;
  const ui = Object.fromEntries([...root.querySelectorAll("[id]")].map((each) => [each.id, each]));
  let state = {};
  let shownAt = []; // When the last second's moving frames were shown.
  let gripped = null; // The control under the user's finger, which late answers must not move.
  let errorTimer;

  function setValue(id, value) {
    if (ui[id] !== gripped) ui[id].value = value;
    if (id in SLIDERS) ui[id].nextElementSibling.value = value.toFixed(SLIDERS[id]);
  }

  function setOptions(id, names, chosen) {
    const current = [...ui[id].options].map((option) => option.textContent);
    if (JSON.stringify(current) !== JSON.stringify(names)) ui[id].replaceChildren(...names.map((name) => new Option(name)));
    ui[id].selectedIndex = chosen;
  }

  function pictureBox() {
    const room = ui.scene.getBoundingClientRect();
    const scale = Math.min(room.width / ui.rays.width, room.height / ui.rays.height);
    const [width, height] = [ui.rays.width * scale, ui.rays.height * scale];
    return new DOMRect(room.left + (room.width - width) / 2, room.top + (room.height - height) / 2, width, height);
  }

  function showPicked(picked) {
    const surface = picked?.surfaces[picked.selected];
    ui.tree.hidden = !picked;
    ui.material.hidden = !surface;
    ui["no-material"].hidden = Boolean(surface);
    if (surface) {
      setOptions("surface", picked.surfaces.map((each) => each.name), picked.selected);
      for (const name of ["ior", "roughness", "tint"]) setValue(name, surface[name]);
    }
    if (!picked) return;
    ui["tree-title"].textContent = `Pixel ${picked.pixel} · ${picked.rays} ${picked.rays === 1 ? "ray" : "rays"}`;
    ui.lines.replaceChildren();
    const closing = picked.closing.some(Boolean) ? [["", picked.closing, "estimate for the branches that were cut off"]] : [];
    for (const [weight, light, text] of [...picked.lines, ...closing, ["", picked.color, "the pixel"]]) {
      const row = ui.lines.insertRow();
      const cells = [weight, ...light.map((each) => (each ? each.toFixed(4) : "·")), text];
      for (const cell of cells) row.insertCell().textContent = cell;
    }
  }

  function drawRays(strokes, [width, height]) {
    const sharpness = window.devicePixelRatio;
    Object.assign(ui.rays, { width: width * sharpness, height: height * sharpness });
    const pen = ui.rays.getContext("2d");
    pen.scale(sharpness, sharpness);
    pen.lineCap = "round";
    for (const [start, end, color, thickness, opacity] of strokes) {
      pen.beginPath();
      pen.moveTo(...start);
      pen.lineTo(end[0] + 0.01, end[1]); // So that a ray seen end-on is a dot.
      Object.assign(pen, { strokeStyle: "#000", lineWidth: thickness + 2, globalAlpha: opacity / 2 }).stroke();
      Object.assign(pen, { strokeStyle: color, lineWidth: thickness, globalAlpha: opacity }).stroke();
    }
  }

  function frameRate({ phase, seconds }) {
    const now = performance.now();
    shownAt = phase === "moving" ? [...shownAt.filter((each) => each > now - 1000), now] : [];
    const rate = shownAt.length > 2 ? (1000 * (shownAt.length - 1)) / (now - shownAt[0]) : 1 / seconds;
    return rate >= 1 ? `${rate.toFixed(rate < 10 ? 1 : 0)} fps` : `${seconds.toFixed(1)} s`;
  }

  const handlers = {
    state(header) {
      state = header;
      ui.title.textContent = state.title;
      for (const name of ["follow", "falloff", "env_rotation", "exposure", "stage"]) setValue(name, state[name]);
      for (const radio of ui.quality.elements) radio.checked = radio.value === state.quality;
      setOptions("environment", state.environments, state.environment);
      setOptions("camera", ["Go to…", ...state.cameras], 0);
      setOptions("animation", ["As loaded", ...state.animations], state.animation + 1);
      ui.animation.options[0].disabled = true;
      ui.animation.hidden = state.animations.length < 2;
      ui.cameras.hidden = state.cameras.length < 2;
      ui.timeline.hidden = !state.animations.length;
      ui.play.textContent = state.playing ? "Pause" : "Play";
      showPicked(state.picked);
    },
    async frame(header, bytes) {
      const image = await createImageBitmap(new Blob([bytes])).finally(() => send({ type: "shown" }));
      Object.assign(ui.picture, { width: image.width, height: image.height }).getContext("2d").drawImage(image, 0, 0);
      image.close();
      drawRays(header.strokes, header.full);
      const facts = [frameRate(header), header.size.join(" × "), header.device.toUpperCase()];
      ui.status.textContent = [...facts, ...(header.phase === "refining" ? ["refining"] : [])].join(" · ");
      ui.scene.dataset.phase = header.phase;
      if (ui.command.value !== header.command) ui.command.value = header.command;
      if (state.duration) {
        setValue("seek", header.time / state.duration);
        ui.time.value = `${header.time.toFixed(2)} / ${state.duration.toFixed(2)} s`;
      }
    },
    picture(header, bytes) {
      const href = URL.createObjectURL(new Blob([bytes], { type: "image/png" }));
      Object.assign(document.createElement("a"), { href, download: "view.png" }).click();
      setTimeout(() => URL.revokeObjectURL(href), 10 * NOTICE_TIME);
    },
    busy({ text, fraction }) {
      ui.status.textContent = fraction === null ? `${text}…` : `${text} ${Math.round(100 * fraction)}%`;
    },
    error({ text }) {
      Object.assign(ui.error, { textContent: text, hidden: false });
      clearTimeout(errorTimer);
      errorTimer = setTimeout(() => (ui.error.hidden = true), NOTICE_TIME);
    },
    closed() {
      ui.status.textContent = "The viewer has stopped";
      root.firstElementChild.classList.add("closed");
    },
  };

  const valueOf = (input) => (input.type === "range" ? input.valueAsNumber : input.value);
  for (const name of ["quality", "follow", "falloff", "env_rotation", "exposure", "stage"]) {
    ui[name].oninput = ({ target }) => send({ type: "set", name, value: valueOf(target) });
  }
  for (const name of ["ior", "roughness", "tint"]) {
    ui[name].oninput = ({ target }) => send({ type: "edit", [name]: valueOf(target) });
  }
  for (const input of root.querySelectorAll("input[type=range]")) {
    input.onpointerdown = () => (gripped = input);
    input.onpointerup = input.onpointercancel = () => (gripped = null);
  }
  ui.environment.oninput = () => send({ type: "environment", environment: ui.environment.selectedIndex });
  ui.camera.oninput = () => send({ type: "home", camera: ui.camera.selectedIndex - 1 });
  ui.animation.oninput = () => send({ type: "animate", animation: ui.animation.selectedIndex - 1 });
  ui.surface.oninput = () => send({ type: "select", surface: ui.surface.selectedIndex });
  ui.seek.oninput = () => send({ type: "seek", fraction: ui.seek.valueAsNumber });
  ui.play.onclick = () => send({ type: "play", playing: !state.playing });
  ui.drop.onclick = () => send({ type: "select", surface: null });
  for (const type of ["home", "centre", "save"]) ui[type].onclick = () => send({ type });
  ui.copy.onclick = () => {
    ui.command.select();
    // Unlike navigator.clipboard, this also works in a notebook that is served over plain HTTP.
    ui.copy.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl-C";
    setTimeout(() => (ui.copy.textContent = "Copy command"), NOTICE_TIME / 4);
  };

  watchPointer(ui.scene, pictureBox, send);
  watchKeys(ui.scene, { Space: ui.play.onclick, Escape: ui.drop.onclick, KeyR: ui.home.onclick, KeyF: ui.centre.onclick }, send);
  new ResizeObserver(() => {
    const { clientWidth: width, clientHeight: height } = ui.scene;
    if (width && height) send({ type: "resize", width, height });
  }).observe(ui.scene);

  let inOrder = Promise.resolve(); // Decoding a frame takes time, and what follows must not overtake it.
  return (header, bytes) => (inOrder = inOrder.then(() => handlers[header.type](header, bytes)).catch(console.error));
}
