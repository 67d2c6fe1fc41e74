// Suites by builds, backends and world sizes.

/** One column a cell, but a backend that ran at no world size takes only one. */
function heatColumns(cells) {
  const idle = cells.every((cell) =>
    STATUSES.every((status) => status === "skipped" || !cell.counts[status]),
  );
  return idle ? [cells] : cells.map((cell) => [cell]);
}

/** What a suite came to in a column: its look, and the number of cases that earn it that look. */
function heatOf(run, cells, suite) {
  const tiles = cells.flatMap((cell) => cell.tiles.filter((tile) => tile.suite === suite));
  const counts = STATUSES.map((_, i) => sum(tiles.map((tile) => tile.counts[i])));
  const findings = distinct(tiles.flatMap((tile) => tile.findings));
  const [total, failing, skipped] = [sum(counts), sum(counts.slice(1, 5)), counts.at(-1)];
  const casesOf = (standing) => {
    const those = findings.filter((finding) => finding.standing === standing);
    return Math.min(sum(those.map((one) => one.spread?.[cells[0].id]?.[suite] ?? one.cases)), total);
  };
  // A failure is known only if something says so: a run that was killed has no findings.
  const unexplained = findings.some((finding) => finding.inherited)
    ? 0
    : sum(tiles.map((tile) => tile.unlisted));
  const [look, count] = [
    ["new", casesOf("new") || unexplained],
    ["flaky", casesOf("flaky")],
    ["known", failing || casesOf("known")],
    ["drift", casesOf("drift")],
    ["pass", counts[0]],
    ["unsupported", counts[5]],
  ].find(([, cases]) => cases > 0) ?? ["unrun", skipped];
  const reason = tiles.find((tile) => tile.skip_reason)?.skip_reason ?? cells[0].skip_reason;
  const missing = !total && (cells[0].driver === "scan") === (suite === "scan") && (!run.complete || reason);
  return {
    look,
    count,
    counts,
    total,
    skipped,
    findings,
    reason,
    missing,
    fixed: casesOf("fixed"),
    drift: casesOf("drift"),
  };
}

function heatTile(run, cells, suite) {
  const { look, count, counts, total, skipped, findings, reason, missing, fixed, drift } = heatOf(
    run,
    cells,
    suite,
  );
  const siblings = run.cells.filter((cell) => cell.setting === cells[0].setting);
  const asked =
    !run.complete ||
    !siblings.some((cell) => cell.tiles.length) ||
    siblings.some((cell) => cell.tiles.some((tile) => tile.suite === suite));
  if (!total && !(missing && asked))
    return h("td", h("span.tile.is-none", { role: "img", "aria-label": "no cases" }, "·"));

  const partial = look !== "unrun" && (skipped > 0 || !run.complete);
  const build = cells[0].build.label;
  const account = [
    `${suite} on ${build}, ${reachOf(cells)}: ${LOOKS[look].word.toLowerCase()}`,
    countsInWords(counts),
    fixed && `${counted(fixed, "case")} fixed`,
    drift && `${counted(drift, "case")} with drift`,
    reason ?? (!run.complete && "the run did not finish"),
  ];
  const title = visible(account.filter(Boolean).join(". "));
  const href = linkTo(findings.length ? "findings" : "cases", {
    build,
    suite,
    setting: cells.length === 1 && cells[0].setting,
    status: look === "unrun" && "skipped",
  });
  const under = partial
    ? skipped
      ? `${brief(skipped)} not run`
      : "so far"
    : count < total && `of ${brief(total)}`;
  return h(
    "td",
    h(
      `a.tile.is-${look}${partial ? ".is-partial" : ""}`,
      { href, title, "aria-label": title, tabindex: -1 },
      look === "unrun"
        ? h("small", "not run")
        : [h("b", sign(LOOKS[look].sign), brief(count)), under && h("small", under)],
      fixed > 0 && h("span.corner.is-fixed", LOOKS.fixed.sign),
      drift > 0 && look !== "drift" && h("span.corner.is-drift", LOOKS.drift.sign),
      look === "known" && h("span.share", { style: `width: ${(100 * count) / total}%` }),
    ),
  );
}

