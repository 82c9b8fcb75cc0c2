// Draws what happened, and lists the steps that can be clicked.

/** @typedef {{ kind: string, who: string, start: ?number, end: ?number, [field: string]: any }} Item */
/**
 * @typedef {object} Entry
 * @property {Item} item
 * @property {HTMLElement} element
 * @property {?Place} place Where the conversation stood.
 * @property {?string} path The step of a flow that it belongs to.
 * @property {(Place | Place[])[]} marks The boxes that it reached and the routes that it took.
 * @property {number[][]} unseen Ranges of earlier entries that ran beside it, not before it.
 */
/** @typedef {{ unseen: number[][], span?: number[], path?: string }} Surroundings */

/** How many items are laid out together, once they come near the window. */
const PAGE = 50;

/** @type {(item: Item, ...more: (string | false)[]) => HTMLElement} */
function figures({ start, end }, ...more) {
  const took = start !== null && end !== null && duration(end - start);
  return el("span", "figures", [...more, took].filter(Boolean).join(" · "));
}

/** @type {(status: string) => Child} */
const badge = status => status !== "ok" && el("span", `badge ${status}`, status.replace("_", " "));

/** @type {(file: { title: string, image: ?string, text: ?string }) => HTMLElement} A link is never fetched. */
function attachment({ title, image, text }) {
  if (image) return Object.assign(el("img"), { src: image, alt: title });
  return el("div", "file", el("div", "bar", badge("file"), title), text && prose(text, "code"));
}

/** @type {(decision: { verdict: string, by: ?string, time: number, detail: string }) => HTMLElement} */
function decisionRow({ verdict, by, time, detail }) {
  const line = el("div", "bar", badge(verdict), by && `by ${by}`, el("span", "figures", clock(time)));
  return el("div", "decision", line, prose(detail, "code"));
}

/** @type {Record<string, (item: Item) => HTMLElement>} */
const ENTRIES = {
  message(item) {
    const { role, brief, who, text, files, tokens: [read, written] } = item;
    const tokens = read + written > 0 && `${count(read)} in · ${count(written)} out`;
    const content = [prose(text, "text"), ...files.map(attachment)];
    if (brief) return el("details", "message brief", el("summary", "", "what the flow told it"), ...content);
    const head = el("div", "bar", el("span", "who", who), figures(item, tokens));
    const element = el("div", `message ${role}`, head, ...content);
    return role === "agent" ? tint(element, who) : element;
  },
  call(item) {
    const { name, result, status, decisions, changes } = item;
    const element = el("div", `call ${status}`,
      el("div", "bar", el("span", "tool", name), badge(status), figures(item)),
      item.arguments !== "{}" && prose(item.arguments, "code arguments"),
      ...decisions.map(decisionRow),
      prose(result, "code result"),
      ...item.files.map(attachment));
    return tint(fill(element, changes.map(changeRow)), item.who);
  },
  transfer({ from, who, cause, note }) {
    const [sender, receiver] = [from, who].map(name => tint(el("span", "who", name), name));
    const line = el("div", "bar", sender, "→", receiver, el("span", "badge", cause));
    return el("div", "transfer", line, note && prose(note, "text note"));
  },
  rewind({ said }) {
    const words = said.flatMap(([who, text]) => [el("span", "who", who), prose(text, "text")]);
    return fill(el("details", "message brief", el("summary", "", "taken back by a rewind")), words);
  },
  inputs({ values, files }) {
    const rows = values.map(([name, text]) => el("div", "input", el("span", "key", name), prose(text, "code")));
    return fill(el("div", "inputs"), [...rows, ...files.map(attachment)]);
  },
  output({ text, files, failed }) {
    const line = el("div", "bar", failed ? badge("failed") : el("span", "who", "output"));
    return el("div", `output ${failed ? "failed" : ""}`, line, prose(text, "code result"), ...files.map(attachment));
  },
};

/** @type {(item: Item, span: number[]) => HTMLElement} When a step ran, within its flow's time. */
function timeBar({ start, end }, [from, to]) {
  const bar = el("i");
  const share = time => Math.min(Math.max((time - from) / (to - from), 0), 1) * 100;
  bar.style.marginLeft = `${share(start)}%`;
  bar.style.width = `${share(end ?? to) - share(start)}%`;
  return el("div", "time", bar);
}

/** @type {(items: Item[]) => [HTMLElement[], Entry[]]} */
function drawTimeline(items) {
  /** @type {Entry[]} */
  const entries = [];
  let marks = [];

  /** @type {(item: Item, around: Surroundings) => HTMLElement} */
  function draw(item, around) {
    const frame = item.place?.Step && { Flow: item.place.Step[0] };
    marks.push(...[item.place, frame, item.edge, item.edge?.[0]].filter(Boolean));
    if (item.kind === "parallel") {
      const first = entries.length;
      const beside = () => ({ ...around, unseen: [...around.unseen, [first, entries.length]] });
      return fill(el("div", "parallel"), item.items.map(branch => draw(branch, beside())));
    }
    if (item.kind === "step") {
      const span = around.span ?? [item.start, item.end];
      const title = el("div", "bar", el("span", "title", item.title), badge(item.status), figures(item));
      const step = el("section", "step", title, span[1] > span[0] && timeBar(item, span));
      return fill(step, item.items.map(inner => draw(inner, { ...around, span, path: item.path })));
    }
    const element = ENTRIES[item.kind](item);
    element.classList.add("entry");
    element.tabIndex = -1;
    element.dataset.index = entries.length;
    entries.push({ item, element, place: item.place, path: around.path, marks, unseen: around.unseen });
    marks = [];
    return element;
  }

  const elements = items.map(item => draw(item, { unseen: [] }));
  entries.at(-1)?.marks.push(...marks);
  // A person's message stands with whoever acts on it, or else with whoever acted last.
  if (entries.length > 0) entries.at(-1).place ??= entries.findLast(it => it.place?.Agent)?.place;
  for (let at = entries.length - 2; at >= 0; at--) {
    const [entry, next] = [entries[at], entries[at + 1]];
    entry.place ??= next.item.edge?.[0] ?? next.place;
    if (entry.place) entry.marks.push(entry.place);
  }
  const pages = [];
  for (let at = 0; at < elements.length; at += PAGE) pages.push(el("div", "page", ...elements.slice(at, at + PAGE)));
  return [pages, entries];
}
