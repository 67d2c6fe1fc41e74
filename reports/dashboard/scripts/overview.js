// The first screen: can we ship this build?

const MOST_FINDINGS_UP_FRONT = 8;

function verdictBanner(run) {
  const { look, sign: mark, answer } = run.only_scanned ? ONLY_SCANNED : VERDICTS[run.verdict];
  const gated = run.builds.some((build) => build.gates);
  const deciding = run.findings.filter((finding) => run.deciding.includes(finding.build));
  const baselines = distinct(deciding.map((finding) => finding.baseline).filter(Boolean));
  const resultsIn = (cells) =>
    sum(cells.flatMap((cell) => STATUSES.slice(0, -1).map((status) => cell.counts[status])));
  const worst = byUrgency(run, run.findings).find((finding) => finding.blocks);
  const facts = [
    counted(resultsIn(run.cells.filter((cell) => !isOnStandIn(cell))), "result"),
    run.cells.some(isOnStandIn) && `${number(resultsIn(run.cells.filter(isOnStandIn)))} ${ON_STAND_IN}`,
    baselines.length > 0 && `compared with ${baselines.join(", ")}`,
    run.policy?.strict && "strict",
    run.policy?.fail_on.length > 0 && `fails on ${run.policy.fail_on.join(", ")}`,
    moment(run.started),
    worst &&
      run.coverage?.changed > 0 &&
      h(
        "a",
        { href: linkTo("coverage") },
        `${number(run.coverage.entered)} of ${counted(run.coverage.changed, "changed function")} entered`,
      ),
  ];
  return h(
    `section.verdict.is-${look}`,
    h("span.seal", { "aria-hidden": "true" }, mark),
    h(
      "div",
      h("h1", gated || run.verdict !== "ok" ? answer : "No verdict"),
      h(
        "p",
        capitalised(run.reason),
        ".",
        run.verdict === "fail" && run.not_run.length > 0 && " Some work was also left undone.",
      ),
      worst &&
        h(
          "p.worst",
          "Start with: ",
          h("a.title", { href: linkTo("finding", { n: worst.index }) }, worst.title),
          " ",
          severityPill(worst),
        ),
    ),
    h(
      "ul.facts",
      facts.filter(Boolean).map((fact) => h("li", fact)),
    ),
  );
}

function countTiles(run) {
  const build = run.deciding.length === 1 ? run.deciding[0] : "";
  const findings = run.findings.filter((finding) => run.deciding.includes(finding.build));
  const tile = (look, count, note, href) =>
    h(
      `a.count.is-${look}${count ? "" : ".is-zero"}`,
      { href },
      h("span.count-name", sign(LOOKS[look].sign), LOOKS[look].word),
      h("b", typeof count === "number" ? number(count) : count),
      h("small", note),
    );
  const ofStanding = (standing) => {
    const those = findings.filter((finding) => finding.standing === standing);
    const note = those.length
      ? `in ${counted(sum(those.map((finding) => finding.cases)), "case")}`
      : "no findings";
    return tile(standing, those.length, note, linkTo("findings", { standing, build }));
  };
  const cells = run.cells.filter((cell) => run.deciding.includes(cell.build.label));
  const skipped = sum(cells.map((cell) => cell.counts.skipped));
  const why = !run.complete
    ? "the run did not finish"
    : run.not_run.length
      ? "work left undone"
      : skipped
        ? "cases, none required"
        : "no cases";
  return h(
    "nav.counts",
    { "aria-label": `Findings in ${run.deciding.join(", ")}` },
    ["new", "fixed", "known", "drift", "flaky"].map(ofStanding),
    tile(
      "unrun",
      run.complete ? skipped : `${number(skipped)}+`,
      why,
      linkTo("cases", { status: "skipped", build }),
    ),
  );
}

function buildsTable(run) {
  const row = (cells) => {
    const { build } = cells[0];
    const total = (...statuses) =>
      h("td.figure", number(sum(cells.flatMap((cell) => statuses.map((status) => cell.counts[status])))));
    const makeup = [
      build.version,
      ...Object.entries(build.packages ?? {}).map((entry) => entry.join(" ")),
      build.python && `Python ${build.python}`,
      /^[0-9a-f]{7}/.test(build.commit) && build.commit.slice(0, 10),
      ...distinct(cells.map((cell) => (isOnStandIn(cell) ? `nccl ${ON_STAND_IN}` : cell.evidence?.device))),
    ];
    return h(
      "tr",
      h(
        "th.tight",
        { scope: "row" },
        h("a", { href: linkTo("findings", { build: build.label }) }, build.label),
        build.gates && h("span.tag", "gates"),
      ),
      h("td.quiet.roomy", build.problem ?? makeup.filter(Boolean).join(" · ")),
      [["pass"], FAILURES, ["unsupported"], ["skipped"]].map((statuses) => total(...statuses)),
    );
  };
  const figures = ["Pass", "Fail", "Unsupported", "Not run"].map((name) =>
    h("th.figure", { scope: "col" }, name),
  );
  const rows = grouped(run.cells, (cell) => `${isOnStandIn(cell)} ${cell.build.label}`);
  return dataTable(["Build", "Made of", ...figures], [...rows.values()].map(row));
}

function notesCard(title, lines) {
  const given = lines.flat().filter(Boolean);
  return (
    given.length > 0 &&
    card(
      title,
      null,
      h(
        "ul.notes",
        given.map((line) => h("li", line)),
      ),
    )
  );
}

function overviewView(run) {
  const urgent = byUrgency(run, run.findings).filter(
    (finding) => finding.blocks || (finding.standing !== "known" && run.deciding.includes(finding.build)),
  );
  const all = h("a", { href: linkTo("findings") }, `All findings (${number(run.findings.length)}) ›`);
  const scan =
    run.scan &&
    `Scanned ${counted(run.scan.files, "file")}; ${counted(run.scan.unresolved, "use")} could not be resolved.`;
  return [
    verdictBanner(run),
    countTiles(run),
    card("Suites", heatLegend(), heatMap(run)),
    urgent.length > 0 &&
      card(
        `What changed in ${run.deciding.join(", ")}`,
        all,
        findingList(run, urgent.slice(0, MOST_FINDINGS_UP_FRONT)),
      ),
    run.coverage &&
      coverageCard(
        run.coverage,
        run.coverage.missed?.length > 0 && h("a", { href: linkTo("coverage") }, "What was not entered ›"),
      ),
    run.rerun &&
      h("section.card", step("Rerun what failed", "Only the cases behind the new findings.", run.rerun)),
    notesCard("Not run", [
      run.undone,
      !run.complete && !run.not_run.length && "The run did not finish; --resume continues it.",
    ]),
    card("Builds", null, buildsTable(run)),
    notesCard("Notes", [
      run.caveats,
      run.entry_notes,
      run.patch_notes,
      scan,
      run.scan?.skipped.map((line) => `Not read: ${line}`),
    ]),
  ];
}
