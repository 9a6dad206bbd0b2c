// One entity: its facts, what is probably missing, and the entities that are like it.
const MANY_FACTS = 1000; // For each relation, once all are asked for.

function entityView(result, wantsAll, signal) {
  const { id, text } = result.answers[0], rows = linkedRows(result);
  const missing = call("missing", { name: id }, signal).then(({ results }) => results.length > 0 && predictionsView(results.map(predictedFact)));
  const similar = call("similar", { name: id }, signal).then(({ results }) => chips(results.map((other) => entityLink(other.text, other.id))));
  return make("section", {},
    heading(text), result.reason && soft(result.reason),
    wantsAll ? dataTable({ columns: result.columns, rows, total: result.total }) : factsView(rows, id),
    later(missing),
    make("h3", {}, "Similar"), later(similar),
    make("h3", {}, "Connect"), connectForm(id, text));
}

function predictedFact({ id, text, fact_text, probability, reasons }) {
  const relation = make("span", { class: "relation" }, `${fact_text[1]} → `);
  return { name: [relation, entityLink(text, id)], probability, reasons: [reasons[0].text] };
}

// `describe` gives a row of relation, value and count for each fact, and a relation's rows follow one another.
function factsView(rows, id) {
  const groups = [];
  for (const { cells: [relation, value, count], places } of rows) {
    if (groups.at(-1)?.relation !== relation || groups.at(-1).values.length === groups.at(-1).count) groups.push({ relation, count, values: [] });
    groups.at(-1).values.push(link(cellText(value), places[1]));
  }
  return oneTabStop(make("dl", {}, groups.map(({ relation, count, values }) => [
    make("dt", {}, relation),
    make("dd", {}, joined(values), count > values.length && [" and ", link(counted(count - values.length, "more", "more"), { entity: id, all: 1 })]),
  ])));
}

function connectForm(id, text) {
  const label = `How is ${shortened(text, 30)} connected to…`, input = make("input", { "aria-label": label, placeholder: label, required: "", dir: "auto" });
  const form = make("form", { class: "row" }, input, make("button", { class: "primary" }, "Connect"));
  const connect = (to) => { location.hash = addressOf({ connect: id, to }); };
  onSubmit(form, () => connect(input.value));
  completeNames(input, (found) => connect(found.id));
  return form;
}
