// The context at any step, found by undoing the later changes to the last one.

/** @typedef {string | { list: boolean, entries: Iterable<[string, Tree]> }} Tree */
/** @typedef {{ keys: string[], before: Tree | null, after: Tree | null }} Change */

/** @type {(tree: Tree) => Tree} A copy whose entries are maps. */
function editable(tree) {
  if (typeof tree === "string") return tree;
  const entries = new Map([...tree.entries].map(([key, child]) => [key, editable(child)]));
  return { list: tree.list, entries };
}

/** @type {(root: Tree, keys: string[], value: Tree | null) => Tree} */
function put(root, keys, value) {
  if (keys.length === 0) return editable(value ?? "null");
  const parent = keys.slice(0, -1).reduce((tree, key) => tree?.entries?.get(key), root);
  if (value === null) parent?.entries?.delete(keys.at(-1));
  else parent?.entries?.set(keys.at(-1), editable(value));
  return root;
}

/** @type {(last: Tree, entries: Entry[], index: number) => Tree} */
function contextAt(last, entries, index) {
  const { unseen = [], item } = entries[index] ?? {};
  const isUnseen = at => at > index || unseen.some(([from, to]) => from <= at && at < to);
  let context = editable(last);
  for (let at = entries.length - 1; at >= 0; at--) {
    const changes = isUnseen(at) ? entries[at].item.changes : undefined;
    for (const { keys, before } of changes ?? []) context = put(context, keys, before);
  }
  // The application may have edited these since, which leaves no record to undo.
  for (const { keys, after } of item?.changes ?? []) context = put(context, keys, after);
  return context;
}

/** @type {(tree: Tree) => [string, Tree][]} */
function children(tree) {
  const entries = [...tree.entries];
  return tree.list ? entries.sort(([a], [b]) => a - b) : entries;
}

/** @type {(tree: Tree) => string} */
function json(tree) {
  if (typeof tree === "string") return tree;
  const parts = children(tree).map(([key, child]) =>
    tree.list ? json(child) : `${JSON.stringify(key)}: ${json(child)}`);
  return tree.list ? `[${parts.join(", ")}]` : `{${parts.join(", ")}}`;
}

/** @type {(context: Tree, changes: Change[]) => Node[]} One row for each field. */
function contextRows(context, changes) {
  if (context === "null") return [];
  const isStruct = typeof context !== "string" && !context.list;
  return (isStruct ? children(context) : [["ctx", context]]).map(([key, value]) => {
    const changed = changes.some(({ keys }) => !isStruct || keys[0] === key);
    return el("div", changed ? "changed" : "", el("dt", "", key), el("dd", "", prose(json(value), "")));
  });
}

/** @type {(change: Change) => HTMLElement} */
function changeRow({ keys, before, after }) {
  return el("div", "change",
    el("span", "key", ["ctx", ...keys].join(".")), " ",
    before !== null && el("del", "", json(before)), " ",
    after !== null && el("ins", "", json(after)));
}
