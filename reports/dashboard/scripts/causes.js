// What changed behind a finding: the functions of a regression, and the tensors of a drift.

const MOST_SUSPECTS_UP_FRONT = 3;

function diffView(diff) {
  const looks = { "+": ".is-pass", "-": ".is-new", "@": ".quiet" };
  return h(
    "pre.diff",
    { tabindex: 0 },
    diff.split("\n").map((line) => h(`span${looks[line[0]] ?? ""}`, line + "\n")),
  );
}

function suspectsCard({ suspects = [], suspects_note: note }) {
  const item = ({ file, name, line, evidence, diff }, index) =>
    h(
      "details.fold",
      { open: index === 0 },
      h(
        "summary",
        h("code.title", `${index + 1}. ${name}`),
        h("span.quiet", `${file}:${line} · ${evidence}`),
      ),
      diffView(diff),
    );
  const items = suspects.map(item);
  const rest = items.splice(MOST_SUSPECTS_UP_FRONT);
  return card(
    "Suspects",
    null,
    h("p.hint", capitalised(note), "."),
    items,
    rest.length > 0 && h("details.fold", h("summary.quiet", `${number(rest.length)} more`), rest),
  );
}

function differencesOfDrift({ differences, baseline, build }) {
  const entry = ({ tensor, what, before, after, size }) =>
    h(
      "li",
      h("p", h("strong", capitalised(what)), ": ", tensor),
      h(
        "dl.sheet",
        [h("dt", baseline), h("dd", h("code", before))],
        [h("dt", build), h("dd", h("code", after))],
        size && [h("dt", "Size"), h("dd", size)],
      ),
    );
  return card("What changed", null, h("ol.differences", differences.map(entry)));
}
