// The largest kinds on a ring, with an arrow wherever a relation joins two of them.
const DIAGRAM = innerWidth < 640
  ? { width: 380, height: 480, boxWidth: 104, boxHeight: 42, letters: 12, kinds: 6, arrows: 8, firstAngle: Math.PI / 2 }
  : { width: 900, height: 400, boxWidth: 132, boxHeight: 42, letters: 16, kinds: 8, arrows: 14, firstAngle: Math.PI };

// The commonest links that fit, merged into one arrow for each pair of kinds.
function chooseArrows({ kinds, relations }) {
  const arrows = new Map(), chosen = new Set();
  for (const relation of relations.filter(({ role }) => role === "link")) {
    const ends = [relation.head_kinds[0], relation.tail_kinds[0]], key = JSON.stringify(ends);
    const fits = arrows.size < DIAGRAM.arrows && new Set([...chosen, ...ends]).size <= DIAGRAM.kinds;
    if (!ends.every(Boolean) || !(fits || arrows.has(key))) continue;
    if (!arrows.has(key)) arrows.set(key, { from: ends[0], to: ends[1], names: [] });
    arrows.get(key).names.push(relation.name.split(": ").at(-1));
    ends.forEach((id) => chosen.add(id));
  }
  return { arrows: [...arrows.values()], ring: [...chosen].map((id) => kinds.find((kind) => kind.id === id)) };
}

// A kind that most arrows touch stands in the middle, where its arrows cross no others.
function placeKinds(ring, arrows) {
  const touching = ({ id }) => arrows.filter(({ from, to }) => (from === id) !== (to === id)).length;
  const hub = ring.length > 4 && ring.find((kind) => touching(kind) >= 0.6 * ring.length);
  const around = neighboursTogether(ring.filter((kind) => kind !== hub), arrows), { width, height, boxWidth } = DIAGRAM;
  const places = new Map(around.map(({ id }, at) => {
    const angle = DIAGRAM.firstAngle + (2 * Math.PI * at) / around.length;
    return [id, { x: width / 2 + ((width - boxWidth) / 2 - 6) * Math.cos(angle), y: height / 2 + (height / 2 - 30) * Math.sin(angle) }];
  }));
  return hub ? places.set(hub.id, { x: width / 2, y: height / 2 }) : places;
}

// The kinds in an order in which most arrows join neighbours: each is followed by one that it is linked to, if any is left.
function neighboursTogether(kinds, arrows) {
  const linked = (a, b) => arrows.some(({ from, to }) => (from === a.id && to === b.id) || (from === b.id && to === a.id));
  const links = (kind) => kinds.filter((other) => other !== kind && linked(kind, other)).length;
  const left = kinds.toSorted((a, b) => links(a) - links(b)), ordered = [];
  while (left.length) {
    const next = ordered.length ? left.findIndex((kind) => linked(kind, ordered.at(-1))) : 0;
    ordered.push(...left.splice(Math.max(0, next), 1));
  }
  return ordered;
}

// Where the line from a box's middle towards a point leaves the box.
function edgeOf(box, towards) {
  const [dx, dy] = [towards.x - box.x, towards.y - box.y];
  const share = Math.min((DIAGRAM.boxWidth / 2 + 3) / Math.abs(dx), (DIAGRAM.boxHeight / 2 + 3) / Math.abs(dy));
  return { x: box.x + share * dx, y: box.y + share * dy };
}

function arrowShapes(from, to, names, isTwoWay) {
  let d, label;
  if (from === to) {
    const [x, y] = [from.x + 30, from.y - DIAGRAM.boxHeight / 2];
    [d, label] = [`M ${x} ${y} C ${x - 10} ${y - 32} ${x + 36} ${y - 32} ${x + 26} ${y - 3}`, { x: x + 13, y: y - 33 }];
  } else {
    const bend = isTwoWay ? 36 / Math.hypot(to.x - from.x, to.y - from.y) : 0;
    const via = { x: (from.x + to.x) / 2 + bend * (to.y - from.y), y: (from.y + to.y) / 2 - bend * (to.x - from.x) };
    const [start, end] = [edgeOf(from, via), edgeOf(to, via)];
    const along = (axis) => 0.16 * start[axis] + 0.48 * via[axis] + 0.36 * end[axis]; // Six tenths along the curve.
    [d, label] = [`M ${start.x} ${start.y} Q ${via.x} ${via.y} ${end.x} ${end.y}`, { x: along("x"), y: along("y") }];
  }
  const text = shortened(names[0], DIAGRAM.letters + 6) + (names.length > 1 ? ` +${names.length - 1}` : "");
  return [shape("path", { d, "marker-end": "url(#arrow)" }), shape("text", { ...label, class: "relation" }, shape("title", {}, names.join(", ")), text)];
}

function diagramView(schema, placeOfKind) {
  const { arrows, ring } = chooseArrows(schema), places = placeKinds(ring, arrows), { boxWidth, boxHeight } = DIAGRAM;
  if (!arrows.length) return null;
  const drawn = arrows.map(({ from, to, names }) =>
    arrowShapes(places.get(from), places.get(to), names, arrows.some((other) => other.from === to && other.to === from)));
  const boxes = ring.map((kind) => {
    const { x, y } = places.get(kind.id);
    return shape("a", { href: addressOf(placeOfKind(kind)) }, shape("title", {}, kind.name),
      shape("rect", { x: x - boxWidth / 2, y: y - boxHeight / 2, width: boxWidth, height: boxHeight, rx: 8 }),
      shape("text", { x, y: y - 7 }, shortened(kind.name, DIAGRAM.letters)), shape("text", { x, y: y + 11, class: "size" }, kind.count.toLocaleString("en")));
  });
  const heights = [...places.values()].map(({ y }) => y), top = Math.min(...heights) - 66;
  const head = shape("marker", { id: "arrow", markerWidth: 10, markerHeight: 10, refX: 8, refY: 5, orient: "auto" }, shape("path", { d: "M1 1 L8 5 L1 9" }));
  const viewBox = `0 ${top} ${DIAGRAM.width} ${Math.max(...heights) + 40 - top}`;
  return make("div", { class: "diagram" }, oneTabStop(shape("svg", { viewBox, role: "group", "aria-label": "The main kinds and their links" },
    head, drawn.map(([path]) => path), drawn.map(([, label]) => label), boxes)));
}
