// The corners' handles. They only fill in the form: the server rectifies and writes the config.
"use strict";

const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const MIN_DRAG_PIXELS = 3; // a click's own tremble

const form = document.getElementById("aim");
const stage = document.getElementById("stage");
const handles = [...stage.querySelectorAll(".handle")];
const inputs = (index) => [form.elements[`x${index}`], form.elements[`y${index}`]];
const corner = (index) => inputs(index).map((input) => Number(input.value));

function draw() {
  handles.forEach((handle, index) => {
    [handle.style.left, handle.style.top] = corner(index).map((share) => `${100 * share}%`);
    handle.hidden = false;
  });
  stage.querySelector("polygon").setAttribute("points", handles.map((_, index) => corner(index)).join(" "));
}

const address = () => `${location.pathname}?${new URLSearchParams(new FormData(form))}`;

function changed() {
  draw();
  document.body.dataset.refresh = address();
  refresh();
}

// The address holds the corners for a reload, Back or a bookmark. Browsers limit how often it may
// change, so it follows when a key or the pointer is let go.
function remember() {
  history.replaceState(null, "", address());
}

function move(index, from, by) {
  const moved = from.map((share, axis) => Math.min(1, Math.max(0, share + by[axis])));
  inputs(index).forEach((input, axis) => (input.value = Number(moved[axis].toFixed(3))));
  changed();
}

handles.forEach((handle, index) => {
  let grip;
  handle.addEventListener("pointerdown", (event) => {
    grip = { x: event.clientX, y: event.clientY, from: corner(index), dragging: false };
    handle.setPointerCapture(event.pointerId);
  });
  handle.addEventListener("pointermove", (event) => {
    if (!handle.hasPointerCapture(event.pointerId)) return;
    const [across, down] = [event.clientX - grip.x, event.clientY - grip.y];
    grip.dragging ||= Math.hypot(across, down) >= MIN_DRAG_PIXELS;
    const box = stage.getBoundingClientRect();
    if (grip.dragging) move(index, grip.from, [across / box.width, down / box.height]);
  });
  handle.addEventListener("keydown", (event) => {
    const nudge = NUDGES[event.key];
    if (!nudge || event.altKey) return;
    event.preventDefault();
    move(index, corner(index), nudge.map((sign) => sign * (event.shiftKey ? 0.01 : 0.001)));
  });
  handle.addEventListener("lostpointercapture", remember);
  handle.addEventListener("keyup", remember);
});

form.addEventListener("input", () => {
  changed();
  remember();
});
draw();
