// Building elements and writing figures. Text only ever goes in as text nodes.

/** @typedef {Node | string | false | null | undefined} Child */

/** @type {(id: string) => HTMLElement} */
const byId = id => document.getElementById(id);

/** @type {(tag: string, classes?: string, ...children: Child[]) => HTMLElement} */
function el(tag, classes, ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  element.append(...children.filter(Boolean));
  return element;
}

/** @type {(parent: Element, children: Iterable<Node>) => Element} Spreading has a size limit. */
function fill(parent, children) {
  for (const child of children) parent.append(child);
  return parent;
}

const FOLD_AFTER = 700;

/** @type {(text: string, classes: string) => Child} A long text is cut, above the whole of it. */
function prose(text, classes) {
  if (text.length <= FOLD_AFTER) return text && el("div", classes, text);
  const start = el("span", "start", text.slice(0, FOLD_AFTER / 2).toWellFormed() + "… ");
  const more = el("span", "more", `${count(text.length)} characters`);
  return el("details", classes, el("summary", "", start, more), text);
}

const NUMBERS = new Intl.NumberFormat("en");
const CLOCK = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @type {(number: number) => string} */
const count = number => NUMBERS.format(number);

/** @type {(millis: number) => string} */
const clock = millis => CLOCK.format(Math.min(millis, 8.64e15));

/** @type {(millis: number) => string} */
function duration(millis) {
  const units = [["d", 864e5], ["h", 36e5], ["min", 6e4], ["s", 1e3]];
  const [unit, size] = units.find(([, size]) => millis >= size) ?? [];
  return unit ? `${(millis / size).toFixed(1)} ${unit}` : `${Math.max(millis, 0)} ms`;
}

const HUES = [255, 155, 305, 55, 200, 350, 110, 25];

/** @type {Map<string, number>} */
const hues = new Map();

/** @type {<E extends HTMLElement | SVGElement>(element: E, agent: string) => E} */
function tint(element, agent) {
  if (!hues.has(agent)) hues.set(agent, HUES[hues.size % HUES.length]);
  element.style.setProperty("--hue", hues.get(agent));
  element.classList.add("tinted");
  return element;
}
