// What the keys and the pointer do. Only `labels` is ever sent to the server; `guesses` are only drawn.
import * as stage from "./stage.js";

const PARTS = ["pupil", "iris", "lids"], GRAB_PX = 10, CLICK_PX = 4;
const element = (id) => document.getElementById(id);
const listing = await ask("images"), images = listing.images, loading = new Map();
let current = null; // { index, image, guesses, labels, version, undo, eye }
let part = "pupil", clicks = [], gain = 1, drag = null, showsEye = true, work = Promise.resolve(), pending = 0;

async function ask(path, method = "GET", body = undefined) {
  const response = await fetch(path, { method, body: JSON.stringify(body), headers: { "Content-Type": "application/json" } })
    .catch(() => { throw new Error("The server does not answer. Start eyenet label again and open its new address."); });
  if (response.ok) return response.headers.get("Content-Type").startsWith("image") ? createImageBitmap(await response.blob()) : response.json();
  throw new Error((await response.json().catch(() => ({}))).error ?? `The server refused this (${response.status}).`);
}

// Actions run one after another, so a quick second key never lands on an image that is still loading.
function queue(action) {
  pending += 1;
  document.body.dataset.busy = "true";
  work = work.then(action).catch((error) => say(error.message, true)).finally(() => {
    document.body.dataset.busy = String(--pending > 0);
    draw();
  });
}

function say(text, isError = false) {
  Object.assign(element("message"), { textContent: text, hidden: !text, className: isError ? "error" : "" });
}

function load(index) {
  if (!loading.has(index)) {
    loading.set(index, Promise.all([ask(`images/${index}`), ask(`guesses/${index}`)]));
    loading.get(index).catch(() => loading.delete(index));
  }
  return loading.get(index);
}

async function open(index) {
  if (!images[index]) return;
  say("");
  const stored = await ask(`labels/${index}`);
  const [image, guesses] = await load(index).catch((error) => { say(error.message, true); return [null, []]; });
  current = { index, image, guesses: structuredClone(guesses), labels: stored.eyes, version: stored.version, undo: [], eye: 0 };
  clicks = [];
  for (const other of loading.keys()) if (Math.abs(other - index) > 1) loading.delete(other);
  if (images[index + 1]) load(index + 1);
  element("list").children[index].scrollIntoView({ block: "nearest" });
  fitView();
}

// What is on screen for one eye: its label, and the guess for each shape that the label lacks.
function shown(eye = current.eye) {
  const label = current.labels[eye], guess = current.guesses[eye], status = (label ?? guess)?.status ?? "ok";
  const shapes = PARTS.map((name) => [name, status === "ok" ? label?.[name] ?? guess?.[name] ?? null : null]);
  return { status, ...Object.fromEntries(shapes) };
}

function fitView() {
  const { image } = current, { pupil, iris } = shown(), side = iris ? 2 * iris[2] : pupil ? 6 * pupil[2] : 0;
  if (side && showsEye) stage.frame(...(iris ?? pupil).slice(0, 2), side, side);
  else if (image) stage.frame((image.width - 1) / 2, (image.height - 1) / 2, image.width, image.height);
  stage.drawPhoto(image);
}

function grips() {
  if (part === "lids") return current.labels[current.eye]?.lids ?? [];
  return shown()[part] ? stage.handles(shown()[part]) : [];
}

function draw() {
  if (!current) return;
  stage.drawShapes([0, 1].flatMap((eye) => PARTS.map((name) => {
    const isActive = eye === current.eye && name === part, moving = isActive && drag?.values;
    const dots = moving ? [] : isActive ? [...grips(), ...clicks] : [];
    return { part: name, values: moving || shown(eye)[name], isGuess: !moving && !current.labels[eye]?.[name], dots };
  })));
  const label = current.labels[current.eye], { status } = shown(), words = { ok: "", closed: ": closed", no_eye: ": no eye" }[status];
  images[current.index].done = current.labels.some(Boolean);
  element("name").textContent = images[current.index].name;
  Object.assign(element("state"), { textContent: (label ? "saved" : "guess, not saved") + words, className: label ? "saved" : "" });
  element("progress").textContent = `image ${current.index + 1} of ${images.length}, ${images.filter((one) => one.done).length} labelled`;
  element("eye").textContent = current.eye ? "To the first eye" : "To a second eye";
  for (const id of [...PARTS, "closed", "no_eye"]) element(id).classList.toggle("active", id === part || id === status);
  document.querySelector("nav .active")?.classList.remove("active");
  element("list").children[current.index].className = `active ${images[current.index].done ? "done" : ""}`;
}

async function save(labels, isUndo = false) {
  const path = `labels/${current.index}`;
  try {
    current.version = (await ask(path, "PUT", { eyes: labels, version: current.version })).version;
  } catch (error) {
    const stored = await ask(path).catch(() => null);
    if (stored) Object.assign(current, { labels: stored.eyes, version: stored.version, undo: [] });
    throw new Error(`Not saved. ${error.message}`);
  }
  if (!isUndo) current.undo.push(current.labels);
  current.labels = labels;
  images[current.index].done = labels.some(Boolean);
  say("");
}

function change(changes) {
  const label = { ...current.labels[current.eye], status: "ok", ...changes };
  return save(current.labels.with(current.eye, label.status !== "ok" || label.centre || PARTS.some((name) => label[name]) ? label : null));
}

function mark(status) {
  clicks = [];
  return current.labels[current.eye]?.status === status ? change({}) : change({ status, pupil: null, iris: null, lids: null, centre: null });
}

