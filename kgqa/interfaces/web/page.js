"use strict";
const byId = (id) => document.getElementById(id);
const SHAPES = new Set(["svg", "g", "rect", "path", "text", "marker", "title"]);

// Children that are strings become text nodes, so nothing from a graph is ever parsed as markup.
function make(tag, attributes = {}, ...children) {
  const node = SHAPES.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

function drawEvidence(answer) {
  const facts = answer.evidence.slice(0, 12).map((ids, at) => ({ ids, texts: answer.evidence_text[at] }));
  if (!facts.length) return make("p", { class: "soft" }, "The sentence is its own evidence.");
  const names = new Map(facts.flatMap(({ ids, texts }) => [[ids[0], texts[0]], [ids[2], texts[2]]]));
  // The answer goes last and the node that only the first fact has goes first, so that a chain reads downwards.
  const uses = (id) => facts.filter(({ ids }) => ids[0] === id || ids[2] === id).length;
  const place = (id) => (id === answer.id ? 1 : facts[0].ids.includes(id) && (uses(id) === 1) === (answer.kind === "fact") ? -1 : 0);
  const order = [...names.keys()].sort((a, b) => place(a) - place(b));
  const y = (id) => 20 + 72 * order.indexOf(id);
  const short = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);
  const edges = facts.map(({ ids, texts }) => {
    const [from, to] = [y(ids[0]), y(ids[2])], sign = Math.sign(to - from), adjacent = Math.abs(to - from) === 72;
    const d = adjacent ? `M 60 ${from + 16 * sign} V ${to - 18 * sign}` : `M 250 ${from - 5} C 320 ${from - 15} 320 ${to + 15} 253 ${to + 5}`;
    const label = adjacent ? { x: 70, y: (from + to) / 2 } : { x: 300, y: Math.max(from, to) - 24 };
    return make("g", {},
      make("path", { d, "marker-end": "url(#arrow)", class: answer.predicted ? "predicted" : "" }),
      make("text", { ...label, class: "relation" }, short(texts[1], adjacent ? 28 : 20) + (answer.predicted ? " (predicted)" : "")));
  });
  const nodes = order.map((id) => make("g", {}, make("title", {}, names.get(id)),
    make("rect", { x: 1, y: y(id) - 16, width: 249, height: 32, rx: 8 }),
    make("text", { x: 12, y: y(id), class: id === answer.id ? "selected" : "" }, short(names.get(id), 28))));
  const arrow = make("marker", { id: "arrow", markerWidth: 8, markerHeight: 8, refX: 6, refY: 4, orient: "auto" }, make("path", { d: "M1 1 L6 4 L1 7" }));
  const label = facts.map(({ texts }) => texts.join(" ")).join("; ");
  return make("svg", { viewBox: `0 0 440 ${72 * order.length - 30}`, role: "img", "aria-label": label }, arrow, ...edges, ...nodes);
}

function heatMap(caption, { words, views }) {
  const rows = Object.entries(views).map(([view, weights]) => {
    const low = Math.min(...weights), range = Math.max(...weights) - low || 1;
    const cells = words.map((word, at) => {
      const cell = make("td", { title: weights[at].toFixed(3) }, word);
      cell.style.setProperty("--heat", (weights[at] - low) / range);
      return cell;
    });
    return make("tr", {}, make("th", { scope: "row" }, view), ...cells);
  });
  return make("div", { class: "scroll", tabindex: 0 }, make("table", {}, make("caption", {}, caption), ...rows));
}

function show(result) {
  const evidence = make("div");
  const buttons = result.answers.map((answer) => {
    const name = make("span", { class: answer.selected ? "selected" : "", dir: "auto" }, answer.text, " ",
      answer.predicted && make("span", { class: "badge" }, "predicted, not in the graph"));
    const button = make("button", { type: "button" }, name,
      make("meter", { value: answer.score, "aria-hidden": true }), make("span", {}, `${Math.round(100 * answer.score)}%`));
    button.addEventListener("click", () => {
      for (const other of buttons) other.setAttribute("aria-pressed", other === button);
      evidence.replaceChildren(make("h3", {}, "Evidence"), drawEvidence(answer));
    });
    return button;
  });
  buttons[0]?.click();
  const answers = make("div", {}, make("h3", {}, "Answers"), make("ol", {}, ...buttons.map((button) => make("li", {}, button))),
    result.cut && make("p", { class: "soft" }, "There are more answers than are listed."));
  return make("section", {},
    make("h2", { dir: "auto" }, result.question, " ", make("span", { class: `badge ${result.status}` }, result.status.replace("_", " "))),
    result.reason && make("p", { class: "soft" }, result.reason),
    buttons.length && make("div", { class: "columns" }, answers, evidence),
    result.explanation && make("div", {}, make("h3", {}, "Attention for the first answer"),
      heatMap("Question", result.explanation.question), heatMap("Answer", result.explanation.answer)));
}

async function call(path, body) {
  const headers = { "Content-Type": "application/json" };
  if (byId("token").value) headers.Authorization = `Bearer ${byId("token").value}`;
  const response = await fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
  const reply = await response.json();
  if (response.status === 401) byId("token-row").hidden = false;
  if (!response.ok) throw new Error(typeof reply.detail === "string" ? reply.detail : reply.detail[0].msg);
  return reply;
}

let latest = 0;
async function ask() {
  const turn = ++latest, question = byId("question").value;
  const sentences = byId("sentences").value.split("\n").filter((line) => line.trim());
  byId("message").textContent = "Working…";
  try {
    const result = await call(...(sentences.length
      ? ["rank", { question, sentences, with_facts: byId("both").checked, explain: true }]
      : ["ask", { question, explain: true }]));
    if (turn !== latest) return;
    byId("results").replaceChildren(show(result));
    byId("message").textContent = "";
  } catch (error) {
    if (turn !== latest) return;
    byId("results").replaceChildren();
    byId("message").textContent = error.message;
  }
}

async function introduce() {
  try {
    const { entities, facts, examples } = await call("about");
    byId("about").textContent = facts ? `${facts.toLocaleString()} facts about ${entities.toLocaleString()} entities` : "no graph";
    byId("both-row").hidden = !facts;
    byId("examples").replaceChildren(...examples.map((question) => {
      const button = make("button", { type: "button" }, question);
      button.addEventListener("click", () => {
        byId("question").value = question;
        byId("sentences").value = "";
        ask();
      });
      return button;
    }));
    byId("message").textContent = "";
  } catch (error) {
    byId("message").textContent = error.message;
  }
}

const saved = JSON.parse(byId("data").textContent);
if (saved) {
  byId("form").hidden = true;
  byId("results").replaceChildren(...saved.map(show));
} else {
  byId("form").addEventListener("submit", (event) => {
    event.preventDefault();
    ask();
  });
  byId("token").addEventListener("change", introduce);
  introduce();
}
