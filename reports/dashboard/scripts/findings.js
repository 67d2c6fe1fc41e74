// The list of findings, with its search and filters.

/** Equals keep the run's order: those that touch the user's code first, and then by severity. */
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

/** Drift is not wrong, and a fix does no harm. */
function severityPill({ kind, severity, status }) {
  if (!SEVERITIES[severity] || kind === "drift" || kind === "fixed") return null;
  if (severity === "silent" && status === "pass") return h("span.pill.is-drift", "Other bits");
  return h(`span.pill.is-${severity === "silent" ? "new.is-silent" : "unsupported"}`, SEVERITIES[severity]);
}

/** A feature that only some of its cases use is drawn fainter than one that it needs. */
function featureTags({ features = [], needs = [], yours }) {
  const tag = (name) =>
    needs.flat().includes(name)
      ? h("li.feature", name)
      : h("li.feature.is-incidental", { title: "Some of its cases use it" }, `also ${name}`);
  return (
    (yours || features.length > 0) &&
    h(
      "ul.features",
      { "aria-label": "Features" },
      yours && h("li.feature.is-yours", "your code"),
      features.map(tag),
    )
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
      h("div.pills", standingPill(finding), severityPill(finding)),
      h(
        "div",
        h("a.title", { href: linkTo("finding", { n: finding.index }) }, finding.title),
        finding.symptom &&
          h("code.symptom", (finding.kind === "drift" && finding.diagnosis) || finding.symptom),
        h("div.about", findingFacts(run, finding), featureTags(finding)),
      ),
    );
  return h("ol.findings", findings.map(item));
}

function findingsView(run) {
  const draw = () => {
    const { q = "", standing, severity, feature, build, suite, setting } = address();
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
        finding.features,
        locations.map((at) => at.file),
      ]
        .join(" ")
        .toLowerCase();
      return (
        (!standing || finding.standing === standing) &&
        (!severity || (finding.severity === severity && severityPill(finding))) &&
        (!feature || finding.features?.includes(feature)) &&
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
  const severities = ["severity", "Severity", [["", "Any severity"], ...Object.entries(SEVERITIES)]];
  const features = run.features.length ? [menuOf("feature", "Feature", run.features)] : [];
  const menus = [standings, severities, ...features, ...placeMenus(run)];
  return filtered("Search titles, messages and case ids", menus, draw);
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
