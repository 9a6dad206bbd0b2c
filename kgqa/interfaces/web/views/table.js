// A table that sorts, filters, pages and downloads. A row is {cells, places}, and a cell with a place is a link.
const PAGE_ROWS = 25;
const NATURAL_ORDER = new Intl.Collator(undefined, { numeric: true });

// `allRows` fetches the rows that are not here yet. `why` gives a row's evidence, as a function that builds it, if any.
function dataTable({ columns, rows, total = rows.length, allRows, why, chart, pageRows = PAGE_ROWS }) {
  let shown = rows, first = 0, order = null, fetching;
  const status = make("span", { role: "status" }), body = make("div");
  const filter = make("input", { type: "search", "aria-label": "Filter the rows", placeholder: "Filter", oninput: () => withAllRows(arrange) });
  const previous = button("‹", () => turn(-1), { "aria-label": "Previous page" });
  const next = button("›", () => turn(1), { "aria-label": "Next page" });
  const download = button("Download CSV", () => withAllRows(() => saveCsv(columns, shown)));
  const isPartial = () => rows.length < total;
  const reach = () => (isPartial() && allRows ? total : shown.length);

  async function withAllRows(then) {
    try {
      if (isPartial() && allRows) {
        status.textContent = `Fetching all ${counted(total, "row")}…`;
        shown = rows = await (fetching ??= allRows());
        total = rows.length;
        draw();
      }
      then();
    } catch (error) {
      fetching = null;
      status.textContent = error.message;
    }
  }

  function turn(direction) {
    const to = first + direction * pageRows, go = () => { first = to; draw(); };
    if (to < 0 || to >= reach()) return;
    if (to + pageRows > shown.length) withAllRows(go);
    else go();
  }

  function sortBy(column) {
    order = { column, sign: order?.column === column ? -order.sign : 1 };
    arrange();
    body.querySelectorAll("th button")[column].focus();
  }

  function arrange() {
    const wanted = filter.value.trim().toLowerCase();
    shown = rows.filter(({ cells }) => cells.some((cell) => cellText(cell).toLowerCase().includes(wanted)));
    if (order) shown.sort((a, b) => compareCells(a.cells[order.column], b.cells[order.column], order.sign));
    first = 0;
    draw();
  }

  function draw() {
    const page = shown.slice(first, first + pageRows);
    const classes = columns.map((_, at) => (page.some(({ cells }) => typeof cells[at] === "number") ? "number" : null));
    const headings = columns.map((name, at) => make("th",
      { scope: "col", class: classes[at], "aria-sort": order?.column === at ? (order.sign > 0 ? "ascending" : "descending") : null },
      button(name, () => withAllRows(() => sortBy(at)), { title: "Sort" })));
    const lines = page.map((row) => make("tr", {},
      row.cells.map((cell, at) => make("td", { class: classes[at] }, link(shownText(cell), row.places?.[at]))),
      why && make("td", {}, whyButton(why(row)))));
    const table = make("table", { class: "rows" }, make("thead", {}, make("tr", {}, headings, why && make("td"))), make("tbody", {}, lines));
    body.replaceChildren(chart?.(page) || "", make("div", { class: "scroll" }, oneTabStop(table)));
    const range = reach() > pageRows ? `${(first + 1).toLocaleString("en")}–${(first + page.length).toLocaleString("en")} of ` : "";
    const outOf = reach() < total ? ` (${total.toLocaleString("en")} in all)` : "";
    status.textContent = range + counted(reach(), "row") + outOf;
    previous.hidden = next.hidden = reach() <= pageRows;
    previous.setAttribute("aria-disabled", first === 0);
    next.setAttribute("aria-disabled", first + pageRows >= reach());
  }

  draw();
  filter.hidden = total < 6;
  return make("div", { class: "table" }, make("div", { class: "row tools" }, status, previous, next, filter, download), body);
}

// Whichever way a column is sorted, numbers come before texts, and empty cells last.
function compareCells(a, b, sign) {
  const rank = (cell) => (cell === null ? 2 : typeof cell === "number" ? 0 : 1);
  return rank(a) - rank(b) || sign * (typeof a === "number" ? a - b : NATURAL_ORDER.compare(cellText(a), cellText(b)));
}

function whyButton(build) {
  let line;
  return build && button("why", ({ target }) => {
    const row = target.closest("tr");
    line ??= make("tr", { class: "why" }, make("td", { colspan: row.cells.length }, build()));
    if (line.isConnected) line.remove();
    else row.after(line);
    target.setAttribute("aria-expanded", line.isConnected);
  }, { "aria-expanded": false });
}

// As in the files that --out writes, a leading apostrophe keeps a spreadsheet from running a text as a formula.
function saveCsv(columns, rows) {
  const isFormula = (text) => /^(\s*[=+\-@＝＋－＠]|[\t\r])/.test(text) && !/^-\d+(\.\d+)?$/.test(text);
  const field = (cell) => (typeof cell === "string" ? `"${isFormula(cell) ? "'" : ""}${cell.replaceAll('"', '""')}"` : cell);
  const lines = [columns, ...rows.map((row) => row.cells)].map((cells) => `${cells.map(field).join(",")}\r\n`);
  saveFile("kgqa.csv", "text/csv", ["\ufeff", lines.join("")]);
}
