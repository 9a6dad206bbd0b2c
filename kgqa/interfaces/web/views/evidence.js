// What an answer rests on: facts of the graph, a passage of a document, or the reasons for a prediction.
const EVIDENCE_LINES = 8, MEMBERS_WITH_EVIDENCE = 20;

// Facts that share a relation and one end are written as one line, which keeps a count's evidence short.
function factLines({ evidence, evidence_text }) {
  const lines = [], only = (end, id) => end.size === 1 && end.has(id);
  evidence.forEach(([head, relation, tail], at) => {
    const [headText, words, tailText] = evidence_text[at];
    let line = lines.find((other) => other.relation === relation && (only(other.heads, head) || only(other.tails, tail)));
    if (!line) lines.push((line = { relation, words, heads: new Map(), tails: new Map() }));
    line.heads.set(head, headText);
    line.tails.set(tail, tailText);
  });
  const names = (end) => joined([...end].map(([id, text]) => entityLink(shortened(text, 200), id)));
  return lines.map(({ words, heads, tails }) => [names(heads), make("span", { class: "relation" }, ` —${words}→ `), names(tails)]);
}

function evidenceView(answer) {
  const lines = factLines(answer), more = lines.slice(EVIDENCE_LINES);
  const isSample = answer.kind === "count" && Number(answer.text) > MEMBERS_WITH_EVIDENCE;
  return make("div", { class: "evidence" },
    isSample && soft(`These are the facts for a sample of the ${Number(answer.text).toLocaleString("en")}.`),
    list(lines.slice(0, EVIDENCE_LINES)),
    more.length > 0 && folded(counted(more.length, "more line"), () => list(more)));
}

function sourceView(source) {
  if (!source) return soft("From the graph");
  const title = [source.title, ...source.headings].join(" › ");
  if (source.path.startsWith("graph:")) return soft(entityLink(title, source.path.slice("graph:".length)));
  return soft(`${title} (${source.path}${source.page ? `, page ${source.page}` : ""})`);
}

// A sentence between its neighbours, after the sentences that led to it.
function passageView(answer) {
  return [
    answer.chain.map((step) => [sourceView(step.source), make("blockquote", { dir: "auto" }, step.text), soft(`Through “${step.entity}”, to:`)]),
    sourceView(answer.source),
    make("blockquote", { dir: "auto" }, joined([answer.before, make("mark", {}, answer.text), answer.after].filter(Boolean), " ")),
  ];
}

// Each prediction is {name, probability, reasons}.
function predictionsView(predictions) {
  return make("div", { class: "predictions" }, make("h3", {}, "Predicted, not in the graph"),
    list(predictions.map(({ name, probability, reasons }) =>
      [name, " ", make("span", { class: "badge" }, `predicted, ${percent(probability)}`), reasons.map((reason) => soft(reason))])));
}
