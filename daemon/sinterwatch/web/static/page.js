// Keeps the page fresh, and says so when it cannot. The server renders everything.
"use strict";

const EVERY_MS = 1000;
const LOST_AFTER_MS = 5000;

let lastAnswer = performance.now();
let unreachable = false; // the last request got no answer
let signedOut = false;
let asking = false;
let askAgain = false;

// Changes only what differs, so that focus, selections and open menus survive.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || idOf(old) !== idOf(fresh)) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  patchChildren(old, [...fresh.childNodes]);
}

// Children with an id are matched by it, so that a new row does not replace those below it.
function patchChildren(parent, freshes) {
  const wanted = new Set(freshes.map(idOf));
  for (const child of [...parent.children]) if (idOf(child) && !wanted.has(idOf(child))) child.remove();
  const byId = new Map([...parent.children].filter(idOf).map((child) => [idOf(child), child]));
  freshes.forEach((fresh, index) => {
    const there = () => parent.childNodes[index] ?? null;
    const kept = byId.get(idOf(fresh));
    while (kept && !idOf(there())) there().remove();
    if (kept && kept !== there()) parent.insertBefore(kept, there());
    if (there() && idOf(there()) === idOf(fresh)) patch(there(), fresh);
    else parent.insertBefore(fresh, there());
  });
  [...parent.childNodes].slice(freshes.length).forEach((child) => child.remove());
}

function idOf(node) {
  return node.getAttribute?.("id") ?? null;
}

// A choice also outlasts its own row, which is replaced when the alarm changes state.
const choices = new Map();
addEventListener("change", ({ target }) => target.dataset.keep && choices.set(target.dataset.keep, target.value));

function restoreChoices() {
  for (const menu of document.querySelectorAll("[data-keep]")) {
    const chosen = [...menu.options].find((option) => option.value === choices.get(menu.dataset.keep));
    if (chosen && menu !== document.activeElement) chosen.selected = true;
  }
}

async function ask(address, options) {
  const answer = await fetch(address, { signal: AbortSignal.timeout(LOST_AFTER_MS), ...options });
  return [answer, new DOMParser().parseFromString(await answer.text(), "text/html")];
}

async function refresh() {
  if (asking) return void (askAgain = true);
  asking = true;
  try {
    const [answer, page] = await ask(document.body.dataset.refresh, { headers: { "X-Refresh": "1" } });
    signedOut = answer.status === 401;
    if (answer.ok) {
      // A proxy's own page has no such parts, so it throws here and counts as no answer.
      for (const part of document.querySelectorAll("[data-live]")) patch(part, page.getElementById(part.id));
      restoreChoices();
      lastAnswer = performance.now();
    }
    unreachable = answer.status === 502 || answer.status === 504; // a proxy's
  } catch {
    unreachable = true;
  }
  asking = false;
  showConnection();
  if (askAgain) {
    askAgain = false;
    refresh();
  }
}

function showConnection() {
  const banner = document.getElementById("lost");
  const cause = signedOut ? "SIGNED OUT: reload to sign in." : "CONNECTION LOST: trying again.";
  const text = `${cause} The last update was at ${document.getElementById("clock").textContent}.`;
  if (banner.textContent !== text) banner.textContent = text;
  banner.hidden = !signedOut && performance.now() - lastAnswer < LOST_AFTER_MS;
}

if (document.body.dataset.refresh) {
  const tick = () => {
    if (!document.hidden) refresh();
    showConnection();
  };
  setInterval(tick, EVERY_MS);
  document.addEventListener("visibilitychange", tick);
}

// One key is one frame: a held or early key must not answer for a picture that nobody has seen.
let sent = false;
addEventListener("pageshow", () => (sent = false));
addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, select, textarea");
  const unseen = sent || document.readyState !== "complete";
  if (typing || unseen || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  // The key's place counts too, for keyboards in other alphabets.
  const keys = [event.key, event.code.replace(/^(Key|Digit)/, "")].map((key) => key.toLowerCase());
  const buttons = [...document.querySelectorAll("[data-key]")];
  keys.map((key) => buttons.find((button) => button.dataset.key === key)).find(Boolean)?.click();
});

function notify(text) {
  const notice = Object.assign(document.createElement("p"), { className: "notice refused", textContent: text });
  notice.setAttribute("role", "status");
  document.getElementById("notices").replaceChildren(notice);
}

// The browser's error page would not come back by itself, so the page is never left for it.
function stayIfUnreachable(event) {
  if (!unreachable || !(event.type === "submit" || event.target.closest("a[href]:not([href^='#'])"))) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  notify("Nothing was done: there is no connection to the daemon.");
}
addEventListener("click", stayIfUnreachable, true);
addEventListener("submit", stayIfUnreachable, true);

// The daemon refuses an action unless this is still the operator whom the window shows.
addEventListener("formdata", ({ target, formData }) => {
  const operator = document.getElementById("who")?.dataset.operator;
  if (operator && target.getAttribute("method") === "post") formData.set("operator", operator);
}, true);

async function postInPlace(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  try {
    const [answer, page] = await ask(form.getAttribute("action"), { method: "POST", body });
    if (new URL(answer.url).pathname === "/login") return location.assign(answer.url);
    if (!answer.ok) notify(page.querySelector("main [role=alert]").textContent);
    else document.getElementById("notices").replaceWith(page.getElementById("notices"));
    if (answer.ok && button?.value === "shelve") choices.delete(body.get("alarm"));
  } catch {
    notify("The daemon did not answer. Check whether the action was done.");
  }
  refresh();
}

addEventListener("submit", (event) => {
  const { confirm: question, inPlace } = event.target.dataset;
  if (question && !confirm(question)) event.preventDefault();
  else if (inPlace === undefined) sent = true;
  else {
    event.preventDefault();
    postInPlace(event.target, event.submitter);
  }
});

addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  const chart = link?.closest(".chart");
  if (chart) {
    const { start, seconds, slices } = chart.dataset;
    const { left, width } = link.getBoundingClientRect();
    const address = new URL(link.href);
    address.searchParams.set("time", Number(start) + (seconds * (event.clientX - left)) / width);
    // A bar is a slice wide, and stands for up to two minutes after its pallet.
    const pixels = event.pointerType === "touch" ? 12 : 3;
    address.searchParams.set("reach", Math.max(120, seconds / slices + (seconds * pixels) / width));
    link.href = address;
  } else if (link?.dataset.inPlace !== undefined && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    document.body.dataset.refresh = link.pathname + link.search;
    history.replaceState(null, "", document.body.dataset.refresh);
    refresh();
  }
});
