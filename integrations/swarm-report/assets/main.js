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
  const [first, last] = [Math.min, Math.max].map(pick => times.reduce((a, b) => pick(a, b), times[0]));
  const totals = {
    started: times.length > 0 && clock(first),
    lasted: times.length > 0 && duration(last - first),
    requests: count(sum(costs, ([, cost]) => cost.requests)),
    tokens: count(sum(costs, ([, cost]) => tokensOf(cost))),
    calls: count(calls.length),
    "call errors": count(calls.filter(({ item }) => !["ok", "deferred"].includes(item.status) && item.end !== null).length),
  };
  fill(byId("totals"), Object.entries(totals).filter(([, value]) => value).map(([name, value]) =>
    el("div", "", el("dt", "", name), el("dd", "", value))));
}

function showCosts() {
  const row = (tag, cells) => el("tr", "", ...cells.map(cell => el(tag, "", cell)));
  const rows = costs.toSorted(([, a], [, b]) => tokensOf(b) - tokensOf(a)).map(([who, cost]) => {
    const tokens = [cost.requests, cost.input_tokens, cost.output_tokens].map(count);
    const time = [cost.model_millis, cost.tool_millis].map(millis => millis ? duration(millis) : "–");
    const name = el("span", "who", who);
    return row("td", [hues.has(who) ? tint(name, who) : name, ...tokens, ...time]);
  });
  const head = row("th", ["agent", "requests", "in", "out", "model", "tools"]);
  byId("costs").append(el("div", "scrolls", fill(el("table", "", head), rows)));
}

/** @type {() => string[]} */
function unfinished() {
  if (report.pending.length > 0) return report.pending.map(call => `Waiting for a decision: ${call}`);
  if (report.awaits_user) return ["Waiting for the user's answer to a flow."];
  if (report.is_open) return ["A turn is unfinished: it failed, was cut short, is still running or has a decision to act on."];
  return entries.length > 0 ? [] : ["Nothing has been said yet."];
}

/** @type {(index: number, reveal: boolean) => void} */
function choose(index, reveal) {
  entries[chosen]?.element.removeAttribute("aria-current");
  chosen = Math.min(Math.max(index, 0), entries.length - 1);
  const { item, element, place } = entries[chosen] ?? {};
  element?.setAttribute("aria-current", "step");
  if (reveal) element?.focus();
  byId("position").textContent = `Step ${count(chosen + 1)} of ${count(entries.length)}`;

  const where = place?.Agent ?? place?.Flow ?? (place && `${place.Step[0]}/${item.who}`);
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
showCosts();
if (report.changes_unknown) {
  const text = "This is the latest context. To see it at each step, turn on record_changes.";
  byId("context").before(el("p", "figures", text));
}
const leftOut = report.map.routes_left_out;
byId("map").append(el("div", "scrolls", picture));
if (leftOut) byId("map").append(el("p", "figures", `${count(leftOut)} untaken routes are not drawn.`));
fill(byId("timeline"), [...elements, ...unfinished().map(text => el("p", "notice", text))]);
choose(entries.length - 1, false);

byId("timeline").addEventListener("click", ({ target }) => {
  const entry = target.closest(".entry");
  if (entry) choose(Number(entry.dataset.index), false);
});
byId("timeline").addEventListener("keydown", event => {
  const by = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!by) return;
  event.preventDefault();
  choose(chosen + by, true);
});
byId("previous").addEventListener("click", () => choose(chosen - 1, true));
byId("next").addEventListener("click", () => choose(chosen + 1, true));
