// A small client of `/ai-sdk`, so that the page needs no build step. With a bundler, use `useChat`.

/**
 * @typedef {{type: string, id?: string, text?: string, data?: any, toolCallId?: string,
 *   input?: object, approval?: {id: string}, toolMetadata?: {status: string}}} Part
 * @typedef {{id: string, role: "user" | "assistant", parts: Part[]}} Message
 * @typedef {{messages: Message[], status: string}} History
 */

const ID = "support";
const RETRY_MS = 1000;

/** The server has answered, and said no. */
class Refusal extends Error {}

export class Chat {
  /** @type {History} */
  history = { messages: [], status: "loading" };
  /** Whether this tab has asked for something that is not over yet. */
  isBusy = false;
  /** @type {Message | null} A message that the server is not yet known to have. */
  sending = null;
  isOffline = false;
  problem = "";

  #tabs = new BroadcastChannel(ID);
  #isFollowing = false;
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
    this.#tabs.onmessage = (event) => this.#follow(event.data);
  }

  async load() {
    await this.#report(async () => this.#follow(await this.#fetchHistory()));
  }

  /**
   * Resolves when the turn is over, to whether the server has the message.
   * @type {(text: string) => Promise<boolean>}
   */
  async send(text) {
    /** @type {Message} */
    const message = { id: crypto.randomUUID(), role: "user", parts: [{ type: "text", text }] };
    this.sending = message;
    await this.#act(() => this.#post({ messages: [message] }));
    const isSaved = this.sending === null;
    this.sending = null;
    this.#onChange();
    return isSaved;
  }

  /** @type {(call: Part, approved: boolean) => Promise<void>} */
  decide(call, approved) {
    const part = { ...call, state: "approval-responded", approval: { ...call.approval, approved } };
    const messages = [{ id: "decision", role: "assistant", parts: [part] }];
    return this.#act(() => this.#post({ messages }));
  }

  carryOn() {
    return this.#act(() => this.#post({ messages: [], action: "proceed" }));
  }

  startOver() {
    return this.#act(() => this.#request("/conversation", { method: "DELETE" }));
  }

  /** @type {(action: () => Promise<unknown>) => Promise<void>} */
  async #act(action) {
    if (this.isBusy) return;
    [this.isBusy, this.problem] = [true, ""];
    this.#onChange();
    await this.#lead(action);
    this.isBusy = false;
    this.#onChange();
  }

  /**
   * Shows a history. If its turn is running, this tab stands by to read the stream.
   * @type {(history: History) => Promise<void>}
   */
  async #follow(history) {
    this.#show(history);
    if (history.status !== "running" || this.#isFollowing) return;
    this.#isFollowing = true;
    await this.#lead(async () => {});
    this.#isFollowing = false;
  }

  /**
   * Performs an action, and follows the chat until it is at rest. A browser opens only six
   * connections to a host, so one tab at a time does this, and tells the others what it learns.
   * @type {(action: () => Promise<unknown>) => Promise<void>}
   */
  #lead(action) {
    return navigator.locks.request(ID, async () => {
      await this.#report(action);
      await this.#report(async () => {
        for (;;) {
          const history = await this.#fetchHistory();
          this.#share(history);
          if (history.status !== "running") return;
          await this.#read(await this.#request(`/ai-sdk/${ID}/stream`), history.messages);
        }
      });
    });
  }

  /** @type {(action: () => Promise<unknown>) => Promise<void>} */
  async #report(action) {
    try {
      await action();
    } catch (error) {
      this.problem = error instanceof Refusal ? error.message : "Something went wrong. Please reload the page.";
      this.#onChange();
    }
  }

  /** @type {() => Promise<History>} */
  async #fetchHistory() {
    const response = await this.#request(`/ai-sdk/${ID}`);
    // The connection can also break halfway through the body.
    return response.text().then(JSON.parse, () => this.#fetchHistory());
  }

  /** @type {(body: object) => Promise<void>} */
  async #post(body) {
    const headers = { "content-type": "application/json" };
    const response = await this.#request("/ai-sdk", { method: "POST", headers, body: JSON.stringify({ id: ID, ...body }) });
    await this.#read(response, [...this.history.messages, ...(this.sending ? [this.sending] : [])]);
  }

  /**
   * Tries until the server answers. That is safe, since it knows a message or decision that it has.
   * @type {(url: string, options?: RequestInit) => Promise<Response>}
   */
  async #request(url, options) {
    for (;;) {
      const response = await fetch(url, options).catch(() => null);
      this.isOffline = response === null;
      this.#onChange();
      if (response?.ok) return response;
      if (response) throw new Refusal((await response.text()) || `The server answered ${response.status}.`);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  /**
   * Reads a stream until it ends or breaks. Each one tells the last answer from its beginning.
   * @type {(response: Response, messages: Message[]) => Promise<void>}
   */
  async #read(response, messages) {
    if (response.status === 204) return;
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    /** @type {Part[]} */
    const parts = [];
    for (let unread = ""; ; ) {
      const { value } = await reader.read().catch(() => ({}));
      if (value === undefined) return;
      const lines = (unread + value).split("\n");
      unread = lines.pop();
      for (const line of lines.filter((line) => line.startsWith("data: {"))) {
        const chunk = JSON.parse(line.slice("data: ".length));
        if (chunk.type === "start") {
          const id = chunk.messageId;
          messages = [...messages.filter((it) => it.id !== id), { id, role: "assistant", parts }];
        }
        if (chunk.type === "error") this.problem = chunk.errorText;
        apply(chunk, parts);
      }
      this.#share({ messages, status: "running" });
    }
  }

  /** @type {(history: History) => void} */
  #share(history) {
    this.#tabs.postMessage(history);
    this.#show(history);
  }

  /** @type {(history: History) => void} */
  #show(history) {
    this.history = history;
    if (history.messages.some((it) => it.id === this.sending?.id)) this.sending = null;
    this.#onChange();
  }
}

/**
 * Adds one chunk of a stream to an answer. What it passes over comes with the next history.
 * @type {(chunk: any, parts: Part[]) => void}
 */
function apply(chunk, parts) {
  const { type, id, toolCallId, toolMetadata } = chunk;
  const part = parts.find((it) => (toolCallId ? it.toolCallId === toolCallId : id && it.id === id));
  if (type === "start-step") parts.push({ type: "step-start" });
  else if (type === "reset-step") parts.length = parts.findLastIndex((it) => it.type === "step-start") + 1;
  else if (type === "text-start") parts.push({ type: "text", id, text: "" });
  else if (type === "text-delta") part.text += chunk.delta;
  else if (type.startsWith("data-") && !chunk.transient) part ? (part.data = chunk.data) : parts.push(chunk);
  else if (type === "tool-output-denied") part.toolMetadata = { status: "rejected" };
  else if (toolMetadata && part) part.toolMetadata = toolMetadata;
  else if (toolMetadata) parts.push({ type: `tool-${chunk.toolName}`, toolCallId, toolMetadata });
}
