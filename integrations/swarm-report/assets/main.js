// Puts the page together, and follows the chosen step.

const report = JSON.parse(byId("data").textContent);
const [elements, entries] = drawTimeline(report.items);
const [picture, showPath] = drawMap(report.map, entries);
const costs = Object.entries(report.costs);
const times = entries.map(({ item }) => item.end ?? item.start).filter(time => time !== null);
let chosen = -1;

/** @type {(cost: { input_tokens: number, output_tokens: number }) => number} */
const tokensOf = cost => cost.input_tokens + cost.output_tokens;

/** @type {<T>(items: T[], of: (item: T) => number) => number} */
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);

function showTotals() {
  document.title = `${report.swarm}: run report`;
  byId("swarm").textContent = report.swarm;
  const calls = entries.filter(({ item }) => item.kind === "call");
  const errors = entries.flatMap(({ item }, at) => isFailedCall(item) ? [at] : []);
  const [first, last] = [Math.min, Math.max].map(pick => times.reduce((a, b) => pick(a, b), times[0]));
  const totals = {
    started: times.length > 0 && clock(first),
    lasted: times.length > 0 && duration(last - first),
    requests: count(sum(costs, ([, cost]) => cost.requests)),
    tokens: count(sum(costs, ([, cost]) => tokensOf(cost))),
    cost: report.money?.total,
    calls: count(calls.length),
    "call errors": errors.length > 0 ? link(count(errors.length), () => errors.find(at => at > chosen) ?? errors[0]) : "0",
  };
  fill(byId("totals"), Object.entries(totals).filter(([, value]) => value).map(([name, value]) =>
    el("div", "", el("dt", "", name), el("dd", "", value))));
}

function showCosts() {
  const row = (tag, cells) => el("tr", "", ...cells.map(cell => el(tag, "", cell)));
  const rows = costs.toSorted(([, a], [, b]) => tokensOf(b) - tokensOf(a)).map(([who, cost]) => {
    const tokens = [cost.requests, cost.input_tokens, cost.output_tokens].map(count);
    const time = [cost.model_millis, cost.tool_millis].map(millis => millis ? duration(millis) : "–");
    const money = report.money ? [report.money.by_agent[who] ?? "–"] : [];
    const name = el("span", "who", who);
    return row("td", [hues.has(who) ? tint(name, who) : name, ...tokens, ...money, ...time]);
  });
  const head = row("th", ["agent", "requests", "in", "out", ...report.money ? ["cost"] : [], "model", "tools"]);
  byId("costs").append(el("div", "scrolls", fill(el("table", "", head), rows)));
}

/** @type {(text: string, target: () => number) => HTMLElement} A button that chooses an entry. */
function link(text, target) {
  const button = el("button", "link", text);
  button.addEventListener("click", () => choose(target(), true));
  return button;
}

function showNotices() {
  fill(byId("notices"), notices(report, entries).map(({ label, text, item }) => {
    const index = entries.findIndex(entry => entry.item === item);
    const head = el("div", "bar", badge(label), index >= 0 && link("Go to it", () => index));
    return el("div", `notice ${label}`, head, prose(text, "text"));
  }));
}

/** @type {(index: number, reveal: boolean) => void} */
function choose(index, reveal) {
  entries[chosen]?.element.removeAttribute("aria-current");
  chosen = Math.min(Math.max(index, 0), entries.length - 1);
  const { item, element, place, path } = entries[chosen] ?? {};
  element?.setAttribute("aria-current", "step");
  if (reveal) element?.focus();
  byId("position").textContent = `Step ${count(chosen + 1)} of ${count(entries.length)}`;

  const where = path ?? place?.Agent ?? place?.Flow ?? place?.Step[0];
  const tokens = sum(entries.slice(0, chosen + 1), ({ item }) => sum(item.tokens ?? [], n => n));
  const time = item?.end ?? item?.start;
  const facts = [where && `At ${where}`, `${count(tokens)} tokens so far`];
  byId("summary").textContent = facts.filter(Boolean).join(" · ");
  byId("time").textContent = time ? clock(time) : "";
  byId("context").replaceChildren();
  const context = contextAt(report.context, report.changes_unknown ? [] : entries, chosen);
  fill(byId("context"), contextRows(context, item?.changes ?? []));
  showPath(chosen);
}

showTotals();
showNotices();
showCosts();
if (report.changes_unknown) {
  const text = "This is the latest context. To see it at each step, turn on record_changes.";
  byId("context").before(el("p", "figures", text));
}
const leftOut = report.map.routes_left_out;
byId("map").append(el("div", "scrolls", picture));
if (leftOut) byId("map").append(el("p", "figures", `${count(leftOut)} untaken routes are not drawn.`));
fill(byId("timeline"), entries.length > 0 ? elements : [el("p", "notice", "Nothing has been said yet.")]);
choose(entries.length - 1, false);

byId("timeline").addEventListener("click", ({ target }) => {
  const entry = target.closest(".entry");
  if (entry) choose(Number(entry.dataset.index), false);
});
document.addEventListener("keydown", event => {
  const by = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!by || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  choose(chosen + by, true);
});
byId("previous").addEventListener("click", () => choose(chosen - 1, true));
byId("next").addEventListener("click", () => choose(chosen + 1, true));
