// The swarm's graph, with the path taken up to a step.

/** @typedef {{ Agent: string } | { Flow: string } | { Step: [string, number] }} Place */
/** @typedef {{ place: Place, role: string, lines: string[], tip: string, area: number[] }} Box */
/** @typedef {{ from: number, to: number, route: ?Place[], tips: string[], points: number[][] }} Arrow */

const LINE_HEIGHT = 15;
const LABEL_COLUMN_WIDTH = 5.8;

/** @type {(tag: string, attributes: object, ...children: (Node | string)[]) => SVGElement} */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** @type {(box: Box) => SVGElement} */
function drawBox({ role, lines, tip, area: [x, y, width, height] }) {
  const [left, top] = [x - width / 2, y - height / 2];
  const texts = role === "frame" ? [] : lines.map((line, row) =>
    svg("text", { x, y: top + 18.5 + row * LINE_HEIGHT, class: row ? "" : "name" }, line));
  const rect = svg("rect", { x: left, y: top, width, height, rx: role === "tool" ? 2 : 8 });
  const box = svg("g", { class: `box ${role}` }, svg("title", {}, tip), rect, ...texts);
  return role === "agent" ? tint(box, lines[0].replace(/^each /, "")) : box;
}

/** @type {(arrow: Arrow) => SVGElement} */
function drawArrow({ points, tips }) {
  const between = (a, b) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
  const bends = points.slice(1, -1).map((point, at) => `Q${point} ${between(point, points[at + 2])}`);
  const [[fromX, fromY], [x, y]] = points.slice(-2);
  const turn = Math.atan2(y - fromY, x - fromX) * 180 / Math.PI;
  const [midX, midY] = points[points.length >> 1];
  return svg("g", { class: "arrow" },
    svg("title", {}, tips.join("\n")),
    svg("path", { d: `M${points[0]} ${bends.join(" ")} L${x},${y}` }),
    svg("polygon", { points: "1,0 -7,4 -7,-4", transform: `translate(${x} ${y}) rotate(${turn})` }),
    svg("text", { x: midX, y: midY + 4 }));
}

/** @type {(arrow: Arrow) => number[][]} Points along it, a few pixels apart. */
function pointsAlong({ points }) {
  return points.slice(1).flatMap(([toX, toY], at) => {
    const [x, y] = points[at];
    const length = Math.ceil(Math.hypot(toX - x, toY - y) / 4);
    return Array.from({ length }, (_, step) => [x + (toX - x) * step / length, y + (toY - y) * step / length]);
  });
}

/** @type {(frame: Box, crossed: number[][]) => SVGElement} Its name, in the corner that arrows cross least. */
function drawLabel({ lines: [name], area: [x, y, width, height] }, crossed) {
  const length = name.length * LABEL_COLUMN_WIDTH;
  const [left, right] = [x - width / 2 + 7, x + width / 2 - 7 - length];
  const corners = [y - height / 2 + 11, y + height / 2 - 4].flatMap(y => [{ x: left, y }, { x: Math.max(left, right), y }]);
  const crossings = ({ x, y }) =>
    crossed.filter(([atX, atY]) => atX > x - 8 && atX < x + length + 8 && atY > y - 12 && atY < y + 4).length;
  const [best] = corners.toSorted((a, b) => crossings(a) - crossings(b));
  return svg("text", { ...best, class: "label" }, name);
}

/**
 * @param {{ nodes: Box[], edges: Arrow[], size: number[] }} map
 * @param {Entry[]} entries
 * @returns {[SVGElement, (index: number) => void]} The picture, and what brings it to a step.
 */
function drawMap({ nodes, edges, size: [width, height] }, entries) {
  const [boxes, arrows] = [nodes.map(drawBox), edges.map(drawArrow)];
  const isFrame = (_, at) => nodes[at].role === "frame";
  const picture = svg("svg", { viewBox: `0 0 ${width} ${height}`, width, role: "img" });
  picture.setAttribute("aria-label", "The swarm's agents and flows, with the path taken");
  picture.style.minWidth = `${width * 0.6}px`;
  const crossed = edges.flatMap(pointsAlong);
  const labels = nodes.filter(isFrame).map(frame => drawLabel(frame, crossed));
  fill(picture, [...boxes.filter(isFrame), ...arrows, ...labels, ...boxes.filter((...it) => !isFrame(...it))]);

  const marks = entries.map(entry => entry.marks.map(mark => JSON.stringify(mark)));
  return [picture, index => {
    const visits = new Map();
    for (const mark of marks.slice(0, index + 1).flat()) visits.set(mark, (visits.get(mark) ?? 0) + 1);
    const times = mark => visits.get(JSON.stringify(mark)) ?? 0;
    const here = JSON.stringify(entries[index]?.place);
    nodes.forEach(({ place }, at) => {
      boxes[at].classList.toggle("taken", times(place) > 0);
      boxes[at].classList.toggle("here", JSON.stringify(place) === here);
    });
    edges.forEach(({ route, from, to }, at) => {
      const taken = route ? times(route) : Math.min(times(nodes[from].place), times(nodes[to].place), 1);
      arrows[at].classList.toggle("taken", taken > 0);
      arrows[at].lastChild.textContent = taken > 1 ? `×${taken}` : "";
    });
  }];
}
