// One finding: what is wrong, its values, its script and its bug report.

function featuresInWords({ features, needs = [] }) {
  const others = features.filter((name) => !needs.flat().includes(name));
  const builtOnIt = features.includes("DTensor") ? ["FSDP2", "TP"].filter((n) => !features.includes(n)) : [];
  return [
    `It needs ${needsInWords(needs)}. `,
    others.length ? `Some of its cases also use ${others.join(", ")}.` : "Its cases use no other feature.",
    builtOnIt.length > 0 &&
      ` With ${builtOnIt.join(" or ")}, it matters where this call is made on their DTensors.`,
  ];
}

function findingSheet(finding) {
  const repeats = {
    always: "In every fresh group",
    flaky: "Only some of the time",
    after: ["Only after ", caseId(finding.after ?? "")],
  };
  const firstSeen = finding.thread?.seen[0];
  const firstNight = firstSeen && trend.nights[firstSeen.night];
  const entries = [
    [finding.kind === "fixed" ? "Symptom was" : "Symptom", finding.symptom && h("code", finding.symptom)],
    ["Diagnosis", finding.kind !== "fixed" && finding.diagnosis],
    ["Fits the mistake", finding.kind !== "fixed" && finding.model],
    ["Features", finding.features && featuresInWords(finding)],
    ["Began in", finding.began !== finding.build && finding.began],
    [finding.confirmed ? "Confirmed" : "Unconfirmed", finding.confirmation],
    ["At fault", finding.blame_evidence],
    ["Layer", finding.layer_evidence],
    ["Smallest case", !finding.change && finding.status !== "skipped" && caseId(finding.minimal)],
    ["Its cases share", finding.condition && h("code", finding.condition)],
    ["The ranks' logs", finding.logs && h("code", finding.logs)],
    ["Found by", finding.searched && `The search${finding.advisory ? "; no earlier build ran it" : ""}`],
    ["Repeats", repeats[finding.repeatability]],
    ["Your code calls", finding.used?.join(", ")],
    ["Affected", finding.affected?.join(", ")],
    ["Not affected", finding.unaffected?.join(", ")],
    ["Known as", finding.known && h("a", { href: linkTo("cases", { q: finding.known }) }, finding.known)],
    [
      "First seen",
      firstNight && [
        h("a", { href: linkTo("finding", { run: firstNight.id, n: firstSeen.finding }) }, firstNight.name),
        firstSeen.night === 0 && ", the oldest run here",
      ],
    ],
  ];
  return h(
    "dl.sheet",
    entries.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

function fileCard(run, title, path, hint) {
  if (!path) return null;
  if (!Object.hasOwn(run.files, path))
    return card(title, null, nothing(`${path} was not in the run directory.`));
  const text = run.files[path];
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  onLeaving(() => URL.revokeObjectURL(href));
  const name = path.split("/").at(-1);
  const actions = h("div.actions", copyButton(text), h("a.button", { href, download: name }, "Download"));
  return card(
    title,
    actions,
    h("p.hint", hint(name)),
    h("pre.file", { tabindex: 0, "aria-label": title }, text),
  );
}

function locationsCard(locations) {
  const row = ({ file, line, text }) =>
    h("tr", h("td.tight", h("code", `${file}:${line}`)), h("td", h("code", text.trim())));
  return card("In your source", null, dataTable(["Place", "Code"], locations.map(row)));
}

function findingView(run) {
  const finding = run.findings[Number(address().n)];
  if (!finding) throw new Error("This run has no such finding.");
  const howToRun = (name) => [
    "Run it with ",
    h("code", `${name.endsWith(".py") ? "python" : "sh"} ${name}`),
    ". Its first lines say what its exit code means.",
  ];
  const sheet = findingSheet(finding);
  return [
    h("p.back", h("a", { href: linkTo("findings") }, "‹ All findings")),
    h(
      "div.headline",
      h("div.pills", standingPill(finding), severityPill(finding)),
      h("h1", finding.title),
      h("div.about", findingFacts(run, finding), featureTags(finding)),
    ),
    sheet.hasChildNodes() && h("section.card", sheet),
    finding.differences && differencesOfDrift(finding),
    nextStepsCard(finding),
    finding.suspects_note && suspectsCard(finding),
    finding.picture && pictureCard(finding.picture),
    finding.layers && layersCard(finding.layers),
    finding.locations && locationsCard(finding.locations),
    finding.detail &&
      card(
        { fixed: "What happened before", drift: "Note" }[finding.kind] ?? "What happened",
        null,
        h("pre.file.wrapped", { tabindex: 0 }, finding.detail),
      ),
    fileCard(run, "Script", finding.repro, howToRun),
    fileCard(run, "Bug report", finding.bug_report, () => "An issue's title, and then torch's template."),
  ];
}