/** The map is one stop for the Tab key, and the arrow keys move within it. */
function moveInHeatMap(event) {
  const [down, right] =
    { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key] ?? [];
  const from = event.target.closest("td");
  if (down === undefined || !from || event.altKey || event.metaKey) return;
  event.preventDefault();
  const { rows } = from.closest("table");
  for (let step = 1; ; step++) {
    const to = rows[from.parentElement.rowIndex + step * down]?.cells[from.cellIndex + step * right];
    if (to?.tagName !== "TD") return;
    const tile = to.querySelector("a");
    if (!tile) continue;
    [event.target.tabIndex, tile.tabIndex] = [-1, 0];
    return tile.focus();
  }
}

function heatLegend() {
  const meanings = {
    pass: "pass",
    new: "new failure",
    known: "known failure",
    fixed: "fixed",
    drift: "drift",
    flaky: "flaky",
    unsupported: "unsupported",
    unrun: "not run",
  };
  return h(
    "ul.legend",
    Object.entries(meanings).map(([look, word]) =>
      h("li", h(`span.swatch.is-${look}`, sign(look === "unrun" ? "" : LOOKS[look].sign)), word),
    ),
  );
}

function heatMap(run) {
  if (!run.suites.length) return nothing("This run holds no results.");
  const builds = [...grouped(run.cells, (cell) => cell.build.label).values()].map((cells) => ({
    build: cells[0].build,
    backends: [...grouped(cells, (cell) => `${cell.driver}/${cell.backend}`).values()].map(heatColumns),
  }));
  const gap = (tag, attributes) => h(`${tag}.gap`, { "aria-hidden": "true", ...attributes });
  const across = (cellsOf) => builds.map((one, i) => [i > 0 && gap("td"), cellsOf(one)]);
  const heading = (kind, colspan, ...text) => h(`th.${kind}`, { scope: "colgroup", colspan }, text);
  const row = (name, cells) => h("tr", h("th.suite", { scope: "row" }, name), cells);
  const table = h(
    "table.heat",
    { onkeydown: moveInHeatMap, "aria-label": "Suites by builds, backends and world sizes" },
    h(
      "thead",
      row(
        "Build",
        across(({ build, backends }) =>
          heading(
            build.gates ? "build.gates" : "build",
            backends.flat().length,
            build.label,
            build.gates && h("span.tag", "gates"),
          ),
        ),
      ),
      row(
        "Backend",
        across(({ backends }) =>
          backends.map((columns) => heading("backend", columns.length, backendInWords(columns[0][0]))),
        ),
      ),
      row(
        "Ranks",
        across(({ backends }) =>
          backends
            .flat()
            .map((cells) => h("th", { scope: "col" }, cells[0].driver !== "scan" && worldsInWords(cells))),
        ),
      ),
    ),
    h(
      "tbody",
      run.suites.map((suite) =>
        row(
          h("a", { href: linkTo("cases", { suite }), tabindex: -1 }, suite),
          across(({ backends }) => backends.flat().map((cells) => heatTile(run, cells, suite))),
        ),
      ),
    ),
  );
  (table.querySelector("a.is-new") ?? table.querySelector("a.tile"))?.setAttribute("tabindex", 0);
  table.style.setProperty("--columns", builds.flatMap((one) => one.backends.flat()).length);
  const scroller = h("div.scroller", table);
  // On a narrow screen, the build that decides is the one in sight.
  requestAnimationFrame(() => {
    const gating = table.querySelector(".gates");
    if (gating) scroller.scrollLeft = gating.offsetLeft - table.querySelector(".suite").offsetWidth - 4;
  });
  return scroller;
}
