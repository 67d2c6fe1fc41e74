// Which build to use: the defects of each, as far as they concern the features that a team uses.

const DEFECT_STATES = {
  present: { look: "new", sign: "✕", word: "Has it" },
  absent: { look: "pass", sign: "✓", word: "No" },
  untested: { look: "unrun", sign: "∅", word: "Cannot tell" },
};

const featuresUsed = () => address().uses?.split(",") ?? [];

/** A defect concerns a team that uses all the features of one of its cases. */
function concerns(defect, used) {
  return !used.length || defect.needs.some((set) => set.every((name) => used.includes(name)));
}

function featureChoice(run) {
  const used = featuresUsed();
  const box = (name, index) => {
    const others = used.filter((one) => one !== name);
    const onchange = ({ target }) =>
      (location.hash = linkWith({ uses: (target.checked ? [...others, name] : others).join(",") }));
    const attributes = { type: "checkbox", id: `feature-${index}`, checked: used.includes(name), onchange };
    return h("label.choice", h("input", attributes), name);
  };
  return h("fieldset.choices", h("legend", "We use"), distinct([...run.features, ...used]).map(box));
}

function releaseTotals(run, labels, defects) {
  const row = (label, column) => {
    const having = (state) => defects.filter((defect) => defect.states[column] === state);
    const severities = having("present").map((defect) => run.findings[defect.finding].severity);
    const figure = (count) => h(`td.figure${count ? "" : ".quiet"}`, number(count));
    return h(
      "tr",
      h("th.tight", { scope: "row" }, label),
      h("td.figure", h("strong", number(severities.length))),
      Object.keys(SEVERITIES).map((name) => figure(severities.filter((one) => one === name).length)),
      figure(having("untested").length),
    );
  };
  const figures = ["Defects", ...Object.values(SEVERITIES), DEFECT_STATES.untested.word].map((name) =>
    h("th.figure", { scope: "col" }, name),
  );
  return dataTable(["Build", ...figures], labels.map(row));
}

function defectRow(run, labels, { finding: n, states, began, fixed, way_round: wayRound, change, needs }) {
  const finding = run.findings[n];
  const dates = [
    began ? `began in ${began}` : `already in ${labels[states.indexOf("present")]}`,
    fixed ? `fixed in ${fixed}` : "no fix known",
    needs.flat().length > 0 && `needs ${needsInWords(needs)}`,
    run.cells.some((cell) => isOnStandIn(cell) && finding.cells.includes(cell.id)) && ON_STAND_IN,
  ];
  const state = (name, column) => {
    const { look, word, sign } = DEFECT_STATES[name];
    return h("td.tight", { "data-build": visible(labels[column]) }, pill(look, word, sign));
  };
  return h(
    "tr.result",
    h(
      "td.case.defect",
      h("p", h("a.title", { href: linkTo("finding", { n }) }, finding.title), " ", severityPill(finding)),
      h("ul.facts", dates.filter(Boolean).map((fact) => h("li", fact))),
      wayRound && h("details", h("summary", `The nearest case passes ${change}`), caseId(wayRound)),
    ),
    states.map(state),
  );
}

function releasesView(run) {
  if (!run.defects) throw new Error("This takes a run over several builds, in which one has a defect.");
  const labels = run.builds.filter((build) => !build.stock_of).map((build) => build.label);
  const concerning = run.defects.filter((defect) => concerns(defect, featuresUsed()));
  const draw = () => {
    const { q = "", severity, show } = address();
    const terms = q.toLowerCase().split(/\s+/);
    const found = concerning.filter(({ finding: n, states }) => {
      const { title, minimal, severity: own } = run.findings[n];
      return (
        (!severity || own === severity) &&
        (!show || (states.includes("present") && states.includes("absent"))) &&
        terms.every((term) => `${title} ${minimal}`.toLowerCase().includes(term))
      );
    });
    const rows = found.slice(pageStart(), pageStart() + PAGE_SIZE).map((one) => defectRow(run, labels, one));
    return card(
      "Defects by release",
      h("span.quiet", "the most harmful first"),
      rows.length ? dataTable(["Defect", ...labels], rows) : nothing("No defect of this run matches."),
      pager(found.length, "defect"),
    );
  };
  const menus = [
    ["severity", "Severity", [["", "Any severity"], ...Object.entries(SEVERITIES)]],
    ["show", "Builds", [["", "On any build"], ["differs", "Builds differ"]]],
  ];
  return [
    card(
      "Which build should I use?",
      h("span.quiet", "It counts only what this run's cases found"),
      featureChoice(run),
      releaseTotals(run, labels, concerning),
    ),
    filtered("Search titles and case ids", menus, draw),
  ];
}
