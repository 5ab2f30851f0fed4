/** Keeps pages live, and adds keys and notifications. Every page also works without it. */

/** @typedef {{ id: string, text: string, is_mine: boolean }} Question */
/** @typedef {{ waiting: Question[], holds: number, changes: number }} Pulse */

/** After cards have appeared or moved, a key or a click may have been meant for another. */
const SETTLING_MS = 500;
const RETRY_MS = 3000;
const TITLE = document.title;

/** @type {(selector: string, root?: ParentNode) => HTMLElement[]} */
const all = (selector, root = document) => [...root.querySelectorAll(selector)].filter((it) => it instanceof HTMLElement);

/** @param {string} address */
async function fetchPage(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// Times

/** @type {(time: Date, style?: string) => string} */
function worded(time, style) {
  const minutes = Math.round((time.getTime() - Date.now()) / 60_000);
  if (style === "ago" && Math.abs(minutes) < 48 * 60) {
    const relative = new Intl.RelativeTimeFormat("en", { style: "short" });
    if (Math.abs(minutes) >= 90) return relative.format(Math.round(minutes / 60), "hour");
    return minutes === 0 ? "just now" : relative.format(minutes, "minute");
  }
  if (style === "full") return time.toLocaleString([], { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" });
  if (style === "clock" && time.toDateString() === new Date().toDateString())
    return time.toLocaleTimeString([], { hourCycle: "h23" });
  const year = time.getFullYear() === new Date().getFullYear() || Math.abs(minutes) < 60 * 24 * 60 ? undefined : "numeric";
  return time.toLocaleString([], { year, month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
}

function wordTimes() {
  for (const element of document.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    element.textContent = worded(time, element.dataset.style);
    element.title = worded(time, "full");
  }
}

// Live regions

let settling = 0;

function settle() {
  document.body.classList.add("settling");
  clearTimeout(settling);
  settling = window.setTimeout(() => document.body.classList.remove("settling"), SETTLING_MS);
}

/** Chooses the first question, unless the person has chosen something. */
function chooseQuestion() {
  if (document.activeElement === document.body) all(".question")[0]?.focus({ preventScroll: true });
}

/**
 * Cards that are still there stay as they are, with their focus and ticks.
 * @type {(region: HTMLElement, fresh: HTMLElement) => void}
 */
function merge(region, fresh) {
  const cardsOf = (/** @type {HTMLElement} */ it) => all(":scope > [data-keep]", it).map((card) => card.id);
  const [before, after] = [cardsOf(region), cardsOf(fresh)];
  for (const child of [...region.children]) if (!after.includes(child.id)) child.remove();
  region.append(...[...fresh.children].filter((child) => !before.includes(child.id)));
  if (String(before.toSorted()) === String(after.toSorted())) return;
  settle();
  // The focus does not pass by itself from a question that has gone to the next.
  if (before.length === 0) chooseQuestion();
}

/** @param {HTMLElement} region */
const isInUse = (region) =>
  !region.classList.contains("stack") &&
  (region.contains(document.activeElement) || (!getSelection()?.isCollapsed && getSelection()?.containsNode(region, true)));

let refreshes = 0;

async function refresh() {
  const turn = ++refreshes;
  if (all("[data-live]").length === 0) return;
  const page = await fetchPage(location.href).catch(() => null);
  if (turn !== refreshes) return;
  for (const region of all("[data-live]").filter((it) => !isInUse(it))) {
    const fresh = page?.getElementById(region.id);
    if (fresh) merge(region, fresh);
  }
  finish();
}

function finish() {
  wordTimes();
  if (all("[data-unfinished]").length > 0) setTimeout(refresh, 700);
}

/**
 * Adds older calls to the list. One request searches only for a moment, so it may take many.
 * @param {number} wanted
 */
async function loadOlder(wanted) {
  const link = all("[data-more]")[0];
  if (!(link instanceof HTMLAnchorElement) || link.ariaBusy || all(".calls tbody tr").length >= wanted) return;
  link.ariaBusy = "true";
  link.textContent = "Searching…";
  link.closest("[data-live]")?.removeAttribute("data-live");
  const page = await fetchPage(link.href).catch(() => null);
  if (!page) return location.assign(link.href);
  all(".calls tbody")[0]?.append(...all(".calls tbody tr", page));
  all("#more")[0]?.replaceWith(...all("#more", page));
  if (all(".calls tbody tr").length > 0) {
    all(".calls")[0]?.removeAttribute("hidden");
    all("#more .empty")[0]?.remove();
  }
  wordTimes();
  await loadOlder(wanted);
}

// News

const channel = new BroadcastChannel(document.baseURI);
/** @type {Map<string, Notification>} */
const shown = new Map();
let lastWaiting = "";

/** @param {Pulse | null} pulse `null` while there is no connection */
function show(pulse) {
  all("#offline")[0]?.toggleAttribute("hidden", pulse !== null);
  if (!pulse) return;
  const counts = { ...pulse, waiting: pulse.waiting.length };
  for (const [name, count] of Object.entries(counts))
    for (const badge of all(`[data-count="${name}"]`)) Object.assign(badge, { textContent: count, hidden: count === 0 });
  document.title = counts.waiting > 0 ? `(${counts.waiting}) ${TITLE}` : TITLE;
  const waiting = String(pulse.waiting.map(({ id }) => id));
  if (!document.hidden || waiting !== lastWaiting) void refresh();
  lastWaiting = waiting;
}

/** @param {Question[]} waiting */
function notify(waiting) {
  const ids = waiting.map(({ id }) => id);
  const told = localStorage.getItem("told")?.split(" ") ?? [];
  localStorage.setItem("told", ids.join(" "));
  for (const [id, notification] of shown) if (!ids.includes(id) && shown.delete(id)) notification.close();
  if (window.Notification?.permission !== "granted" || (document.hasFocus() && all("#questions").length > 0)) return;
  for (const { id, text } of waiting.filter((it) => it.is_mine && !told.includes(it.id)).slice(0, 3)) {
    const notification = new Notification("Kordon is holding a call", { body: text, tag: id });
    notification.onclick = () => {
      window.focus();
      location.assign(new URL(`./#q-${encodeURIComponent(id)}`, document.baseURI));
    };
    shown.set(id, notification);
  }
}

function listen() {
  /** @param {Pulse | null} pulse */
  const spread = (pulse) => {
    show(pulse);
    channel.postMessage(pulse);
  };
  const events = new EventSource("events");
  events.onmessage = ({ data }) => {
    const pulse = /** @type {Pulse} */ (JSON.parse(data));
    spread(pulse);
    notify(pulse.waiting);
  };
  events.onerror = () => {
    events.close();
    // Leaving the page ends the stream too, and should not raise the banner.
    setTimeout(spread, RETRY_MS / 3, null);
    setTimeout(listen, RETRY_MS);
  };
  return new Promise(() => {});
}

// Keys

let isGoing = false;

/** @param {number} step */
function move(step) {
  const items = all("[data-item]");
  const at = items.findIndex((item) => item.contains(document.activeElement));
  items[at < 0 ? 0 : at + step]?.focus();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || !(target instanceof HTMLElement)) return;
  if (target.matches("input, select, textarea")) return key === "Escape" ? target.blur() : undefined;
  const wasGoing = isGoing;
  isGoing = key === "g";
  if (wasGoing) all("[data-go]").find((link) => link.dataset.go === key)?.click();
  else if (key === "j" || key === "k") move(key === "j" ? 1 : -1);
  else if (key === "?") all("#keys")[0]?.togglePopover();
  else if (key === "/") {
    event.preventDefault();
    const [search] = all("#search");
    if (search) search.focus();
    else location.assign(new URL("activity#search", document.baseURI));
  } else if (!event.repeat) {
    const card = target.closest("[data-item]");
    if (card) all("[data-key]", card).find((button) => button.dataset.key === key)?.click();
  }
}

// Start

addEventListener("keydown", onKey);
addEventListener("submit", (event) => {
  if (event.target instanceof Element && event.target.matches(".settling [data-keep] form")) event.preventDefault();
});
addEventListener("change", ({ target }) => {
  if (target instanceof HTMLSelectElement && target.form?.matches("[data-submit]")) target.form.requestSubmit();
});
addEventListener("click", (event) => {
  if (!(event.target instanceof HTMLElement && event.target.dataset.more)) return;
  event.preventDefault();
  void loadOlder(all(".calls tbody tr").length + 1);
});
// What is typed while the window comes forward was meant for another.
addEventListener("focus", settle);
document.addEventListener("visibilitychange", () => document.hidden || void refresh());

for (const button of all("#notify")) {
  button.hidden = window.Notification?.permission !== "default";
  button.onclick = () => Notification.requestPermission().then(() => button.remove());
}
if (location.search.startsWith("?done=")) history.replaceState(null, "", location.pathname);
if (location.hash === "#search") all("#search")[0]?.focus();
if (!location.hash) chooseQuestion();
settle();
finish();
setInterval(wordTimes, 20_000);
void loadOlder(Number(all("[data-more]")[0]?.dataset.more));

// A browser opens few connections to one host, so one tab listens and tells the others.
channel.onmessage = (/** @type {MessageEvent<Pulse | null>} */ { data }) => show(data);
void (navigator.locks?.request(document.baseURI, listen) ?? listen());
