// @ts-check
// A tab with an official client in it. Both kinds have the same methods, so a test runs on either.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { HttpAgent } from "@ag-ui/client";
import * as ai from "ai";

import { until } from "./server.js";

// AG-UI's client only warns of a field that the protocol does not have.
console.warn = (...words) => assert.fail(words.join(" "));

/** @typedef {{user?: string, id?: string}} Who */
/** @typedef {{name: string, type: string, url: string}} Attachment */

/** What makes the fixture's model call tools. @param {...[string, object]} list */
export const calls = (...list) => `call ${JSON.stringify(list)}`;

class Page {
  /** All that the server has sent. */
  wire = "";
  /** @type {string[]} */
  progress = [];
  /** @type {string | undefined} */
  error;
  /** @type {RequestInit | undefined} */
  lastPost;

  /** @param {string} api @param {Who} who */
  constructor(api, { user = randomUUID(), id = randomUUID() }) {
    Object.assign(this, { api, user, id, headers: { "x-user": user } });
  }

  /** @type {typeof fetch} */
  fetch = async (url, init) => {
    if (init?.body) this.lastPost = init;
    const response = await fetch(url, init);
    this.wire += "\n";
    const text = new TextDecoder();
    const record = new TransformStream({
      transform: (chunk, next) => {
        this.wire += text.decode(chunk, { stream: true });
        next.enqueue(chunk);
      },
    });
    return new Response(response.body?.pipeThrough(record), response);
  };

  get url() {
    return `${this.api}/${encodeURIComponent(this.id)}`;
  }

  /** @returns {any[]} */
  get events() {
    return [...this.wire.matchAll(/^data: (\{.*)$/gm)].map((line) => JSON.parse(line[1]));
  }

  async history() {
    return (await this.fetch(this.url, { headers: this.headers })).json();
  }

  async stop() {
    return (await fetch(`${this.url}/stop`, { method: "POST", headers: this.headers })).json();
  }

  /** Posts the last body again, as a proxy might. */
  async repeat(api = this.api) {
    return (await fetch(api, { ...this.lastPost, signal: undefined })).text();
  }

  /** @param {string} line */
  sees(line) {
    return until(() => this.lines().includes(line));
  }

  /** Checks what the tab shows, and that a reload would show the same. @param {string[]} expected */
  async shows(expected) {
    assert.equal(this.error, undefined);
    assert.deepEqual(this.lines(), expected);
    assert.deepEqual(this.lines((await this.history()).messages), expected);
  }
}

export class AgUiPage extends Page {
  static path = "ag-ui";

  /** @param {string} base @param {Who} who */
  constructor(base, who = {}) {
    super(`${base}/ag-ui`, who);
    this.agent = new HttpAgent({ url: this.api, threadId: this.id, headers: this.headers, fetch: this.fetch });
  }

  get messages() {
    return this.agent.messages;
  }

  get context() {
    return this.agent.state;
  }

  /** @param {any} parameters */
  async run(parameters = {}) {
    let hasEnded = false;
    this.error = undefined;
    await this.agent
      .runAgent(parameters, {
        onCustomEvent: ({ event }) => void this.progress.push(event.value.text),
        onMessagesSnapshotEvent: ({ messages }) => void (this.streamed = this.lines([...messages])),
        onRunErrorEvent: ({ event }) => void ((this.error = event.message), (hasEnded = true)),
        onRunFinishedEvent: ({ event }) => void ((this.outcome = event.outcome), (hasEnded = true)),
        onRunFailed: ({ error }) => ((this.error = error.message), (hasEnded = true), { stopPropagation: true }),
      })
      .catch((error) => (this.error ??= error.message));
    assert.ok(hasEnded || this.error || this.agent.abortController.signal.aborted, "the run has no end");
  }

  /** @param {string} text @param {Attachment[]} files */
  send(text, files = []) {
    const parts = files.map(({ name, type, url }) => ({
      type: type.startsWith("image/") ? "image" : "document",
      source: url.startsWith("data:")
        ? { type: "data", value: url.split(",")[1], mimeType: type }
        : { type: "url", value: url, mimeType: type },
      metadata: { filename: name },
    }));
    const content = files.length ? [{ type: "text", text }, ...parts] : text;
    this.agent.addMessage({ id: randomUUID(), role: "user", content });
    return this.run();
  }

