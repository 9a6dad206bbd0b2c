// The address says what is shown, so that reloading, going back and sharing a link all work.
const LONGEST_LINKED_SENTENCES = 20_000; // Characters. More are kept only in the tab's history.
let lastResult; // What a question needs of the result that is shown, to follow on from it.
let pending; // Aborts the requests of the view that is shown or awaited.

// The link of a follow-up also holds the result that it follows on from.
async function askedView(question, previous, signal) {
  const reply = await call("ask", { question, explain: true, previous }, signal);
  if (reply.follows) history.replaceState(null, "", addressOf({ ask: question, after: JSON.stringify(previous) }));
  const guess = reply.status === "unsure" ? reply.query : null;
  // A follow-up means something else each time, so it cannot be taught.
  return followable(reply, signal, !reply.follows && teachingView(question, guess, "Keep the closest reading"));
}

function remember({ query, status, answers }) {
  lastResult = query == null ? { status, answers: answers.slice(0, 1).map(({ kind, id }) => ({ kind, id })) } : { query, status };
}

function followable(reply, signal, teaching) {
  remember(reply);
  return resultView(reply, signal, teaching);
}

function linkedJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error("This link is damaged. Part of it may have been cut off.");
  }
}

function go(place, state = null) {
  const isSame = addressOf(place) === location.hash;
  history[isSame ? "replaceState" : "pushState"](state, "", addressOf(place));
  show(false);
}

async function viewOf(place, signal) {
  lastResult = undefined;
  const result = async (path, body) => resultView(await call(path, body, signal), signal);
  if (place.ask) return askedView(place.ask, place.after ? linkedJson(place.after) : place.previous, signal);
  if (place.query) {
    linkedJson(place.query); // The server gets the text itself, so that it can refuse a repeated key.
    const reply = await call("query", `{"query": ${place.query}}`, signal);
    return followable(reply, signal, place.question && teachingView(place.question, reply.query));
  }
  if ("lessons" in place) return lessonsView(signal);
  if (place.connect) return result("connect", { first: place.connect, second: place.to ?? "" });
  if (place.entity) {
    const facts = await call("describe", { name: place.entity, top: "all" in place ? MANY_FACTS : null }, signal);
    if (!facts.answers.length) return resultView(facts, signal);
    remember(facts);
    return entityView(facts, "all" in place, signal);
  }
  if (place.rank && place.sentences) {
    const sentences = place.sentences.split("\n").filter((line) => line.trim());
    return result("rank", { question: place.rank, sentences, with_facts: "facts" in place, explain: true });
  }
  const { parts = [], examples } = await call("about", undefined, signal);
  byId("with-facts-label").hidden = !parts.includes("graph");
  if (!("rank" in place) && parts.length) return overviewView({ parts, examples }, signal);
  showForms({ rank: "", ...place });
  return soft("Give a question and some sentences, and kgqa puts the sentences in order of how well they answer it.");
}

// Sentences have a form of their own. They never reach another question, and stay there until they are changed.
function showForms(place) {
  const isRanking = "rank" in place;
  const section = isRanking ? "#rank=" : location.hash || "#";
  for (const each of byId("nav").children) each.ariaCurrent = each.getAttribute("href") === section ? "page" : null;
  byId("token-form").hidden = true;
  byId("ask-form").hidden = isRanking;
  byId("rank-form").hidden = !isRanking;
  byId("question").value = place.ask ?? place.question ?? "";
  if (place.rank) byId("rank-question").value = place.rank;
  if (place.sentences) byId("sentences").value = place.sentences;
  if (place.sentences) byId("with-facts").checked = "facts" in place;
}

// After a link, the focus moves to the new heading. After typing, it stays for the next question.
async function show(movesFocus) {
  pending?.abort();
  const request = (pending = new AbortController()), view = byId("view");
  const place = { ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))), ...history.state };
  showForms(place);
  view.replaceChildren(make("p", { class: "row soft" }, "Working…", button("Cancel", () => request.abort(), { id: "cancel" })));
  announce("Working…");
  let content;
  try {
    content = await viewOf(place, request.signal);
  } catch (error) {
    if (request !== pending) return;
    if (error instanceof TokenNeeded) return askForToken(error.message);
    content = make("div", { class: "failure" }, heading(request.signal.aborted ? "Cancelled." : error.message), button("Try again", () => show(true)));
  }
  if (request !== pending) return;
  const hadFocus = view.contains(document.activeElement);
  view.replaceChildren(content);
  const title = content.querySelector("h2"), summary = content.querySelector(".answer, .doubt") ?? title;
  document.title = [place.ask ?? title?.textContent, "kgqa"].filter(Boolean).join(" · ");
  announce(summary?.innerText ?? "");
  if ((movesFocus && !document.activeElement.form) || hadFocus) title?.focus();
  if (place.sentences) summary?.scrollIntoView({ block: "nearest" });
}

function askForToken(message) {
  byId("view").replaceChildren();
  byId("ask-form").hidden = byId("rank-form").hidden = true;
  byId("token-form").hidden = false;
  byId("token-message").textContent = message;
  announce(message);
  byId("token").focus();
  byId("token").select();
}

function rankSentences() {
  const sentences = byId("sentences").value, isShort = sentences.length <= LONGEST_LINKED_SENTENCES;
  const place = { rank: byId("rank-question").value, ...(byId("with-facts").checked && { facts: 1 }) };
  go(isShort ? { ...place, sentences } : place, isShort ? null : { sentences });
}

function start() {
  keepToken();
  onSubmit(byId("ask-form"), () => go({ ask: byId("question").value }, { previous: lastResult }));
  onSubmit(byId("rank-form"), rankSentences);
  onSubmit(byId("token-form"), () => {
    keepToken(byId("token").value.trim());
    show(false);
    byId("question").focus();
  });
  completeNames(byId("question"), (found) => go({ entity: found.id }));
  addEventListener("popstate", () => show(true));
  addEventListener("keydown", (event) => event.key === "Escape" && !event.defaultPrevented && byId("cancel")?.click());
  show(false);
  if (!location.hash) byId("question").focus();
}

if (SAVED) {
  byId("nav").hidden = byId("ask-form").hidden = true;
  byId("view").replaceChildren(...SAVED.map((result) => resultView(result)));
} else {
  start();
}
