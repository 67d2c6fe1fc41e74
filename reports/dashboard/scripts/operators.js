// The table of operators by builds: whether each is right, wrong, refused or without a rule.

// The worst first. `absent` is a kind of `unsupported`, and the others are statuses. `counted` follows a number.
const OPERATOR_STATES = {
  mismatch: { look: "new.is-silent", sign: "✕", word: "Silently wrong", counted: "silently wrong" },
  timeout: { look: "new", sign: "!", word: "Hangs", counted: "hung" },
  crash: { look: "new", sign: "!", word: "Crashes", counted: "crashed" },
  error: { look: "new", sign: "!", word: "Raises", counted: "raised" },
  absent: { look: "unsupported", sign: "○", word: "No rule", counted: "without a rule" },
  unsupported: { look: "unsupported", sign: "–", word: "Refused", counted: "refused" },
  pass: { look: "pass", sign: "✓", word: "Right", counted: "right" },
  skipped: { look: "unrun", sign: "∅", word: "Not run", counted: "not run" },
};
const MOST_FINDINGS_IN_A_CELL = 2;

/** Each operator, as its name and a count of its cases by state for each build. Private ones come last. */
function countOperators(run, table, setting) {
  const names = table.parts.map((part) => part.startsWith("op=") && part.slice(3));
  const operators = new Map();
  for (const sheet of table.sheets) {
    const columns = [...sheet.columns]
      .filter(([cell]) => !setting || run.cells[cell].setting === setting)
      .map(([cell, codes]) => [run.cells[cell].build.label, codes]);
    for (let row = 0; row < sheet.size; row++) {
      const name = sheet.suiteOf(row) === "operator" && names[sheet.partsOf(row).find((part) => names[part])];
      for (const [label, codes] of name ? columns : []) {
        const outcome = table.outcomeOf(codes[row]);
        if (!outcome) continue;
        if (!operators.has(name)) operators.set(name, new Map(run.builds.map((build) => [build.label, {}])));
        const counts = operators.get(name).get(label);
        const state = outcome.status === "unsupported" && outcome.absent ? "absent" : outcome.status;
        counts[state] = (counts[state] ?? 0) + 1;
      }
    }
  }
  const isPrivate = (name) => name.startsWith("_");
  return [...operators].sort(([a], [b]) => isPrivate(a) - isPrivate(b) || a.localeCompare(b, "en"));
}

/** Those that have a case, the worst first. */
function statesIn(counts) {
  return Object.keys(OPERATOR_STATES).filter((state) => counts[state]);
}

/** The names that a search asks for. "torch.Tensor.add_" and "aten.add.Tensor" both ask for "add". */
function operatorsWanted(query) {
  const bare = (term) => term.split(".").at(term.startsWith("aten.") ? 1 : -1) || term;
  return query
    .toLowerCase()
    .split(/[\s,]+/)
    .map((term) => bare(term.replace(/^(torch\.ops\.|op=)/, "")).replace(/(?<=.)_+$/, ""))
    .filter(Boolean);
}

/** Whether a row passes the state menu. */
function hasOperatorState(builds, state, build) {
  const worst = [...builds.values()].map((counts) => statesIn(counts)[0]);
  if (state === "differs") return distinct(worst.filter((one) => one && one !== "skipped")).length > 1;
  const chosen = [...builds].filter(([label]) => !build || label === build);
  const states = chosen.flatMap(([, counts]) => statesIn(counts));
  if (state === "pass") return distinct(states.filter((one) => one !== "skipped")).join() === "pass";
  return states.some((one) => !state || (state === "failing" ? FAILURES.includes(one) : one === state));
}

