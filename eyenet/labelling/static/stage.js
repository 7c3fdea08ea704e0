// The photo and its shapes on screen. Image coordinates put (0, 0) in the middle of the top-left pixel.
const COLOURS = { pupil: "#ff4632", iris: "#3caaff", lids: "#ffdc3c" };
const photo = document.getElementById("photo");
export const canvas = document.getElementById("shapes");
export const view = { x: 0, y: 0, scale: 1 }; // the image point in the middle, and screen pixels per image pixel

export function toImage(event) {
  return [
    view.x + (event.offsetX - canvas.clientWidth / 2) / view.scale,
    view.y + (event.offsetY - canvas.clientHeight / 2) / view.scale,
  ];
}

export function frame(x, y, width, height) {
  Object.assign(view, { x, y, scale: Math.min(canvas.clientWidth / width, canvas.clientHeight / height) });
}

export function brighten(gain) {
  photo.style.filter = `brightness(${gain})`;
}

// The centre, then both ends of the major axis, then both of the minor.
export function handles([x, y, major, minor, angle]) {
  const cos = Math.cos((angle * Math.PI) / 180) / 2, sin = Math.sin((angle * Math.PI) / 180) / 2;
  const ends = [[major * cos, major * sin], [-minor * sin, minor * cos]];
  return [[x, y], ...ends.flatMap(([dx, dy]) => [[x + dx, y + dy], [x - dx, y - dy]])];
}

// The ellipse with one handle moved to a point. The opposite end stays where it is.
export function dragged(shape, handle, [x, y]) {
  if (handle === 0) return [x, y, ...shape.slice(2)];
  const [fixedX, fixedY] = handles(shape)[handle % 2 ? handle + 1 : handle - 1];
  const length = Math.max(Math.hypot(x - fixedX, y - fixedY), 1), other = shape[handle < 3 ? 3 : 2];
  const angle = (Math.atan2(y - fixedY, x - fixedX) * 180) / Math.PI + (length < other ? 90 : 0);
  return [(x + fixedX) / 2, (y + fixedY) / 2, Math.max(length, other), Math.min(length, other), (angle + 360) % 180];
}

function prepare(target) {
  const context = target.getContext("2d"), zoom = view.scale * devicePixelRatio;
  target.width = target.clientWidth * devicePixelRatio;
  target.height = target.clientHeight * devicePixelRatio;
  context.setTransform(zoom, 0, 0, zoom, target.width / 2 - view.x * zoom, target.height / 2 - view.y * zoom);
  return context;
}

export function drawPhoto(image) {
  const context = prepare(photo);
  if (image) context.drawImage(image, -0.5, -0.5);
}

// Each shape is { part, values, isGuess, dots }.
export function drawShapes(shapes) {
  const context = prepare(canvas), pixel = 1 / view.scale;
  for (const { part, values, isGuess, dots } of shapes) {
    context.strokeStyle = context.fillStyle = COLOURS[part];
    context.lineWidth = 1.5 * pixel;
    context.globalAlpha = part === "lids" && isGuess ? 0.45 : 1;
    context.setLineDash(isGuess ? [6 * pixel, 5 * pixel] : []);
    context.beginPath();
    if (values && part === "lids") values.forEach(([x, y]) => context.lineTo(x, y));
    else if (values) context.ellipse(values[0], values[1], values[2] / 2, values[3] / 2, (values[4] * Math.PI) / 180, 0, 2 * Math.PI);
    context.closePath();
    context.stroke();
    context.globalAlpha = 1;
    for (const [x, y] of dots) context.fillRect(x - 3 * pixel, y - 3 * pixel, 6 * pixel, 6 * pixel);
  }
}
