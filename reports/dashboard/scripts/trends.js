// The nights of a site: their verdicts, their counts, and when each finding first appeared.

/** Each series is [look, label, values]. Lines differ in their dashes and points as well as in colour. */
function trendChart(title, series) {
  const canvas = h("canvas", { role: "img", "aria-label": `${title}. The table of runs has the numbers.` });
  const holder = h("div.chart", canvas);
  drawChart(holder, canvas, (colourOf) => {
    const datasets = series.map(([look, label, data], i) => ({
      label,
      data,
      borderColor: colourOf(look),
      backgroundColor: colourOf(look),
      borderWidth: 2,
      borderDash: [[], [7, 4], [2, 3], [10, 3, 2, 3]][i],
      pointStyle: ["circle", "triangle", "rect", "rectRot"][i],
      pointRadius: data.map((value) => (!value ? 0 : data.length > 40 ? 2 : 4)),
      clip: 8,
    }));
    return {
      type: "line",
      data: { labels: trend.nights.map((night) => visible(night.name)), datasets },
      options: {
        interaction: { mode: "index", intersect: false },
        scales: {
          x: { offset: true, grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 16 } },
          y: {
            beginAtZero: true,
            suggestedMax: 2,
            grace: "5%",
            grid: { color: colourOf("line") },
            ticks: { precision: 0, maxTicksLimit: 6 },
          },
        },
      },
    };
  });
  return card(title, null, holder);
}

function verdictStrip() {
  const square = ({ id, name, verdict, reason }) => {
    const title = visible(`${name}: ${VERDICTS[verdict].word}, ${reason}`);
    return h(
      "li",
      h(
        `a.night.is-${VERDICTS[verdict].look}`,
        { href: linkTo("", { run: id }), title, "aria-label": title },
        VERDICTS[verdict].sign,
      ),
    );
  };
  return h("ol.strip", trend.nights.map(square));
}

const failuresOf = (night) => sum(FAILURES.map((status) => night.results[status]));

function nightsTable() {
  const row = (night) =>
    h(
      "tr",
      h("th.tight", { scope: "row" }, h("a", { href: linkTo("", { run: night.id }) }, night.name)),
      h("td", verdictPill(night.verdict)),
      h("td.tight", night.deciding.join(", ")),
      h("td.quiet.tight", moment(night.started)),
      [
        ...STANDINGS.map((name) => night.findings[name]),
        night.results.pass,
        failuresOf(night),
        night.results.skipped,
      ].map((count) => h(count ? "td.figure" : "td.figure.quiet", number(count))),
    );
  const figures = [...STANDINGS.map((name) => LOOKS[name].word), "Pass", "Fail", "Not run"].map((name) =>
    h("th.figure", { scope: "col" }, name),
  );
  return dataTable(["Run", "Verdict", "Build", "Started", ...figures], trend.nights.map(row).reverse());
}

function threadsCard() {
  const terms = (address().q ?? "").toLowerCase().split(/\s+/);
  const urgency = (seen) => STANDINGS.indexOf(seen.standing);
  const threads = trend.findings
    .map((thread) => ({
      ...thread,
      shown: thread.seen.filter((seen) => seen.current).sort((a, b) => urgency(a) - urgency(b)),
    }))
    .filter(({ title, shown }) => shown.length && terms.every((term) => title.toLowerCase().includes(term)))
    .sort((a, b) => b.seen[0].night - a.seen[0].night || urgency(a.shown[0]) - urgency(b.shown[0]));
  const linkOf = (seen) => linkTo("finding", { run: trend.nights[seen.night].id, n: seen.finding });
  const row = ({ title, first_seen: first, seen, shown }) => {
    // A fix has no script, so the title leads to the last night that had the finding.
    const latest = seen.findLast((one) => one.current && one.standing !== "fixed") ?? shown[0];
    const square = (night, position) => {
      const that = shown.find((one) => one.night === position);
      const label = visible(`${night.name}: ${that?.standing ?? "not seen"}`);
      return h(
        "li",
        that
          ? h(
              `a.night.is-${that.standing}`,
              { href: linkOf(that), title: label, "aria-label": label, tabindex: -1 },
              LOOKS[that.standing].sign,
            )
          : h("span.night.is-none", { title: label }, "·"),
      );
    };
    return h(
      "tr",
      h("td.case", h("a.title", { href: linkOf(latest) }, title)),
      h("td.tight", h("a", { href: linkOf(seen[0]) }, first)),
      h("td", h("ol.strip.small", trend.nights.map(square))),
    );
  };
  const rows = threads.slice(pageStart(), pageStart() + PAGE_SIZE).map(row);
  return card(
    "Findings through the runs",
    null,
    rows.length
      ? dataTable(["Finding", "First seen", "Oldest to newest"], rows)
      : nothing("No finding matches."),
    pager(threads.length, "finding"),
  );
}

function trendsView() {
  const over = (valueOf) => trend.nights.map(valueOf);
  const good = trend.nights.filter((night) => night.verdict === "ok").length;
  return [
    card(
      "Verdicts",
      h(
        "span.quiet",
        `${good} of ${counted(trend.nights.length, "run")} OK, from ${trend.nights[0].name} on`,
      ),
      verdictStrip(),
    ),
    h(
      "div.charts",
      trendChart(
        "Changes",
        ["new", "fixed", "drift", "flaky"].map((name) => [
          name,
          LOOKS[name].word,
          over((night) => night.findings[name]),
        ]),
      ),
      trendChart("Results", [
        ["pass", "Pass", over((night) => night.results.pass)],
        ["new", "Fail", over(failuresOf)],
        ["unrun", "Not run", over((night) => night.results.skipped)],
      ]),
    ),
    h("div.limited", card("Runs", null, nightsTable())),
    filtered("Search the findings of every run", [], threadsCard),
  ];
}
