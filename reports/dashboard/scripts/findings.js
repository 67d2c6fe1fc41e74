// The list of findings, with its search and filters.

function byUrgency(run, findings) {
  const rank = (finding) =>
    (finding.blocks ? 0 : run.deciding.includes(finding.build) ? 10 : 20) +
    STANDINGS.indexOf(finding.standing);
  return [...findings].sort((a, b) => rank(a) - rank(b));
}

function standingPill(finding) {
  return pill(
    finding.standing,
    finding.standing === "new" && finding.kind === "regression" ? "Regression" : undefined,
  );
}

/** What sets a finding apart at a glance: its builds, its reach, its size and its age. */
function findingFacts(run, finding) {
  const compares = finding.baseline && !["failure", "flaky"].includes(finding.kind);
  const facts = [
    compares ? `${finding.baseline} → ${finding.build}` : finding.build,
    reachOf(run.cells.filter((cell) => finding.cells.includes(cell.id))),
    finding.locations ? counted(finding.locations.length, "place") : counted(finding.cases, "case"),
    finding.inherited && `also in ${finding.baseline}`,
    finding.waived && "waived",
    finding.thread && trend.nights.length > 1 && `first seen ${finding.thread.first_seen}`,
    finding.blocks && h("strong.blocks", "fails the run"),
  ];
  return h(
    "ul.facts",
    facts.filter(Boolean).map((fact) => h("li", fact)),
  );
}

function findingList(run, findings) {
  const item = (finding) =>
    h(
      "li",
      standingPill(finding),
      h(
        "div",
        h("a.title", { href: linkTo("finding", { n: finding.index }) }, finding.title),
        finding.symptom && h("code.symptom", finding.symptom),
        findingFacts(run, finding),
      ),
    );
  return h("ol.findings", findings.map(item));
}

function findingsView(run) {
  const draw = () => {
    const { q = "", standing, build, suite, setting } = address();
    const terms = q.toLowerCase().split(/\s+/);
    const tiles = run.cells
      .filter((cell) => !setting || cell.setting === setting)
      .flatMap((cell) => cell.tiles.filter((tile) => !suite || tile.suite === suite));
    const placed = new Set(tiles.flatMap((tile) => tile.findings));
    const found = byUrgency(run, run.findings).filter((finding) => {
      const { title, kind, symptom, minimal, known, diagnosis, model, locations = [] } = finding;
      const text = [
        title,
        kind,
        symptom,
        minimal,
        known,
        diagnosis,
        model,
        finding.build,
        locations.map((at) => at.file),
      ]
        .join(" ")
        .toLowerCase();
      return (
        (!standing || finding.standing === standing) &&
        (!build || finding.build === build) &&
        ((!suite && !setting) || placed.has(finding)) &&
        terms.every((term) => text.includes(term))
      );
    });
    const shown = found.slice(pageStart(), pageStart() + PAGE_SIZE);
    const cases = h("a", { href: linkTo("cases", { build, suite, setting }) }, "See the cases ›");
    return card(
      "Findings",
      cases,
      shown.length
        ? findingList(run, shown)
        : nothing(run.findings.length ? "No finding matches." : "This run has no findings."),
      pager(found.length, "finding"),
    );
  };
  const standings = [
    "standing",
    "Kind",
    [["", "Any kind"], ...STANDINGS.map((name) => [name, LOOKS[name].word])],
  ];
  return filtered("Search titles, messages and case ids", [standings, ...placeMenus(run)], draw);
}

function placeMenus(run) {
  const settings = [...grouped(run.cells, (cell) => cell.setting)].map(([setting, cells]) => [
    setting,
    reachOf(cells),
  ]);
  return [
    menuOf(
      "build",
      "Build",
      run.builds.map((build) => build.label),
    ),
    menuOf("suite", "Suite", run.suites),
    ["setting", "Backend and ranks", [["", "Any backend"], ...settings]],
  ];
}
