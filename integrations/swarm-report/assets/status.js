// Whether the run is paused or has failed, and which entry is the cause.

/** @typedef {{ label: string, text: string, item?: Item }} Notice */

/** @type {(item: Item) => boolean} */
const isFailedCall = item => item.kind === "call" && item.end !== null && !["ok", "deferred"].includes(item.status);

/** @type {(items: Item[]) => Item | undefined} The call or the output that made the last step fail. */
function causeOfFailure(items) {
  const own = items.flatMap(item => item.kind === "parallel" ? item.items : [item]);
  const step = own.findLast(item => item.kind === "step" && item.status === "failed");
  if (step) return causeOfFailure(step.items);
  const [call, output] = own.slice(-2);
  return output?.failed && isFailedCall(call) ? call : own.findLast(item => item.failed);
}

/** @type {(report: object, entries: Entry[]) => Notice[]} */
function notices(report, entries) {
  const items = entries.map(entry => entry.item);
  const waiting = items.filter(item => item.status === "awaiting_approval");
  const label = report.is_open ? "paused" : "waiting";
  const found = report.pending.map(([id, call]) =>
    ({ label, text: `Waiting for a decision: ${call}`, item: waiting.find(item => item.id === id) }));
  const last = items.at(-1);
  if (report.awaits_user) return [...found, { label, text: "Waiting for the user's answer to a flow.", item: last }];
  if (!report.is_open) return found;

  const item = items.findLast(item => item.status === "unfinished") ?? last;
  if (report.is_stopped) return [{ label: "stopped", text: "The turn was stopped.", item }, ...found];
  // The call that started a nested chat follows the flow, until it has a result.
  const cause = causeOfFailure(report.items.filter(it => it.kind !== "call" || it.end !== null).slice(-1));
  if (cause) {
    const { path } = entries[items.indexOf(cause)];
    return [{ label: "failed", text: `${path}: ${cause.result ?? cause.text}`, item: cause }, ...found];
  }
  if (report.has_failed) {
    return [{ label: "failed", text: "The turn ended in an error, which is not saved.", item }, ...found];
  }
  const text = "The turn is still running, was cut short, or has a decision to act on.";
  return found.length > 0 ? found : [{ label: "unfinished", text, item }];
}
