// Draws the chat. Every string goes in as a text node, never as markup.

import { Chat } from "/chat.js";

/** @import {Message, Part} from "./chat.js" */

/** The words for those statuses of a call that do not read well as they are. */
const LABELS = { ok: "done", asked: "waiting", rejected: "declined" };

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

/** @type {(call: Part) => string} */
const toolName = (call) => call.type.slice("tool-".length);

/** @type {(name: string, status: string) => HTMLElement} */
function drawCall(name, status) {
  const label = LABELS[status] ?? status;
  return element("li", `call ${label}`, element("code", "", name), ` ${label.replace("_", " ")}`);
}

/** @type {(message: Message) => Generator<HTMLElement>} */
function* drawMessage(message) {
  let [speaker, flow] = ["", ""];
  for (const part of message.parts) {
    const { type, text, data } = part;
    if (type === "data-speaker") {
      [speaker, flow] = [data.name, ""];
    } else if (type === "text" && message.role === "user") {
      yield element("li", message === chat.sending ? "user sending" : "user", element("p", "bubble", text));
    } else if (type === "text" && text.trim()) {
      yield element("li", "reply", agentName(speaker), element("p", "bubble", text));
    } else if (type === "data-handoff") {
      yield element("li", "handoff", agentName(data.from), " hands off to ", agentName(data.to));
    } else if (type === "data-step" && !(flow && data.path.startsWith(`${flow}/`))) {
      // A flow gets one line, and the list of agents shows which of its steps is at work.
      flow = data.path;
      yield drawCall(data.name, data.status);
    } else if (part.toolCallId) {
      yield drawCall(toolName(part), part.toolMetadata.status);
    }
  }
}

/** @type {(call: Part) => HTMLElement} */
function drawApproval(call) {
  /** @type {(label: string, approved: boolean) => HTMLElement} */
  const button = (label, approved) =>
    Object.assign(element("button", approved ? "primary approve" : "decline", label), {
      disabled: chat.isBusy,
      onclick: once(() => chat.decide(call, approved)),
    });
  const values = Object.entries(call.input).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  const code = element("code", "", `${toolName(call)}(${values.join(", ")})`);
  const question = element("p", "", element("b", "", "This needs your approval"), code);
  const card = element("section", "card", question, button("Decline", false), button("Approve", true));
  card.dataset.approval = call.approval.id;
  return card;
}

/** @type {(parts: Part[]) => string} */
function activeAgent(parts) {
  const names = about.agents.map((agent) => agent.name);
  /** @type {(part: Part) => string | undefined} */
  const named = ({ type, data }) => (type === "data-step" && data.status !== "running" ? undefined : data?.to ?? data?.name);
  return parts.map(named).findLast((name) => names.includes(name)) ?? names[0];
}

/**
 * Leaves what is unchanged in place, so that it keeps the focus and is not read aloud again.
 * @type {(parent: HTMLElement, children: HTMLElement[]) => void}
 */
function update(parent, children) {
  children.forEach((child, index) => {
    const old = parent.children[index];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastChild.remove();
}

/** @type {(id: string, text: string) => void} */
function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function draw() {
  const { messages, status } = chat.history;
  const parts = messages.flatMap((message) => message.parts);
  const asked = status === "paused" ? parts.filter((part) => part.toolMetadata?.status === "asked") : [];
  const [agent, isWorking] = [activeAgent(parts), chat.isBusy || status === "running"];
  const scroller = byId("scroller");
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;

  const shown = chat.sending ? [...messages, chat.sending] : messages;
  update(byId("lines"), shown.flatMap((message) => [...drawMessage(message)]));
  update(byId("approvals"), asked.map(drawApproval));
  for (const item of byId("agents").children) item.ariaCurrent = item.dataset.agent === agent ? "true" : null;
  byId("empty").hidden = shown.length > 0 || status === "loading";
  byId("working").hidden = !isWorking;
  setText("working", status === "running" ? `${agent} is working…` : "Sending…");
  byId("interrupted").hidden = isWorking || !["unfinished", "stopped"].includes(status);
  setText("problem", chat.isOffline ? "The server cannot be reached. Trying again…" : chat.problem);
  const mustDecide = asked.length > 0 && !isWorking && byId("text").value !== "";
  setText("hint", mustDecide ? "Approve or decline the request first. Your message will stay here." : "");
  byId("send").disabled = isWorking || asked.length > 0 || status === "loading";
  byId("start-over").disabled = isWorking;
  if (atEnd) scroller.scrollTop = scroller.scrollHeight;
}

/** Whether the last click was on a button that has since gone from under the pointer. */
let hasActed = false;

/**
 * Handles a button that goes away when it is pressed, and so must hand the focus on. The second
 * click of a double click does nothing, even if another such button has taken its place.
 * @type {(action: () => void) => (event: MouseEvent) => void}
 */
const once = (action) => (event) => {
  if (event.detail > 1) return;
  hasActed = true;
  action();
  byId("text").focus();
};
document.onmousedown = (event) => {
  hasActed &&= event.detail > 1;
  if (hasActed) event.preventDefault();
};

byId("composer").onsubmit = async (/** @type {Event} */ event) => {
  event.preventDefault();
  const box = byId("text");
  const text = box.value.toWellFormed().trim();
  if (!text || byId("send").disabled) return;
  box.value = "";
  box.focus();
  byId("scroller").scrollTop = byId("scroller").scrollHeight;
  if (await chat.send(text)) return;
  box.value = [text, box.value].join("\n").trim();
  draw();
};
byId("text").onkeydown = (/** @type {KeyboardEvent} */ event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("composer").requestSubmit();
};
byId("carry-on").onclick = once(() => chat.carryOn());
byId("start-over").onclick = once(() => confirm("Delete this conversation?") && chat.startOver());

const chat = new Chat(draw);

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
byId("text").oninput = draw;
await chat.load();