  /** @param {...(boolean | string)} verdicts One for each call. Text is the reason for a refusal. */
  decide(...verdicts) {
    const asked = this.messages.flatMap((it) => it.toolCalls ?? []).filter((it) => it.metadata?.interruptId);
    const resume = verdicts.map((verdict, index) => ({
      interruptId: this.agent.pendingInterrupts[index]?.id ?? asked[index].metadata.interruptId,
      status: "resolved",
      payload: typeof verdict === "string" ? { approved: false, reason: verdict } : { approved: verdict },
    }));
    return this.run({ resume });
  }

  /** @param {unknown} output @param {string} [error] */
  answer(output, error) {
    const content = typeof output === "string" ? output : JSON.stringify(output);
    const [toolCallId] = this.outcome.pendingToolCallIds;
    this.agent.addMessage({ id: randomUUID(), role: "tool", toolCallId, content, ...(error && { error }) });
    return this.run();
  }

  /** @param {unknown} output */
  answerAll(output) {
    for (const toolCallId of this.outcome.pendingToolCallIds) {
      this.agent.addMessage({ id: randomUUID(), role: "tool", toolCallId, content: JSON.stringify(output) });
    }
    return this.run();
  }

  /** Drops what follows the user's message of this number. @param {number} number */
  #cut(number) {
    const message = this.messages.filter((it) => it.role === "user").at(number);
    this.agent.setMessages(this.messages.slice(0, this.messages.indexOf(message) + 1));
  }

  regenerate(number = -1) {
    this.#cut(number);
    return this.run({ forwardedProps: { action: "regenerate" } });
  }

  /** @param {number} number @param {string} content */
  edit(number, content) {
    this.#cut(number);
    this.messages.at(-1).content = content;
    return this.run({ forwardedProps: { action: "edit" } });
  }

  proceed() {
    return this.run({ forwardedProps: { action: "proceed" } });
  }

  /** A run with nothing new loads the history, and joins any turn. */
  open() {
    return this.run();
  }

  close() {
    this.agent.abortRun();
  }

  /** @param {any[]} messages @returns {string[]} */
  lines(messages = this.messages) {
    const text = (/** @type {any} */ content) => (typeof content === "string" ? content : content[0].text);
    const files = (/** @type {any} */ content) =>
      Array.isArray(content) ? content.filter((it) => it.source).map((it) => `file ${it.source.mimeType}`) : [];
    const call = (/** @type {any} */ { id, function: { name, arguments: input }, metadata }) => {
      const result = messages.find((it) => it.toolCallId === id);
      const shown = result && !text(result.content).startsWith('{"status"') ? ` ${text(result.content)}` : "";
      return [`${name}${input} ${metadata?.status ?? "running"}${shown}`, ...files(result?.content)];
    };
    return messages.flatMap(({ role, name, content, toolCalls = [], activityType }) => {
      if (role === "user") return [...files(content), `user: ${text(content)}`];
      if (role === "assistant") return [...(content ? [`${name}: ${content}`] : []), ...toolCalls.flatMap(call)];
      if (role === "reasoning" && content) return [`reasoning: ${content}`];
      if (activityType === "handoff") return [`${content.from} -> ${content.to}`];
      return activityType === "step" ? [`step ${content.path} ${content.status}`] : [];
    });
  }
}

/** What `useChat` is, without React. */
class Chat extends ai.AbstractChat {}

export class AiSdkPage extends Page {
  static path = "ai-sdk";
  /** The calls that have reached `onToolCall`. @type {any[]} */
  asked = [];
  finished = 0;

  /** @param {string} base @param {Who} who */
  constructor(base, who = {}) {
    super(`${base}/ai-sdk`, who);
    const state = {
      status: "ready",
      messages: /** @type {any[]} */ ([]),
      snapshot: (/** @type {any} */ it) => structuredClone(it),
      pushMessage: (/** @type {any} */ message) => (state.messages = [...state.messages, structuredClone(message)]),
      popMessage: () => (state.messages = state.messages.slice(0, -1)),
      replaceMessage: (/** @type {number} */ index, /** @type {any} */ message) =>
        (state.messages = state.messages.with(index, structuredClone(message))),
    };
    this.chat = new Chat({
      id: this.id,
      state,
      transport: new ai.DefaultChatTransport({ api: this.api, headers: this.headers, fetch: this.fetch }),
      sendAutomaticallyWhen: (chat) =>
        ai.lastAssistantMessageIsCompleteWithApprovalResponses(chat) ||
        ai.lastAssistantMessageIsCompleteWithToolCalls(chat),
      onToolCall: ({ toolCall }) => void this.asked.push(toolCall),
      onFinish: () => void this.finished++,
      onData: ({ type, data }) => {
        if (type === "data-progress") this.progress.push(data.text);
        if (type === "data-context") this.context = data;
      },
    });
  }

