// The small parts that several views share.

const PAGE_SIZE = 50;

function sign(text) {
  return h("span.sign", { "aria-hidden": "true" }, text);
}

function pill(look, word = LOOKS[look].word, text = LOOKS[look].sign) {
  return h(`span.pill.is-${look}`, sign(text), word);
}

function verdictPill(verdict) {
  return pill(VERDICTS[verdict].look, VERDICTS[verdict].word, VERDICTS[verdict].sign);
}

function card(title, aside, ...body) {
  return h("section.card", h("div.card-head", h("h2", title), aside), body);
}

function nothing(...text) {
  return h("p.nothing", text);
}

/** A long id may break before a slash. */
function caseId(id) {
  return h(
    "code.id",
    id.split("/").map((part, i) => (i ? [h("wbr"), "/" + part] : part)),
  );
}

/** A table that scrolls sideways where it must. A heading is a text or a `th`. */
function dataTable(headings, rows) {
  const head = headings.map((heading) =>
    heading instanceof Node ? heading : h("th", { scope: "col" }, heading),
  );
  return h("div.scroller", { tabindex: 0 }, h("table.data", h("thead", h("tr", head)), h("tbody", rows)));
}

function copyButton(text) {
  const onclick = async ({ target }) => {
    try {
      await navigator.clipboard.writeText(text);
      target.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(target.closest(".step, .card").querySelector("pre"));
      target.textContent = "Selected";
    }
    setTimeout(() => (target.textContent = "Copy"), 1500);
  };
  return h("button", { onclick, "aria-live": "polite" }, "Copy");
}

/** Options are [value, text]. A value that the address has and the options lack is still shown. */
function menu(label, options, chosen, onchoice) {
  const all = options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]];
  const select = h(
    "select",
    { onchange: () => onchoice(select.value), "aria-label": label },
    all.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
  return select;
}

/**
 * A search box and menus over a list. Each menu is [key in the address, label, options]. `draw` makes the list
 * from the address, and runs again on every change, while the controls keep the focus.
 */
function filtered(placeholder, menus, draw) {
  const list = h("div", draw());
  const change = (changes) => {
    amendAddress(changes);
    fill(list, draw());
  };
  const oninput = ({ target }) => change({ q: target.value });
  const search = h("input", {
    type: "search",
    id: "search",
    value: address().q,
    placeholder,
    "aria-label": "Search",
    oninput,
  });
  const controls = menus.map(([key, label, options]) =>
    menu(label, options, address()[key] ?? "", (value) => change({ [key]: value })),
  );
  return [h("div.filters", { role: "search" }, search, controls), list];
}

function menuOf(key, label, values) {
  return [key, label, [["", `Any ${label.toLowerCase()}`], ...values.map((value) => [value, value])]];
}

/** The position of the first item on the page that the address asks for. */
function pageStart() {
  return (Math.max(parseInt(address().page) || 1, 1) - 1) * PAGE_SIZE;
}

function pager(total, noun) {
  const start = pageStart();
  const page = start / PAGE_SIZE + 1;
  const last = Math.max(Math.ceil(total / PAGE_SIZE), 1);
  const step = (to, text, id) =>
    to >= 1 && to <= last
      ? h("a.button", { href: linkWith({ page: to }), id }, text)
      : h("span.button.off", text);
  const range =
    last > 1 && start < total ? `${number(start + 1)}–${number(Math.min(start + PAGE_SIZE, total))} of ` : "";
  return h(
    "div.pager",
    h("span", { role: "status" }, range + counted(total, noun)),
    (last > 1 || page > 1) && [
      step(Math.min(page - 1, last), "‹ Previous", "previous"),
      step(page + 1, "Next ›", "next"),
    ],
  );
}

/** A row for one case, which opens to show what each build said. Each side is [label, outcome or null]. */
function caseRow(id, cell, sides, ...more) {
  const told = sides.filter(([, outcome]) => outcome && outcome !== PASS);
  const account = ([label, { status, symptom, known, flaky, detail }]) => [
    h(
      "p",
      h("strong", label),
      `: ${status}`,
      known && `, known as ${known}`,
      flaky && `; another attempt gave ${flaky}`,
    ),
    (detail || symptom) && h("pre", detail || symptom),
    detail === undefined && h("p.quiet", "The whole message is in results.jsonl."),
  ];
  const word = ({ status, flaky }) =>
    flaky ? `${status}, flaky` : status === "skipped" ? "not run" : status;
  return h(
    "tr.result",
    h("td.case", told.length ? h("details", h("summary", caseId(id)), told.map(account)) : caseId(id)),
    h("td.quiet.tight", reachOf([cell])),
    sides.map(([label, outcome]) =>
      h(
        "td.tight",
        { "data-build": visible(label) },
        outcome ? pill(lookOfOutcome(outcome), word(outcome)) : h("span.quiet", "no result"),
      ),
    ),
    more,
  );
}
