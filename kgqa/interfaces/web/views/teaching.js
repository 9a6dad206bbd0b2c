// Teaching: keeping a reading or a right answer as a lesson, and the list of lessons.
let lessonsKnown; // Only its may_teach is used, which lasts as long as the server runs.

function mayTeach() {
  lessonsKnown ??= call("lessons").catch(() => (lessonsKnown = undefined));
  return lessonsKnown.then((known) => Boolean(known?.may_teach));
}

// Sends a change. If it is refused, `outcome` says why.
async function change(path, body, outcome, then) {
  outcome.textContent = "Working…";
  try {
    then(await call(path, body));
  } catch (error) {
    outcome.textContent = error.message;
  }
}

// Under a result: `picked` is the query of a reading that was clicked, or of a guess.
function teachingView(question, picked, keepText = "Keep this reading") {
  const part = make("div", { id: "teaching" }), outcome = make("p", { role: "status" });
  const teach = (meant) => change("teach", { question, ...meant }, outcome, () => go({ ask: question }));
  const answerForm = () => {
    const answers = make("textarea", { rows: 2, dir: "auto", required: "" });
    const form = make("form", {}, make("label", {}, "The right answers, one a line ", answers), make("button", {}, "Teach"));
    onSubmit(form, () => teach({ answers: answers.value.split("\n").map((line) => line.trim()).filter(Boolean) }));
    return form;
  };
  const meansForm = () => {
    const means = make("input", { dir: "auto", required: "" });
    const form = make("form", {}, make("label", {}, "The same question in plainer words ", means), make("button", {}, "Teach"));
    onSubmit(form, () => teach({ means: means.value }));
    return form;
  };
  const keep = picked != null &&
    make("p", {}, button(keepText, () => teach({ query: picked })), " for ", make("bdi", {}, `“${question}”`));
  mayTeach().then((may) => may && fill(part, {}, [keep, folded("Teach the right answer", answerForm), folded("Teach what it means", meansForm), outcome]));
  return part;
}

async function lessonsView(signal) {
  const { lessons, may_teach } = await call("lessons", undefined, signal), outcome = make("p", { role: "status" });
  const alias = make("input", { dir: "auto", required: "" }), means = make("input", { dir: "auto", required: "" });
  const form = make("form", { id: "alias-form" },
    make("label", {}, "Your word or phrase ", alias),
    make("label", {}, "What it means: a name, a relation, a kind or a description ", means),
    make("button", {}, "Teach"));
  onSubmit(form, () => change("teach", { alias: alias.value, means: means.value }, outcome, () => show(true)));
  const forget = ({ number }) =>
    button("Forget", () => change("forget", { number }, outcome, () => show(true)), { "aria-label": `Forget lesson ${number}` });
  const line = (lesson) => [`${lesson.number || "From the ranker"}. `, make("bdi", {}, `“${lesson.question ?? lesson.alias}”`), " means ",
    make("bdi", {}, lesson.understood), lesson.guessed_from && " (guessed from the answer)", !lesson.fits && " (no longer in the graph)", " ", may_teach && lesson.number > 0 && forget(lesson)];
  const exportAll = () => saveFile("lessons.jsonl", "application/jsonl", lessons.map((lesson) => `${JSON.stringify(lesson)}\n`));
  return make("section", {},
    heading(counted(lessons.length, "lesson")),
    lessons.length > 0 && [list(lessons.map(line)), make("p", {}, button("Export", exportAll))],
    may_teach ? [form, outcome] : soft("This server takes no lessons. Start it with kgqa serve --teach."));
}
