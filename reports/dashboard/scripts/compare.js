// Any two builds side by side.

let lastComparison = { key: null };

/** Every build of every night, oldest first. In the address, one is "NIGHT/LABEL", or "LABEL" for a single run. */
function comparableBuilds(run) {
  if (!trend) return run.builds.map(({ label }) => ({ key: label, night: "", label, text: label }));
  return trend.nights.flatMap(({ id, name, builds }) =>
    builds.map((label) => ({ key: `${id}/${label}`, night: id, label, text: `${name}: ${label}` })),
  );
}

function passBar(passed, ran) {
  if (!ran) return h("td", pill("unrun"));
  const filled = h("span");
  filled.style.width = `${(100 * passed) / ran}%`;
  return h(
    "td.tight",
    h("span.bar", { "aria-hidden": "true" }, filled),
    number(passed),
    h("span.quiet", ` of ${number(ran)} pass`),
  );
}

function suitesCompared({ suites, sides }) {
  const row = ([suite, { ran, passed, changes }]) =>
    h(
      "tr",
      h("th", { scope: "row" }, suite),
      [0, 1].map((side) => passBar(passed[side], ran[side])),
      CHANGES.map(({ key, look, mark }, i) =>
        h(
          "td.figure",
          changes[i]
            ? h(
                "a.plain",
                { href: linkWith({ suite, change: key, q: "" }) },
                pill(look, number(changes[i]), mark),
              )
            : h("span.quiet", "0"),
        ),
      ),
    );
  const headings = [
    "Suite",
    ...sides.map((side) => side.text),
    ...CHANGES.map(({ word }) => h("th.figure", { scope: "col" }, word)),
  ];
  return dataTable(headings, [...suites].sort(([one], [other]) => one.localeCompare(other)).map(row));
}

function differencesCard({ pairs, sides }) {
  const { q, suite, change } = address();
  const searches = sides.map(({ table }) => new Search(table, q));
  const start = pageStart();
  const rows = [];
  let total = 0;
  CHANGES.forEach(({ key, word }, wanted) => {
    for (const { cell, columns, differences } of change && change !== key ? [] : pairs) {
      let at = 0;
      const codeOf = (side) => columns[side]?.codes[differences[at + side]];
      const isFound = (search, side) =>
        differences[at + side] >= 0 &&
        search.termsIn(columns[side].sheet, differences[at + side], codeOf(side)) === search.all;
      for (; at < differences.length; at += 3) {
        if (differences[at + 2] !== wanted) continue;
        const holder = differences[at] >= 0 ? 0 : 1;
        const { sheet } = columns[holder];
        if ((suite && sheet.suiteOf(differences[at + holder]) !== suite) || !searches.some(isFound)) continue;
        if (total++ < start || rows.length === PAGE_SIZE) continue;
        const outcomes = sides.map(({ text, table }, side) => [text, table.outcomeOf(codeOf(side))]);
        rows.push(caseRow(sheet.idOf(differences[at + holder]), cell, outcomes, h("td.tight", word)));
      }
    }
  });
  const headings = ["Case", "Backend", ...sides.map((side) => side.text), "Change"];
  const none = nothing(
    q || suite || change ? "No difference matches." : "The two builds agree on every case.",
  );
  return card(
    "Differences",
    null,
    rows.length ? dataTable(headings, rows) : none,
    pager(total, "difference"),
  );
}

async function compareView(run) {
  const builds = comparableBuilds(run);
  if (builds.length < 2)
    return h(
      "section.card",
      nothing(
        "There is only one build here. To compare it with another run's, use ",
        h("code", "rankdiff report OLD NEW --out DIR"),
        ".",
      ),
    );
  const deciding = Math.max(
    builds.findLastIndex(({ night, label }) => night === run.night && run.deciding.includes(label)),
    1,
  );
  const earlier = builds.findLast(({ label }, i) => i < deciding && !label.endsWith("~stock"));
  const usual = [earlier ?? builds[deciding - 1], builds[deciding]];
  const chosen = ["a", "b"].map((side, i) => {
    const key = address()[side];
    const build = key ? builds.find((one) => one.key === key) : usual[i];
    if (!build) throw new Error(`There is no build '${key}' here.`);
    return build;
  });
  const [a, b] = chosen.map((build) => build.key);
  if (lastComparison.key !== `${a}\n${b}`) {
    const sides = await Promise.all(
      chosen.map(async (build) => ({
        ...build,
        run: await loadRun(build.night),
        table: await loadTable(build.night),
      })),
    );
    lastComparison = Object.assign(new Comparison(...sides), { key: `${a}\n${b}` });
  }
  const comparison = lastComparison;
  const picker = (side, label, key) => {
    const select = menu(
      label,
      builds.map((build) => [build.key, build.text]),
      key,
      (value) => (location.hash = linkWith({ a, b, [side]: value })),
    );
    select.id = `build-${side}`;
    return h("label", label, select);
  };
  const caveats = [
    distinct(comparison.sides.map((side) => side.run.specification)).length > 1 &&
      "The runs were judged by different revisions of the specification, which may itself change a result.",
    !comparison.comparesBits &&
      "The runs' digests are of different schemes, so the bits of passes are not compared.",
  ];
  const changes = ["change", "Change", [["", "Any change"], ...CHANGES.map(({ key, word }) => [key, word])]];
  return [
    h(
      "div.pickers",
      picker("a", "Before", a),
      h("a.button", { href: linkWith({ a: b, b: a }), id: "swap", "aria-label": "Swap the builds" }, "⇄"),
      picker("b", "After", b),
    ),
    notesCard("Notes", caveats),
    card("Side by side", null, suitesCompared(comparison)),
    filtered(
      "Search the differences",
      [changes, menuOf("suite", "Suite", [...comparison.suites.keys()].sort())],
      () => differencesCard(comparison),
    ),
  ];
}
