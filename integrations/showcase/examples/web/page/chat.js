// Draws the server's view of the conversation. Every string goes in as a text node, never as markup.

/**
 * @typedef {{kind: "user", text: string}
 *   | {kind: "reply", agent: string, text: string}
 *   | {kind: "call", name: string, status: string | null}
 *   | {kind: "handoff", from: string, to: string}} Line
 * @typedef {{id: string, tool: string, arguments: Record<string, unknown>}} Pending
 * @typedef {{keep: number, lines: Line[], agent: string, pending: Pending[], running: boolean,
 *   interrupted: boolean, problem: string | null}} Update
 */

/** @type {(id: string) => any} */
const byId = (id) => document.getElementById(id);

/** @type {(tag: string, className: string, ...children: (Node | string)[]) => HTMLElement} */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** @type {(name: string) => HTMLElement} */
function agentName(name) {
  const made = element("span", "agent", name);
  made.dataset.agent = name;
  return made;
}

/** @type {(line: Line) => HTMLElement} */
function drawLine(line) {
  switch (line.kind) {
    case "user":
      return element("li", "user", element("p", "bubble", line.text));
    case "reply":
      return element("li", "reply", agentName(line.agent), element("p", "bubble", line.text));
    case "handoff":
      return element("li", "handoff", agentName(line.from), " hands off to ", agentName(line.to));
    case "call": {
      const status = line.status ?? "waiting";
      const label = status === "ok" ? "done" : status.replace("_", " ");
      return element("li", `call ${status}`, element("code", "", line.name), ` ${label}`);
    }
  }
}

/** @type {(call: Pending, running: boolean) => HTMLElement} */
function drawApproval(call, running) {
  /** @type {(label: string, approved: boolean) => HTMLElement} */
  const button = (label, approved) =>
    Object.assign(element("button", approved ? "primary approve" : "decline", label), {
      disabled: running,
      onclick: () => act({ kind: "decide", id: call.id, approved }),
    });
  const values = Object.entries(call.arguments).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  const code = element("code", "", `${call.tool}(${values.join(", ")})`);
  const question = element("p", "", element("b", "", "This needs your approval"), code);
  return element("section", "card", question, button("Decline", false), button("Approve", true));
}

/** @type {(update: Update) => void} */
function draw(update) {
  const [lines, scroller] = [byId("lines"), byId("scroller")];
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
  while (lines.children.length > update.keep) lines.lastChild.remove();
  lines.append(...update.lines.map(drawLine));
  for (const item of byId("agents").children) {
    item.ariaCurrent = item.dataset.agent === update.agent ? "true" : null;
  }
  byId("approvals").replaceChildren(...update.pending.map((call) => drawApproval(call, update.running)));
  byId("empty").hidden = lines.children.length > 0;
  byId("working").hidden = !update.running;
  byId("working").textContent = `${update.agent} is working…`;
  byId("interrupted").hidden = !update.interrupted;
  byId("problem").textContent = update.problem ?? refusal;
  byId("send").disabled = update.running || update.pending.length > 0;
  byId("start-over").disabled = update.running;
  if (atEnd) scroller.scrollTop = scroller.scrollHeight;
}

/** Why the last action was not taken. An update that arrives afterwards must not wipe it. */
let refusal = "";

/**
 * Resolves when the action's turn is over, to whether the server kept it.
 * @type {(action: object) => Promise<boolean>}
 */
async function act(action) {
  byId("problem").textContent = refusal = "";
  const headers = { "content-type": "application/json" };
  const response = await fetch("/actions", { method: "POST", headers, body: JSON.stringify(action) }).catch(() => null);
  if (response && !response.ok) {
    refusal = response.status === 413 ? "That message is far too long." : await response.text();
    byId("problem").textContent = refusal;
  }
  return response?.ok ?? false;
}

byId("composer").onsubmit = async (/** @type {Event} */ event) => {
  event.preventDefault();
  const box = byId("text");
  const text = box.value.toWellFormed();
  if (!text.trim() || byId("send").disabled) return;
  box.value = "";
  byId("scroller").scrollTop = byId("scroller").scrollHeight;
  if (!(await act({ kind: "say", text }))) box.value = [text, box.value].join("\n").trim();
};
byId("text").onkeydown = (/** @type {KeyboardEvent} */ event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("composer").requestSubmit();
};
byId("carry-on").onclick = () => act({ kind: "carry_on" });
byId("start-over").onclick = () => confirm("Delete this conversation?") && act({ kind: "start_over" });

/** @type {{model: string | null, agents: {name: string, description: string}[]}} */
const about = await (await fetch("/about")).json();
byId("model").textContent = about.model
  ? `The model is ${about.model}.`
  : "A few keyword rules stand in for the model. Set SWARM_MODEL to talk to a real one.";
for (const { name, description } of about.agents) {
  const item = element("li", "", agentName(name), element("small", "", description));
  item.dataset.agent = name;
  byId("agents").append(item);
}

// The browser reconnects by itself, and each connection starts with the whole view.
const updates = new EventSource("/updates");
updates.onmessage = (event) => draw(JSON.parse(event.data));
updates.onerror = () => {
  const gaveUp = updates.readyState === EventSource.CLOSED;
  byId("problem").textContent = gaveUp ? "The conversation did not load. Please reload the page." : "Reconnecting…";
  byId("send").disabled = true;
};
