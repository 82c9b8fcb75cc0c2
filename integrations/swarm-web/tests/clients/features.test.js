// @ts-check
// Each feature, through both official clients.

import assert from "node:assert/strict";
import { beforeEach, describe, test } from "node:test";

import { AgUiPage, AiSdkPage, PAGES, calls } from "./pages.js";
import { startServer, stopServersAfterwards, until } from "./server.js";

stopServersAfterwards();
const [server, other] = [await startServer(), await startServer()];
const [usual, open] = [`${server.url}/usual`, `${server.url}/open/acme`];

/** @param {string} type @param {string | Buffer} content */
const file = (type, content) => ({
  name: "claim",
  type,
  url: `data:${type};base64,${Buffer.from(content).toString("base64")}`,
});
const PNG = file("image/png", Buffer.from("89504e470d0a1a0a0000000d49484452", "hex"));
const REFUND = calls(["refund", { euros: 5 }]);
/** @param {any} request */
const texts = (request) => request.messages.map((/** @type {any} */ it) => it.text);

for (const Page of PAGES) {
  describe(Page.path, () => {
    beforeEach(() => Promise.all([server.spy(), other.spy()]));

    test("text arrives while it is written, under its author's name", async () => {
      const page = new Page(usual);
      const sending = page.send("hold");
      await page.sees("desk: Before ");
      await server.release();
      await sending;
      await page.send("go billing");
      await page.shows([
        "user: hold",
        "desk: Before after.",
        "user: go billing",
        "desk -> billing",
        "billing: Billing here.",
      ]);
      assert.equal((await page.history()).status, "idle");
    });

    test("any text stays text", async () => {
      const page = new Page(usual, { id: "a/b ü?%2F" });
      const text = "Zoë 🚲\r\n\ndata: [DONE]\n\n\u2028</script>";
      await page.send(text);
      assert.ok(page.lines()[1].endsWith(` to: ${text}`));
      await page.shows([`user: ${text}`, page.lines()[1]]);
    });

    test("reasoning, arguments, results, files and context go out where they are shown", async () => {
      const page = new Page(open);
      const order = calls(["look_up", { order: "A-1" }], ["invoice", {}]);
      await page.send("think");
      await page.send(order);
      await page.shows([
        "user: think",
        "reasoning: SECRET reasoning",
        "desk: Thought it over.",
        `user: ${order}`,
        'look_up{"order":"A-1"} ok ["SECRET result"]',
        "invoice{} ok [Attached file: invoice.pdf]",
        "file application/pdf",
        "desk: Done.",
      ]);
      assert.deepEqual(page.context, { refunded: 0 });
      assert.doesNotMatch(page.wire, /SECRET pin/);
    });

    test("a reply that starts again leaves nothing behind", async () => {
      const page = new Page(open);
      const sending = page.send("restart");
      await page.sees("reasoning: Void thought");
      await until(() => page.lines().some((line) => line.endsWith(": Before ")));
      await server.release();
      await sending;
      await page.shows(["user: restart", "desk: after."]);
    });

    test("a tool's progress arrives before its result", async () => {
      const page = new Page(usual);
      const sending = page.send(calls(["search", {}]));
      await until(() => page.progress.length);
      assert.deepEqual([page.progress, page.lines()[1]], [["Halfway"], "search{} running"]);
      await server.release();
      await sending;
      await page.shows([page.lines()[0], "search{} ok", "desk: Done."]);
    });

    test("a flow shows its steps, and not what they write", async () => {
      const page = new Page(usual);
      await page.send(calls(["research", {}]));
      const steps = ["", "/left", "/right", "/writer"].map((it) => `step desk/research${it} done`);
      await page.shows([page.lines()[0], ...steps, "desk: Done."]);
      assert.doesNotMatch(page.wire, /SECRET|A draft/);
    });

    test("the result of a `for user` edge and a typed answer are shown", async () => {
      const page = new Page(usual);
      await page.send(calls(["summarise", {}]));
      await page.send("go critic");
      const steps = ["", "/left", "/writer"].map((it) => `step desk/summarise${it} done`);
      const answer = page.lines().at(-1);
      assert.match(answer, /^\w+\{"stars":4\} ok$/);
      await page.shows([page.lines()[0], ...steps, "desk: A draft.", "user: go critic", "desk -> critic", answer]);
    });

    test("a file that a `for user` edge gives is shown as a file", async () => {
      const page = new Page(usual);
      await page.send(calls(["print", {}]));
      assert.deepEqual(page.lines().slice(-2), ["print{} ok", "file application/pdf"]);
      await page.shows(page.lines());
    });

    test("so is a file inside a struct, beside the rest of it", async () => {
      const page = new Page(usual);
      await page.send(calls(["settle", {}]));
      const rest = 'desk: {"total":12,"copy":"[Attached file: bill.pdf]"}';
      assert.deepEqual(page.lines().slice(-3), [rest, "settle{} ok", "file application/pdf"]);
      await page.shows(page.lines());
    });

    test("a flow can ask the user", async () => {
      const page = new Page(usual);
      await page.send(calls(["interview", {}]));
      assert.equal(page.lines().at(-1), "interview: A draft.");
      assert.equal((await page.history()).status, "paused");
      await page.send("Shorter.");
      const end = ["interview: A draft.", "user: Shorter.", "step desk/interview/left done", "desk: Done."];
      assert.deepEqual(page.lines().slice(-4), end);
      assert.deepEqual(page.lines((await page.history()).messages).slice(-4), end);
      await server.spy();
      await page.repeat();
      assert.deepEqual((await server.spy()).requests, []);
    });

    test("approvals wait across a reload and a change of process, and run once", async () => {
      const first = new Page(open);
      const order = calls(["refund", { euros: 5 }], ["refund", { euros: 7 }]);
      await first.send(order);
      await first.shows([`user: ${order}`, 'refund{"euros":5} asked', 'refund{"euros":7} asked']);
      assert.deepEqual((await server.spy()).ran, []);

      const page = new Page(`${other.url}/open/acme`, first);
      await page.open();
      await page.decide(true, "Too much");
      await page.shows([`user: ${order}`, 'refund{"euros":5} ok', 'refund{"euros":7} rejected', "desk: Done."]);
      await page.repeat();
      const { ran, requests } = await other.spy();
      assert.deepEqual([ran, requests.length, page.context], [["refund 5"], 1, { refunded: 5 }]);
      const declined = requests[0].messages.at(-1).calls[1];
      assert.match(declined.result, /The user declined: Too much/);
      assert.equal(declined.decisions[0].by, page.user);
    });

    test("a second tab's decision is harmless if it agrees, and refused if not", async () => {
      const page = new Page(usual);
      await page.send(REFUND);
      const [agrees, differs] = [new Page(usual, page), new Page(usual, page)];
      await Promise.all([agrees.open(), differs.open()]);
      await Promise.all([page.decide(true), agrees.decide(true)]);
      await differs.decide(false);
      await agrees.shows([`user: ${REFUND}`, 'refund{"euros":5} ok', "desk: Done."]);
      await page.shows(agrees.lines());
      assert.match(differs.error, /not waiting/);
      assert.deepEqual((await server.spy()).ran, ["refund 5"]);
    });

    test("an approval is sent though other calls wait behind it, or for staff", async () => {
      const page = new Page(open);
      await page.send(calls(["refund", { euros: 5 }], ["invoice", {}], ["waive", { fee: "late" }]));
      const order = page.lines()[0];
      await page.shows([order, 'refund{"euros":5} asked', "invoice{} waiting", "waive{} waiting"]);
      await page.decide(true);
      const done = [order, 'refund{"euros":5} ok', "invoice{} ok [Attached file: invoice.pdf]", "file application/pdf"];
      assert.deepEqual(page.lines().sort(), [...done, "waive{} waiting"].sort());
      await server.staffApprove(page);
      await page.open();
      await page.shows([...done, "waive{} ok null", "desk: Done."]);
    });

    test("a stop cuts a tool short, and a new message follows it", async () => {
      const page = new Page(usual);
      const sending = page.send(calls(["search", {}], ["look_up", { order: "A-1" }]));
      await until(() => page.progress.length);
      await Promise.all([page.stop(), sending]);
      await page.shows([page.lines()[0], "search{} waiting", "look_up{} waiting"]);
      await page.send("think");
      await page.open();
      const closed = ["search{} interrupted", "look_up{} not_run"];
      await page.shows([page.lines()[0], ...closed, "user: think", "desk: Thought it over."]);
    });

    test("after any mix of calls and decisions, a tab shows what a reload would", async () => {
      let seed = 1;
      const random = (/** @type {number} */ below) => (seed = (seed * 48271) % 2147483647) % below;
      const tools = ["look_up", "break_down", "refund", "refund", "pick_seat", "research", "release", "unknown"];
      const given = { look_up: { order: "A" }, refund: { euros: 1 }, pick_seat: { flight: "F" } };
      for (let round = 0; round < 25; round++) {
        const page = new Page(open);
        const picked = Array.from({ length: 1 + random(4) }, () => tools[random(tools.length)]);
        await page.send(calls(...picked.map((name) => [name, given[name] ?? {}])));
        while (!page.lines().includes("desk: Done.")) {
          const asked = page.lines().filter((line) => line.endsWith(" asked"));
          const approvals = asked.filter((line) => !line.startsWith("pick_seat"));
          assert.ok(asked.length && !page.error, `${page.error} in ${page.lines().join("; ")}`);
          const isAnswerDue = Page === AgUiPage ? !approvals.length : approvals.length < asked.length;
          await (isAnswerDue ? page.answerAll({ row: 1 }) : page.decide(...approvals.map(() => random(3) > 0)));
          const saved = page.lines((await page.history()).messages);
          assert.deepEqual(page.lines().sort(), saved.sort(), picked.join());
        }
      }
    });

    test("a step of a flow can wait for approval", async () => {
      const page = new Page(usual);
      await page.send(calls(["release", {}]));
      assert.equal(page.lines().at(-1), 'publish{"text":"A draft."} asked');
      await page.decide(true);
      const steps = ["", "/writer", "/publish"].map((it) => `step desk/release${it} done`);
      await page.shows([page.lines()[0], ...steps, 'publish{"text":"A draft."} ok', "desk: Done."]);
    });

    test("staff decide a deferred call while the chat goes on", async () => {
      const page = new Page(usual);
      await page.send(calls(["pay_out", { euros: 9 }]));
      await page.send("think");
      const [order, rest] = [page.lines()[0], ["desk: Done.", "user: think", "desk: Thought it over."]];
      await page.shows([order, "pay_out{} deferred", ...rest]);
      await server.staffApprove(page);
      await page.open();
      await page.shows([order, "pay_out{} ok", ...rest, "desk: Done."]);
      assert.doesNotMatch(page.wire, /SECRET/);
    });

    test("while a person has the chat, messages are stored once and no agent speaks", async () => {
      const page = new Page(`${server.url}/staffed`);
      await page.send(calls(["pay_out", { euros: 9 }]));
      await server.staff(page, "reply");
      await page.open();
      await server.spy();
      await page.send("think", [PNG]);
      await page.repeat();
      const [order, , ...rest] = page.lines();
      assert.deepEqual(rest, ["desk: Done.", "kim: Kim here.", "file image/png", "user: think"]);
      await page.shows([order, 'pay_out{"euros":9} asked', ...rest]);
      await page.regenerate();
      assert.match(page.error, /A person has this chat/);

      await server.staff(page, "approve");
      await page.open();
      await page.shows([order, "pay_out{} ok", ...rest]);
      assert.equal((await page.history()).status, "idle");
      const { requests, ran } = await server.spy();
      assert.deepEqual([requests.length, ran.length], [0, 1]);

      await server.staff(page, "release");
      await page.open();
      await page.send("think");
      assert.equal(page.lines().at(-1), "desk: Thought it over.");
    });

    test("a chat that was started without an owner is refused, and is no fault of the server's", async () => {
      const page = new Page(usual);
      await server.staff(page, "reply");
      assert.equal((await fetch(page.url, { headers: page.headers })).status, 403);
      await page.send("think");
      assert.match(page.error, /This chat is not yours/);
    });

    test("a caller who is let can decide a deferred call later", async () => {
      const page = new Page(open);
      await page.send(calls(["pay_out", { euros: 9 }]));
      await page.shows([page.lines()[0], 'pay_out{"euros":9} asked', "desk: Done."]);
      await page.send("Hello");
      await page.decide(true);
      assert.equal(page.error, undefined);
      assert.equal(page.lines()[1], 'pay_out{"euros":9} ok');
      assert.equal(page.lines().filter((line) => line === "desk: Done.").length, 2);
      assert.deepEqual((await server.spy()).ran, ["pay_out 9"]);
    });

    test("the page performs an external call, and a result of the wrong type is refused", async () => {
      const page = new Page(usual);
      await page.send(calls(["pick_seat", { flight: "LH4" }]));
      await page.shows([page.lines()[0], 'pick_seat{"flight":"LH4"} asked']);
      await page.answer({ row: "front" });
      assert.match(page.error, /does not fit/);
      await page.answer({ row: "x".repeat(1 << 20) });
      assert.match(page.error, /1 MiB/);
      await page.answer({ row: 14 });
      await page.shows([page.lines()[0], 'pick_seat{"flight":"LH4"} ok {"row":14}', "desk: Done."]);

      await page.send(calls(["read_code", {}]));
      await page.answer("1.50");
      await page.send(calls(["read_code", {}]));
      await page.answer("", "No camera");
      const results = (await server.spy()).requests.at(-1).messages.flatMap((/** @type {any} */ it) => it.calls ?? []);
      assert.deepEqual([results[0].result, results[1].result], ['{"row":14}', "1.50"]);
      assert.match(results[2].result, /No camera/);
      await page.shows([...page.lines().slice(0, -2), "read_code{} rejected", "desk: Done."]);
    });

    test("files reach the model, and come back with the history", async () => {
      const page = new Page(usual);
      const files = [file("application/pdf", "%PDF-1.7"), file("text/csv", "a,b"), PNG];
      await page.send("think", files);
      const sent = (await server.spy()).requests[0].messages[0].files;
      const types = ["application/pdf", "text/plain", "image/png"];
      assert.deepEqual(sent.map((/** @type {any} */ it) => [it.name, it.media_type]), types.map((it) => ["claim", it]));
      assert.equal(sent[0].url, files[0].url);
      await page.open();
      await page.shows([...types.map((it) => `file ${it}`), "user: think", "desk: Thought it over."]);
    });

    for (const [where, stopper] of Object.entries({ here: server, elsewhere: other })) {
      test(`a stop from ${where} keeps the text, and the turn can be carried on`, async () => {
        const page = new Page(usual);
        const sending = page.send("hold");
        await page.sees("desk: Before ");
        assert.deepEqual(await new Page(`${stopper.url}/usual`, page).stop(), { stopped: true });
        await sending;
        await page.shows(["user: hold", "desk: Before "]);
        assert.equal((await page.history()).status, "stopped");
        assert.deepEqual(await page.stop(), { stopped: false });
        await page.proceed();
        await page.shows(["user: hold", "desk: Before ", "desk: Done."]);
      });

      test(`a closed tab cancels nothing, and a new one rejoins from ${where}`, async () => {
        const closed = new Page(usual);
        const sending = closed.send("hold");
        await closed.sees("desk: Before ");
        await Promise.all([closed.close(), sending]);
        const page = new Page(`${stopper.url}/usual`, closed);
        assert.equal((await page.history()).status, "running");
        const opening = page.open();
        await until(() => page.events.length);
        await page.sees(where === "here" ? "desk: Before " : "user: hold");
        await server.release();
        await opening;
        await page.shows(["user: hold", "desk: Before after."]);
      });

      test(`a POST that is repeated ${where} joins its turn, and another message must wait`, async () => {
        const page = new Page(usual);
        const sending = page.send("hold");
        await until(() => page.lastPost);
        const copies = [1, 2, 3].map(() => page.repeat(page.api.replace(server.url, stopper.url)));
        let runner;
        await until(async () => {
          for (const it of [server, other]) if ((await it.spy()).requests.length) runner = it;
          return runner;
        });
        const eager = new Page(`${stopper.url}/usual`, page);
        await eager.send("Are you there?");
        assert.match(eager.error, /still being answered/);
        await runner.release();
        await sending;
        for (const copy of [...(await Promise.all(copies)), await page.repeat()]) assert.match(copy, /after\./);
        await page.shows(["user: hold", "desk: Before after."]);
        assert.deepEqual([(await server.spy()).requests, (await other.spy()).requests], [[], []]);
      });
    }

    test("a turn whose process dies can be carried on by another", async () => {
      const doomed = await startServer();
      const first = new Page(`${doomed.url}/usual`);
      const sending = first.send("hold");
      await first.sees("desk: Before ");
      doomed.crash();
      await sending.catch(() => {});
      const page = new Page(usual, first);
      await page.open();
      assert.match(page.error, /did not finish/);
      await server.release();
      await page.proceed();
      await page.shows(["user: hold", "desk: Before after."]);
    });

    test("a failed turn keeps its message, hides its cause, and can be tried again", async () => {
      const page = new Page(usual);
      const sending = page.send("fail");
      await page.sees("desk: Before ");
      await server.release();
      await sending;
      assert.deepEqual([page.error, page.lines()], ["The model could not answer.", ["user: fail"]]);
      assert.equal((await page.history()).status, "unfinished");
      assert.doesNotMatch(page.wire, /SECRET/);
      await page.edit(0, "think");
      await page.shows(["user: think", "desk: Thought it over."]);
    });

    test("regenerate and edit take back what followed", async () => {
      const page = new Page(usual);
      await page.send("one");
      await page.send("two");
      const before = page.lines();
      await page.regenerate();
      assert.notEqual(page.lines()[3], before[3]);
      await page.shows([...before.slice(0, 3), page.lines()[3]]);

      await page.edit(1, "three");
      await page.repeat();
      await page.shows([...before.slice(0, 2), "user: three", page.lines()[3]]);
      await page.regenerate(0);
      await page.shows(["user: one", page.lines()[1]]);
      const asked = (await server.spy()).requests.map((it) => texts(it).filter((/** @type {string} */ it) => !it.startsWith("Answer")));
      assert.deepEqual(asked, [["one"], ["one", "two"], ["one", "two"], ["one", "three"], ["one"]]);
    });

    test("an edit cannot undo a refund, and one that is refused takes nothing back", async () => {
      const page = new Page(usual);
      await page.send(REFUND);
      await page.decide(true);
      const before = page.lines();
      await page.edit(0, "Something rude");
      assert.equal(page.error, "This was refused.");
      assert.deepEqual(page.lines((await page.history()).messages), before);
      await page.edit(0, "think");
      await page.open();
      await page.shows(['refund{"euros":5} ok', "user: think", "desk: Thought it over."]);
    });

    test("a message that a hook has changed is still known when it is repeated", async () => {
      const page = new Page(usual);
      await page.send("It is hunter2");
      assert.doesNotMatch(await page.repeat(), /error|hunter2/i);
      assert.deepEqual((await server.spy()).requests.map(texts), [["It is [password]"]]);
    });

    test("so is an edit", async () => {
      const page = new Page(usual);
      await page.send("one");
      await page.edit(0, "It is hunter2");
      assert.doesNotMatch(await page.repeat(), /error|hunter2/i);
      await page.edit(0, "Not hunter2");
      assert.deepEqual((await server.spy()).requests.map(texts), [["one"], ["It is [password]"], ["Not [password]"]]);
    });

    test("an edit that changes nothing does not pretend to take later messages back", async () => {
      const page = new Page(usual);
      await page.send("one");
      await page.send("two");
      await page.edit(0, "one");
      assert.match(page.error, /changes nothing/);
    });

    test("a stop reaches a turn whose message is still with the hooks", async () => {
      const page = new Page(usual);
      const sent = page.send("hold slowly");
      await until(async () => (await server.spy()).ran.includes("screening"));
      const stopped = page.stop();
      await new Promise((resolve) => setTimeout(resolve, 200));
      await server.release();
      assert.deepEqual(await stopped, { stopped: true });
      await sent;
      assert.equal((await page.history()).status, "stopped");
    });

    test("a message that was lost on the network is sent by a retry", async () => {
      const page = new Page(usual);
      page.messages.push({ id: "lost", role: "user", content: "think", ...(Page === AiSdkPage && { parts: [{ type: "text", text: "think" }] }) });
      await page.regenerate();
      await page.shows(["user: think", "desk: Thought it over."]);
    });
  });
}