function operatorCell(run, name, build, counts) {
  const attributes = { "data-build": visible(build) };
  const states = statesIn(counts);
  if (!states.length) return h("td", attributes, h("span.quiet", "no result"));
  const { setting } = address();
  const count = (state) => {
    const status = state === "absent" ? "unsupported" : state;
    const href = linkTo("cases", { suite: "operator", q: `op=${name}`, build, setting, status });
    return h("li", h("a", { href }, `${number(counts[state])} ${OPERATOR_STATES[state].counted}`));
  };
  const findings = byUrgency(
    run,
    run.findings.filter(
      (finding) =>
        finding.build === build &&
        finding.operators?.includes(name) &&
        !["fixed", "drift"].includes(finding.kind) &&
        run.cells.some((cell) => (!setting || cell.setting === setting) && finding.cells.includes(cell.id)),
    ),
  );
  const link = ({ index, title, standing }) =>
    h(
      "a.cause",
      { href: linkTo("finding", { n: index }), title: visible(title) },
      `${LOOKS[standing].word}: ${title}`,
    );
  const more = findings.slice(MOST_FINDINGS_IN_A_CELL);
  const { look, word, sign } = OPERATOR_STATES[states[0]];
  return h(
    "td",
    attributes,
    h("div.state", pill(look, word, sign), h("ul.facts", states.map(count))),
    findings.slice(0, MOST_FINDINGS_IN_A_CELL).map(link),
    more.length > 0 && h("details", h("summary.quiet", `${more.length} more`), more.map(link)),
  );
}

function ruleCoverageCard({ rule_coverage: coverage }) {
  const names = (title, list) =>
    list.length > 0 &&
    h("details", h("summary", `${number(list.length)} ${title}`), h("code", list.join(", ")));
  const entry = ({ build, operators, exercised, unexercised, new_without_case }) => [
    h("dt", build),
    h(
      "dd",
      `Exercised ${number(exercised)} of ${counted(operators, "operator")}`,
      names("new and without a case", new_without_case),
      names("not exercised", unexercised),
    ),
  ];
  return coverage && card("Sharding rules", null, h("dl.sheet", coverage.map(entry)));
}

async function operatorsView(run) {
  if (!run.suites.includes("operator")) throw new Error("This run has no case of the suite operator.");
  const table = await loadTable(run.night);
  const bySetting = new Map();
  const draw = () => {
    const { q = "", state, build, setting = "" } = address();
    if (!bySetting.has(setting)) bySetting.set(setting, countOperators(run, table, setting));
    const wanted = operatorsWanted(q);
    const isNamed = ([name]) => wanted.includes(name.toLowerCase().replace(/_+$/, ""));
    const found = bySetting
      .get(setting)
      .filter(([name]) => !wanted.length || wanted.some((term) => name.toLowerCase().includes(term)))
      .filter(([, builds]) => hasOperatorState(builds, state, build))
      .sort((a, b) => isNamed(b) - isNamed(a));
    const labels = run.builds.map(({ label }) => label).filter((label) => !build || label === build);
    const pieces = (name) => name.split(/(?<=[^_]_)/).map((piece) => [piece, h("wbr")]);
    const rowOf = ([name, builds]) =>
      h(
        "tr.operator",
        h("th", { scope: "row" }, h("code", pieces(name))),
        labels.map((label) => operatorCell(run, name, label, builds.get(label))),
      );
    const rows = found.slice(pageStart(), pageStart() + PAGE_SIZE).map(rowOf);
    return card(
      "Operators",
      h("span.quiet", "The worst of each operator's cases in this run"),
      rows.length ? dataTable(["Operator", ...labels], rows) : nothing("No operator of this run matches."),
      pager(found.length, "operator"),
    );
  };
  const states = [
    ["", "Any state"],
    ["failing", "Wrong in any way"],
    ...Object.entries(OPERATOR_STATES).map(([state, { word }]) => [
      state,
      state === "pass" ? "Right in every case" : word,
    ]),
    ["differs", "Builds differ"],
  ];
  const places = placeMenus(run).filter(([key]) => key !== "suite");
  return [
    filtered("Search, as in: topk softmax", [["state", "State", states], ...places], draw),
    ruleCoverageCard(run),
  ];
}
