// A double click is one action. Its second click may land on the next page, where the same button
// acts on something else, so the time of the first is kept for that page.
"use strict";

const DOUBLE_CLICK_MS = 500;

let byPointer = false;

addEventListener("click", (event) => {
  byPointer = event.detail > 0;
  const isSecond = event.detail > 1 || Math.abs(Date.now() - sessionStorage.submittedAt) < DOUBLE_CLICK_MS;
  if (byPointer && isSecond && event.target.closest("button")?.form) event.preventDefault();
});

addEventListener("submit", (event) => {
  if (byPointer && !event.defaultPrevented) sessionStorage.submittedAt = Date.now();
});