describe("what is particular to a protocol", () => {
  beforeEach(() => server.spy());

  test("AG-UI rejoins with a message that a hook has changed", async () => {
    const page = new AgUiPage(usual);
    const sent = page.send("hold hunter2");
    await page.sees("desk: Before ");
    page.close();
    await sent;
    const tab = new AgUiPage(usual, page);
    tab.agent.setMessages([{ ...page.messages[0], content: "hold hunter2" }]);
    await server.release();
    await tab.open();
    await tab.shows(["user: hold [password]", "desk: Before after."]);
  });

  test("AG-UI streams all that its last snapshot confirms", async () => {
    const page = new AgUiPage(open);
    await page.send(calls(["look_up", { order: "A-1" }], ["research", {}]));
    const settled = page.lines().map((line) => line.replace(" ok ", " running "));
    assert.deepEqual(page.streamed, settled);
    const types = page.events.map((event) => event.type);
    assert.equal(types.filter((type) => type === "MESSAGES_SNAPSHOT").length, 1);
    assert.equal(types.filter((type) => type === "STEP_FINISHED").length, 4);
  });

  test("AG-UI gives a resumed call its result without announcing it again", async () => {
    for (const verdict of [true, false]) {
      const page = new AgUiPage(usual);
      await page.send(REFUND);
      const [{ reason, toolCallId }] = page.outcome.interrupts;
      assert.equal(page.events.find((event) => event.type === "TOOL_CALL_ARGS").delta, '{"euros":5}');
      page.wire = "";
      await page.decide(verdict);
      const about = page.events.filter((event) => event.toolCallId === toolCallId);
      assert.deepEqual([reason, about.map((event) => event.type)], ["tool_call", ["TOOL_CALL_RESULT"]]);
    }
  });

  test("AG-UI takes a cancelled interrupt as a refusal, with or without a new message", async () => {
    const page = new AgUiPage(usual);
    await page.send(REFUND);
    page.agent.addMessage({ id: "next", role: "user", content: "think" });
    await page.run({ resume: [{ interruptId: page.outcome.interrupts[0].id, status: "cancelled" }] });
    await page.shows([`user: ${REFUND}`, 'refund{"euros":5} rejected', "user: think", "desk: Thought it over."]);
  });

  test("a regenerate is not repeated under the same key", async () => {
    const [agUi, aiSdk] = [new AgUiPage(usual), new AiSdkPage(usual)];
    await Promise.all([agUi.send("one"), aiSdk.send("one")]);
    await agUi.regenerate();
    await aiSdk.chat.regenerate({ headers: { "idempotency-key": "again" } });
    await Promise.all([agUi.repeat(), aiSdk.repeat()]);
    assert.equal((await server.spy()).requests.length, 4);
  });

  test("a regenerate that names its answer runs once for each click", async () => {
    const page = new AiSdkPage(usual);
    await page.send("one");
    await page.send("two");
    await server.spy();
    // The last answer twice, then the first, which takes "two" back, and then that one again.
    for (const index of [3, 3, 1, 1]) {
      await page.chat.regenerate({ messageId: page.messages[index].id });
      const [ids, lines] = [page.messages.map((it) => it.id), page.lines()];
      assert.ok((await page.repeat()).includes(`"messageId":"${ids[index]}"`));
      assert.equal((await server.spy()).requests.length, 1);
      await page.shows(lines);
      assert.deepEqual((await page.history()).messages.map((/** @type {any} */ it) => it.id), ids);
    }
  });

  // AG-UI's client starts no run while an interrupt is open.
  test("a regenerate leaves nothing of a call or a flow that was waiting", async () => {
    for (const order of [REFUND, calls(["release", {}])]) {
      const page = new AiSdkPage(usual);
      await page.send(order);
      const before = page.lines();
      await page.regenerate();
      await page.shows(before);
    }
  });

  test("a late copy of a regenerate takes no later message back", async () => {
    const page = new AiSdkPage(usual);
    await page.send("one");
    await page.chat.regenerate({ messageId: page.messages[1].id });
    const copy = page.lastPost;
    await page.send(REFUND);
    await page.chat.regenerate({ messageId: page.messages[3].id });
    await page.decide(true);
    page.lastPost = copy;
    assert.match(await page.repeat(), /has gone on/);
    await page.shows([...page.lines().slice(0, 3), 'refund{"euros":5} ok', "desk: Done."]);
  });

  test("a tab that is behind is brought up to date, in order", async () => {
    const page = new AgUiPage(usual);
    await page.send("think");
    const behind = new AgUiPage(usual, page);
    await behind.send("go billing");
    await behind.shows([...page.lines(), "user: go billing", "desk -> billing", "billing: Billing here."]);
  });

  test("a regenerate in a tab that is behind takes nothing back", async () => {
    const [page, behind] = [1, 2].map(() => new AiSdkPage(usual, { user: "behind", id: "c" }));
    await behind.send("one");
    await page.open();
    await page.send("two");
    await behind.regenerate();
    assert.match(behind.error, /has gone on/);
    await page.shows(page.lines());
  });

  test("only external calls reach `onToolCall`, once each", async () => {
    const page = new AiSdkPage(usual);
    await page.send(calls(["look_up", { order: "A-1" }], ["pick_seat", { flight: "LH4" }]));
    await page.answer({ row: 1 });
    assert.deepEqual(page.asked.map((it) => [it.toolName, it.input]), [["pick_seat", { flight: "LH4" }]]);
  });

  test("the AI SDK carries on a message whose stream it had closed", async () => {
    const page = new AiSdkPage(usual);
    const sending = page.send("hold");
    await page.sees("desk: Before ");
    await Promise.all([page.close(), sending, server.release()]);
    await page.proceed();
    await page.shows(["user: hold", "desk: Before after."]);
  });
});
