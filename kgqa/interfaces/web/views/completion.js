// Offers names beneath an input as one types. `open` gets the entity that was picked, if its name is all there is.
const TYPING_PAUSE = 80;
let completingInputs = 0;

function completeNames(input, open) {
  const box = make("ul", { id: `names-${completingInputs++}`, role: "listbox", "aria-label": "Names", hidden: "" });
  let offered = [], active = -1, timer, request;
  fill(input, { role: "combobox", autocomplete: "off", "aria-autocomplete": "list", "aria-expanded": false, "aria-controls": box.id }, []);
  input.after(box);

  function offer(found) {
    offered = found;
    box.replaceChildren(...found.map((each, at) => make("li",
      { id: `${box.id}-${at}`, role: "option", onmousedown: (event) => event.preventDefault(), onclick: () => pick(each) },
      make("bdi", {}, each.text), " ", make("small", {}, each.kind))));
    box.hidden = !found.length;
    input.setAttribute("aria-expanded", !box.hidden);
    activate(-1);
  }

  function activate(at) {
    active = at;
    [...box.children].forEach((option, place) => option.setAttribute("aria-selected", place === at));
    input.setAttribute("aria-activedescendant", box.children[at]?.id ?? "");
  }

  function close() {
    clearTimeout(timer);
    request?.abort();
    offer([]);
  }

  function pick(found) {
    const before = [...input.value].slice(0, found.start).join(""); // The server counts code points.
    input.value = before + found.text;
    close();
    if (!before.trim()) open(found);
  }

  input.addEventListener("input", () => {
    clearTimeout(timer);
    request?.abort();
    if (!/[\p{L}\p{N}]$/u.test(input.value)) return offer([]);
    activate(-1);
    timer = setTimeout(() => {
      request = new AbortController();
      call("complete", { text: input.value }, request.signal).then(offer, () => {}); // Asking will show what is wrong.
    }, TYPING_PAUSE);
  });
  input.addEventListener("keydown", (event) => {
    const stops = offered.length + 1, move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (box.hidden || event.isComposing) return;
    if (move) activate(((active + 1 + move + stops) % stops) - 1);
    else if (event.key === "Enter" && active >= 0) pick(offered[active]);
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
  });
  input.addEventListener("blur", close);
  input.form.addEventListener("submit", close);
}
