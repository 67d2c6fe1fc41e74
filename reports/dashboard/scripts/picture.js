// Expected against actual values on each rank.

const formOf = ({ dtype, shape }) => `${dtype}[${shape.join(", ")}]`;

function excerptGrid(side, excerpt, marks) {
  const { rows, values, shape, first_column: first } = excerpt;
  const width = values.length / rows.length;
  const element = (at) =>
    marks.includes(at)
      ? h(
          `td.marked.is-${side === "Actual" ? "new" : "fixed"}`,
          side === "Actual" && h("span.sign", "≠"),
          values[at],
        )
      : h("td", values[at]);
  const across = (cell) => Array.from({ length: width }, (_, column) => cell(column));
  const grid = h(
    "table.values",
    shape.length > 0 &&
      h(
        "tr",
        shape.length > 1 && h("th"),
        across((column) => h("th", { scope: "col" }, first + column)),
      ),
    rows.map((index, row) =>
      h(
        "tr",
        shape.length > 1 && h("th", { scope: "row" }, index),
        across((column) => element(row * width + column)),
      ),
    ),
  );
  return h(
    "figure",
    h("figcaption", h("strong", side), " ", formOf(excerpt)),
    values.length ? h("div.scroller", grid) : h("p.quiet", "No elements"),
  );
}

function picturePanel({ title, expected, actual, differing, marks }) {
  const elements = actual.shape.reduce((product, extent) => product * extent, 1);
  const state =
    formOf(expected) !== formOf(actual)
      ? pill("new", expected.dtype === actual.dtype ? "wrong shape" : "wrong type")
      : differing
        ? pill("new", `${number(differing)} of ${number(elements)} differ`)
        : pill("pass", "right");
  return h(
    "div.panel",
    h(
      "h3",
      title,
      state,
      actual.values.length < elements &&
        h("span.quiet", `${actual.values.length} of ${number(elements)} elements shown`),
    ),
    h("div.sides", excerptGrid("Expected", expected, marks), excerptGrid("Actual", actual, marks)),
  );
}

function pictureCard(picture) {
  return card(
    "Expected against actual",
    h("span.quiet", "in the smallest case; ≠ marks a wrong element"),
    h("div.panels", picture.map(picturePanel)),
  );
}
