// Ticks all frames at once, and counts the ticked ones.
"use strict";

const all = document.getElementById("tick-all");
const boxes = [...document.querySelectorAll(".tile input")];

function count() {
  const ticked = boxes.filter((box) => box.checked).length;
  document.getElementById("tick-count").value = ticked;
  all.checked = ticked === boxes.length;
}

if (all) {
  all.addEventListener("change", () => boxes.forEach((box) => (box.checked = all.checked)));
  all.form.addEventListener("change", count);
  addEventListener("pageshow", count);
}
