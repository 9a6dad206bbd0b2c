// Bars for the rows that a table shows: its first column as labels, and its next column of numbers.
function barChart(columns, rows) {
  const column = columns.findIndex((_, at) => at > 0 && rows.some(({ cells }) => typeof cells[at] === "number"));
  if (column < 0 || rows.length < 2) return null;
  const values = rows.map(({ cells }) => (typeof cells[column] === "number" ? cells[column] : 0));
  const low = Math.min(0, ...values), span = Math.max(0, ...values) - low || 1;
  const lines = rows.map(({ cells }, at) => {
    const bar = make("span", { class: "bar" });
    bar.style.width = `${(100 * Math.abs(values[at])) / span}%`;
    bar.style.marginInlineStart = `${(100 * (Math.min(0, values[at]) - low)) / span}%`;
    return [make("bdi", {}, cellText(cells[0])), make("span", {}, bar), make("span", {}, shownText(cells[column]))];
  });
  const caption = `${columns[column]}, by ${columns[0]}`;
  return make("figure", { role: "img", "aria-label": `A chart of ${caption}. The table has its figures.` },
    make("figcaption", { class: "soft" }, caption), make("div", { class: "bars" }, lines));
}

// Whether a query's table has a column that is counted or added up for each of its rows.
const hasGroupedNumbers = (query) => /"(count|sum|mean|min|max)":/.test(JSON.stringify(query?.columns ?? null));
