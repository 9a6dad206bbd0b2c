// Building elements, and the small pieces that every view uses.
const byId = (id) => document.getElementById(id);
const SAVED = JSON.parse(byId("saved").textContent); // The results of a page that has no server, or null.

// Strings become text nodes, so nothing from a graph is ever parsed as markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}
const make = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const shape = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const soft = (...children) => make("p", { class: "soft" }, children);
const button = (text, onclick, attributes = {}) => make("button", { type: "button", onclick, ...attributes }, text);
const joined = (items, separator = ", ") => items.map((item, at) => [at > 0 && separator, item]);
const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
const percent = (share) => (share < 0.01 ? "under 1%" : share > 0.99 ? "over 99%" : `${Math.round(100 * share)}%`);
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const cellText = (cell) => (cell === true ? "yes" : cell === false ? "no" : String(cell ?? ""));
// An average such as 19.333333333333 is shown as 19.3333…. A download has every digit.
const fewerDigits = (text) => text.replace(/^(-?\d+\.0*[1-9]\d{3})\d{5,}$/, "$1…");
const shownText = (cell) => (typeof cell === "number" ? fewerDigits(String(cell)) : cellText(cell));

// A place is what the address holds after its "#", such as {entity: "Paris"}. main.js shows each kind of place.
const addressOf = (place) => `#${new URLSearchParams(place)}`;
const queryPlace = (query) => ({ query: JSON.stringify(query) });
const link = (text, place) => (place && !SAVED ? make("a", { href: addressOf(place), dir: "auto" }, text) : make("bdi", {}, text));
const entityLink = (text, id) => link(text, id != null && { entity: id });

function announce(text) {
  byId("announcement").textContent = text;
}

// What is folded away is built when it is first opened.
function folded(summary, build) {
  const details = make("details", {}, make("summary", {}, summary));
  details.addEventListener("toggle", () => fill(details, {}, [build()]), { once: true });
  return details;
}

// However many links and buttons a group has, it is one stop for Tab. The arrow keys, Home and End move within it.
function oneTabStop(group) {
  const items = () => [...group.querySelectorAll("a, button")];
  const rest = (chosen) => items().forEach((item) => item.setAttribute("tabindex", item === chosen ? 0 : -1));
  const inNextRow = (item, direction) => {
    const cell = item.closest("td, th"), row = cell?.closest("table").rows[cell.parentNode.rowIndex + direction];
    return row?.cells[cell.cellIndex]?.querySelector("a, button");
  };
  group.addEventListener("focusin", ({ target }) => items().includes(target) && rest(target));
  group.addEventListener("keydown", (event) => {
    const all = items(), at = all.indexOf(event.target);
    if (at < 0 || event.altKey || event.metaKey || event.defaultPrevented) return;
    const moves = {
      ArrowLeft: all[at - 1], ArrowUp: inNextRow(event.target, -1) ?? all[at - 1], Home: all[0],
      ArrowRight: all[at + 1], ArrowDown: inNextRow(event.target, 1) ?? all[at + 1], End: all.at(-1),
    };
    if (!moves[event.key]) return;
    event.preventDefault();
    moves[event.key].focus();
  });
  rest(items()[0]);
  return group;
}

const list = (items) => oneTabStop(make("ul", {}, items.map((item) => make("li", {}, item))));
const chips = (links) => oneTabStop(make("div", { class: "chips" }, links));

function saveFile(name, type, texts) {
  const href = URL.createObjectURL(new Blob(texts, { type }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function onSubmit(form, act) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    act();
  });
}
