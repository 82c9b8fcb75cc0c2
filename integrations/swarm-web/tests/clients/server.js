// @ts-check
// Starts the fixture's servers, all on one store, and talks to their control routes.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

const folder = mkdtempSync(`${tmpdir()}/swarm-web-`);
/** @type {import("node:child_process").ChildProcess[]} */
const children = [];

export async function startServer() {
  const program = process.env.WEB_FIXTURE ?? "WEB_FIXTURE is not set: run .ci/web";
  const child = spawn(program, [`sqlite://${folder}/chats.db`], { stdio: ["pipe", "pipe", "inherit"] });
  children.push(child);
  const [url] = await once(createInterface(child.stdout), "line");
  /** @param {string} path */
  const post = (path) => fetch(`${url}${path}`, { method: "POST" });
  return {
    url: String(url),
    /** Lets one held reply or tool go on. */
    release: () => post("/gate"),
    /** @returns {Promise<{requests: any[], ran: string[]}>} What happened since the last look. */
    spy: async () => (await post("/spy")).json(),
    /** @param {{user: string, id: string}} page */
    staffApprove: (page) => post(`/staff/${page.user}/${page.id}`),
    /** @param {{user: string, id: string}} page @param {"reply" | "release" | "approve" | "reject" | "edit"} deed */
    staff: (page, deed) => post(`/staff/${page.user}/${page.id}/${deed}`),
    crash: () => child.kill("SIGKILL"),
  };
}

export function stopServersAfterwards() {
  after(() => {
    children.forEach((child) => child.kill());
    rmSync(folder, { recursive: true, force: true });
  });
}

/** @param {() => unknown} holds */
export async function until(holds) {
  for (let tries = 0; !(await holds()); tries++) {
    if (tries > 1000) throw new Error(`it never held: ${holds}`);
    await sleep(10);
  }
}