async function confirm() {
  // The guess of the lids is too coarse to learn from, so only lids that were drawn count.
  const labels = current.labels.map((label, eye) => {
    const { status, pupil, iris } = shown(eye);
    return status !== "ok" || pupil || iris ? { ...label, status, pupil, iris } : label;
  });
  if (!labels.some(Boolean)) throw new Error("Nothing is drawn. Click on the pupil's edge, or mark it closed or no eye.");
  await save(labels);
  const next = images[current.index + 1] ? current.index + 1 : images.findIndex((one) => !one.done);
  draw();
  if (next < 0) say(`Every image is labelled. Next: ${listing.next}`);
  else await open(next);
}

function around(points) {
  const [x, y] = [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
  return points.toSorted((a, b) => Math.atan2(a[1] - y, a[0] - x) - Math.atan2(b[1] - y, b[0] - x));
}

async function click(point) {
  clicks.push(point);
  if (part === "lids") {
    const points = [...grips(), ...clicks];
    if (points.length > 2) await change({ lids: around(points) }).then(() => (clicks = []));
  } else if (clicks.length > 2) {
    const { ellipse } = await ask("fit", "POST", clicks);
    if (ellipse) await change({ [part]: ellipse });
  }
}

async function undo() {
  const isUnsaved = clicks.length && (part === "lids" || clicks.length < 3);
  clicks.pop();
  if (!isUnsaved && current.undo.length) await save(current.undo.at(-1), true).then(() => current.undo.pop());
}

function remove() {
  clicks = [];
  if (current.guesses[current.eye]) current.guesses[current.eye][part] = null;
  return current.labels[current.eye]?.[part] && change({ [part]: null });
}

const KEYS = {
  Enter: confirm,
  ArrowLeft: () => open(current.index - 1),
  ArrowRight: () => open(current.index + 1),
  Backspace: remove,
  Delete: remove,
  ...Object.fromEntries(PARTS.map((name, at) => [at + 1, () => ([part, clicks] = [name, []])])),
  c: () => mark("closed"),
  n: () => mark("no_eye"),
  e: () => { [current.eye, clicks] = [1 - current.eye, []]; fitView(); },
  z: undo,
  f: () => { showsEye = !showsEye; fitView(); },
  "+": () => stage.brighten((gain = Math.min(gain * 1.4, 20))),
  "=": () => KEYS["+"](),
  "-": () => stage.brighten((gain = Math.max(gain / 1.4, 0.5))),
};

addEventListener("keydown", (event) => {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (!KEYS[key] || ((event.ctrlKey || event.metaKey || event.altKey) && key !== "z")) return;
  event.preventDefault();
  // A held or early Enter would confirm a guess that nobody has seen.
  if (key !== "Enter" || (!event.repeat && !document.body.dataset.moving)) act(key);
});

function act(key) {
  if (key !== "Enter") return queue(KEYS[key]);
  document.body.dataset.moving = "true";
  queue(() => confirm().finally(() => delete document.body.dataset.moving));
}

for (const button of document.querySelectorAll("aside button")) button.onclick = () => document.body.dataset.moving || act(button.dataset.key);
images.forEach(({ name, done }, index) => {
  const button = Object.assign(document.createElement("button"), { className: done ? "done" : "", onclick: () => queue(() => open(index)) });
  element("list").append(button);
  button.append(Object.assign(document.createElement("bdi"), { textContent: name }));
});

stage.canvas.onpointerdown = (event) => {
  if (event.button || !current) return;
  const point = stage.toImage(event), distances = grips().map(([x, y]) => Math.hypot(x - point[0], y - point[1]) * stage.view.scale);
  const nearest = Math.min(...distances);
  drag = { point, from: [event.offsetX, event.offsetY], grip: nearest < GRAB_PX ? distances.indexOf(nearest) : null };
  stage.canvas.setPointerCapture(event.pointerId);
};

stage.canvas.onpointermove = (event) => {
  if (!drag || (!drag.moved && Math.hypot(event.offsetX - drag.from[0], event.offsetY - drag.from[1]) < CLICK_PX)) return;
  const point = stage.toImage(event);
  drag.moved = true;
  if (drag.grip === null) keepUnderPointer(drag.point, event);
  else drag.values = part === "lids" ? grips().with(drag.grip, point) : stage.dragged(shown()[part], drag.grip, point);
  draw();
};

stage.canvas.onpointerup = () => {
  const { moved, values, point } = drag ?? { moved: true }, index = current?.index;
  drag = null;
  if (values) queue(() => { clicks = []; return current.index === index && change({ [part]: values }); });
  else if (!moved) queue(() => current.index === index && click(point));
};

stage.canvas.onwheel = (event) => {
  event.preventDefault();
  const point = stage.toImage(event);
  stage.view.scale = Math.min(Math.max(stage.view.scale * (event.deltaY < 0 ? 1.2 : 1 / 1.2), 0.02), 80);
  keepUnderPointer(point, event);
  draw();
};

function keepUnderPointer([x, y], event) {
  const [nowX, nowY] = stage.toImage(event);
  stage.view.x += x - nowX;
  stage.view.y += y - nowY;
  stage.drawPhoto(current.image);
}

addEventListener("resize", () => queue(() => stage.drawPhoto(current.image)));
addEventListener("beforeunload", (event) => pending && event.preventDefault());
queue(() => open(Math.max(images.findIndex((one) => !one.done), 0)));
