// A result: the answer or the lack of one, how the question was understood, and then the detail.
const NAMES_IN_HEADING = 5, LEAST_SCORE = 0.01;
const NOT_AN_ANSWER = {
  unsure: "Not sure. This is not an answer.",
  no_answer: "No answer in the graph",
  no_entity: "Not found in the graph",
  unsupported: "This cannot be answered",
};

function resultView(result, signal, teaching) {
  const stored = result.answers.filter((answer) => !answer.predicted), predicted = result.answers.filter((answer) => answer.predicted);
  const isSentence = (answer) => answer.kind === "sentence", best = stored.find((answer) => answer.selected);
  const leading = stored.filter((answer) => answer.selected && isSentence(answer) === isSentence(best));
  const others = stored.filter((answer) => !leading.includes(answer));
  const isAnswer = result.status === "answered" && best;
  const detail = () => [best && (isSentence(best) ? best.source && passageView(best) : rowsView(result, leading, signal)), runnersUpView(others)];
  const guess = () => [best && make("p", {}, headline(result, leading)), detail()];
  return make("section", { class: "result" },
    make("div", { class: isAnswer ? "answer" : "doubt" },
      SAVED && soft(result.question),
      heading(isAnswer ? headline(result, leading) : NOT_AN_ANSWER[result.status] ?? NOT_AN_ANSWER.no_answer),
      result.reason && make("p", {}, result.reason),
      result.understood && make("p", { class: "understood" }, result.status === "unsure" ? "Closest reading: " : "Understood as: ", result.understood),
      result.unused.length > 0 && soft("Words not used: ", markedWords(result.question, result.unused)),
      result.left_out > 0 && soft(`${counted(result.left_out, "value was", "values were")} left out for not being a number or a date.`),
      isAnswer && result.question && soft(`Confidence: ${percent(best.score)}`)),
    isAnswer ? detail() : stored.length > 0 && folded(result.status === "unsure" ? "Show the best guess" : "Show what comes nearest", guess),
    predicted.length > 0 && predictionsView(predicted.map((answer) =>
      ({ name: entityLink(answer.text, answer.id), probability: answer.score, reasons: answer.reasons }))),
    result.readings.length > 0 && [make("h3", {}, "Other readings"), readingsView(result)],
    teaching,
    result.sparql && folded("SPARQL", () => make("pre", {}, result.sparql)),
    result.query != null && folded("Query tree", () => make("pre", {}, JSON.stringify(result.query, null, 2))),
    result.explanation && folded("Attention", () => attentionView(result.explanation)));
}

function heading(content) {
  const title = make("h2", { tabindex: -1, dir: "auto" }, content);
  title.classList.toggle("long", title.textContent.length > 70);
  return oneTabStop(title);
}

const answerName = (answer) =>
  answer.kind === "value" ? link(fewerDigits(answer.text)) : entityLink(answer.text, answer.kind === "fact" ? answer.id : null);

const withUnit = (number, unit) => (/^\p{Sc}$/u.test(unit) ? number.replace(/^-?/, (sign) => sign + unit) : `${number} ${unit}`);

function headline(result, leading) {
  const { rows, columns, total } = result;
  if (leading[0].kind === "sentence" || result.query == null) return answerName(leading[0]);
  if (columns.length > 1) {
    const cells = rows[0].map((cell, at) => cell !== null && entityLink(shownText(cell), result.ids?.[0][at]));
    return total === 1 ? joined(cells.filter(Boolean), " · ") : counted(total, "row");
  }
  const [{ kind, text }] = leading, unit = result.units?.[0];
  if (total === 1 && unit && kind === "value" && /^-?[\d.]+$/.test(text)) return withUnit(fewerDigits(text), unit);
  const count = result.cut ? total : leading.length;
  const names = leading.slice(0, count <= NAMES_IN_HEADING ? count : NAMES_IN_HEADING - 2).map(answerName);
  return [joined(names), count !== names.length && ` and ${counted(count - names.length, "more", "more")}`];
}

// The question, with each run of unused words struck out.
function markedWords(question, unused) {
  const escaped = unused.map((words) => words.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  const parts = question.split(new RegExp(`(?<![\\p{L}\\p{N}])(${escaped.join("|")})(?![\\p{L}\\p{N}])`, "u"));
  const mark = (words) => make("mark", { class: "unused" }, words);
  return parts.length > 1 ? parts.map((part, at) => (at % 2 ? mark(part) : part)) : joined(unused.map(mark));
}

function readingsView({ readings, question, follows }) {
  return list(readings.map(({ understood, query, score }) =>
    [link(understood, { ...queryPlace(query), ...(!follows && { question }) }), " ", make("small", {}, percent(score))]));
}

const linkedRows = ({ rows, ids }) => rows.map((cells, at) => ({ cells, places: ids?.[at].map((id) => id !== null && { entity: id }) }));

// One value needs only its evidence. Anything more is a table, with the evidence a click from each row.
function rowsView(result, leading, signal) {
  const evidence = leading[0].evidence.length > 0 && [make("h3", {}, "Evidence"), evidenceView(leading[0])];
  if (result.total === 1 && result.columns.length === 1) return evidence;
  const withId = new Map(leading.map((answer) => [answer.id, answer])), withText = new Map(leading.map((answer) => [answer.text, answer]));
  const answerOf = ({ cells, places }) => (places?.[0] ? withId.get(places[0].entity) : withText.get(cellText(cells[0])));
  const why = (row) => answerOf(row)?.evidence.length > 0 && (() => evidenceView(answerOf(row)));
  const rows = linkedRows(result);
  return dataTable({
    columns: result.columns.map((name, at) => (result.units?.[at] ? `${name} (${result.units[at]})` : name)),
    rows,
    total: result.total,
    allRows: result.query != null && !SAVED && (() => call("rows", { query: result.query }, signal).then(linkedRows)),
    why: rows.some(why) && why,
    chart: hasGroupedNumbers(result.query) ? (page) => barChart(result.columns, page) : null,
  });
}

// Facts with next to no chance are left out. Sentences are kept, folded away, since someone asked for their order.
function runnersUpView(others) {
  const line = (answer) => [answer.source ? passageView(answer) : [answerName(answer), " "], make("small", {}, percent(answer.score))];
  const likely = others.filter((answer) => answer.score >= LEAST_SCORE);
  const unlikely = others.filter((answer) => answer.score < LEAST_SCORE && answer.kind === "sentence");
  return [
    likely.length > 0 && [make("h3", {}, "Less likely"), list(likely.map(line))],
    unlikely.length > 0 && folded(counted(unlikely.length, "unlikely sentence"), () => list(unlikely.map(line))),
  ];
}