  get messages() {
    return this.chat.messages;
  }

  /** @param {Promise<unknown>} request */
  async #settle(request) {
    await request;
    this.error = this.chat.error?.message;
  }

  /** Waits for the request that the client makes by itself. @param {() => Promise<unknown>} act */
  async #automatically(act) {
    const before = this.finished;
    await act();
    await this.#settle(until(() => this.finished > before));
  }

  /** @param {string} text @param {Attachment[]} files */
  send(text, files = []) {
    const parts = files.map(({ name, type, url }) => ({ type: "file", filename: name, mediaType: type, url }));
    return this.#settle(this.chat.sendMessage({ text, files: parts }));
  }

  /** @param {...(boolean | string)} verdicts */
  async decide(...verdicts) {
    const asked = this.messages.flatMap((it) => it.parts).filter((it) => it.state === "approval-requested");
    const respond = async () => {
      for (const [index, verdict] of verdicts.entries()) {
        const reason = typeof verdict === "string" ? verdict : undefined;
        await this.chat.addToolApprovalResponse({ id: asked[index].approval.id, approved: verdict === true, reason });
      }
    };
    const parts = this.messages.at(-1).parts;
    if (parts.indexOf(asked[0]) > parts.findLastIndex((it) => it.type === "step-start")) {
      return this.#automatically(respond);
    }
    await respond();
    return this.#settle(this.chat.sendMessage());
  }

  /** @param {unknown} output @param {string} [errorText] */
  answer(output, errorText) {
    const { toolCallId, toolName: tool } = this.asked.at(-1);
    const result = errorText ? { state: "output-error", errorText } : { output };
    return this.#automatically(() => this.chat.addToolOutput({ tool, toolCallId, ...result }));
  }

  /** @param {unknown} output */
  answerAll(output) {
    const asked = this.messages.at(-1).parts.filter((it) => it.providerExecuted === false);
    return this.#automatically(async () => {
      for (const part of asked) {
        await this.chat.addToolOutput({ tool: ai.getToolName(part), toolCallId: part.toolCallId, output });
      }
    });
  }

  /** @param {number} number */
  #idOf(number) {
    return this.messages.filter((it) => it.role === "user").at(number).id;
  }

  /** @param {number} [number] */
  regenerate(number) {
    return this.#settle(this.chat.regenerate(number === undefined ? {} : { messageId: this.#idOf(number) }));
  }

  /** @param {number} number @param {string} text */
  edit(number, text) {
    return this.#settle(this.chat.sendMessage({ text, messageId: this.#idOf(number) }));
  }

  proceed() {
    return this.#settle(this.chat.sendMessage(undefined, { body: { action: "proceed" } }));
  }

  async history() {
    const history = await super.history();
    if (history.messages.length) await ai.validateUIMessages(history);
    return history;
  }

  async open() {
    this.chat.messages = (await this.history()).messages;
    return this.#settle(this.chat.resumeStream());
  }

  close() {
    return this.chat.stop();
  }

  /** @param {any[]} messages @returns {string[]} */
  lines(messages = this.messages) {
    let speaker = "";
    return messages.flatMap(({ role, parts }) =>
      parts.flatMap((/** @type {any} */ part) => {
        const { type, data, text } = part;
        if (type === "data-speaker") speaker = data.name;
        if (type === "text") return [`${role === "user" ? role : speaker}: ${text}`];
        if (type === "reasoning") return [`reasoning: ${text}`];
        if (type === "file") return [`file ${part.mediaType}`];
        if (type === "data-handoff") return [`${data.from} -> ${data.to}`];
        if (type === "data-step") return [`step ${data.path} ${data.status}`];
        if (!ai.isToolUIPart(part)) return [];
        const { status } = part.toolMetadata;
        const result = part.output?.status || part.errorText === status ? undefined : (part.output ?? part.errorText);
        const shown = result === undefined ? "" : ` ${typeof result === "string" ? result : JSON.stringify(result)}`;
        const name = ai.getToolName(part);
        return [`${name}${JSON.stringify(part.input ?? {})} ${part.state === "output-denied" ? "rejected" : status}${shown}`];
      }),
    );
  }
}

export const PAGES = [AgUiPage, AiSdkPage];
