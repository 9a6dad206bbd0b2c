// Each word is shaded by its weight against an even share, so weights that hardly differ look alike.
const DARKEST_SHARE = 3;

function shaded(tag, text, share, title) {
  const cell = make(tag, { class: "shade", title }, text);
  cell.style.setProperty("--heat", Math.max(0, Math.min(1, (share - 1) / (DARKEST_SHARE - 1))).toFixed(2));
  return cell;
}

function heatMap(caption, { words, views }) {
  const rows = Object.entries(views).map(([view, weights]) => {
    const even = weights.reduce((sum, weight) => sum + weight, 0) / weights.length || 1;
    return make("tr", {}, make("th", { scope: "row" }, view),
      words.map((word, at) => shaded("td", word, weights[at] / even, weights[at].toFixed(3))));
  });
  return make("div", { class: "scroll", tabindex: 0 }, make("table", { class: "heat" }, make("caption", {}, caption), rows));
}

function attentionView({ question, answer }) {
  const legend = [["an even share or less", 1], ["twice that", 2], ["three times or more", DARKEST_SHARE]];
  return [
    make("p", { class: "soft legend" }, "How much each of the ranker's views attends to a word: ",
      joined(legend.map(([text, share]) => shaded("span", text, share)), " ")),
    heatMap("Question", question),
    heatMap("First answer", answer),
  ];
}
