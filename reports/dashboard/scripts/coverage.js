// How much of the change from the trusted build the cases entered, and the functions that they did not.

function coverageInWords({ changed, entered, not_checked: why }) {
  if (why) return `Which functions changed was not checked: ${why}.`;
  const count = changed
    ? `Cases entered ${number(entered)} of the ${counted(changed, "function")} that changed.`
    : "No Python function of the distributed code changed.";
  return `${count} Compiled code, such as Gloo, NCCL and the kernels, is not measured.`;
}

function coverageCard(coverage, aside) {
  const { changed, entered, missed = [], trusted, build } = coverage;
  const reached = missed.filter((one) => one.reached_from).length;
  const filled = h("span");
  filled.style.width = `${(100 * entered) / changed}%`;
  return card(
    `How much of the change from ${trusted} to ${build} was tested`,
    aside,
    changed > 0 && h("div.meter", { "aria-hidden": "true" }, filled),
    h(
      "p.summary",
      coverageInWords(coverage),
      reached > 0 && h("strong", ` Your code reaches ${number(reached)} of the rest.`),
    ),
  );
}

function missedByFile(title, functions, open) {
  const item = ({ name, line, reached_from: origin }) =>
    h("li", h("code", name), h("span.quiet", ` line ${line}`, origin && `, reached from ${origin}`));
  const file = ([path, those]) =>
    h(
      "details.fold",
      { open },
      h("summary", h("code.title", path), h("span.quiet", counted(those.length, "function"))),
      h("ul.functions", those.map(item)),
    );
  const count = h("span.quiet", counted(functions.length, "function"));
  return functions.length > 0 && card(title, count, [...grouped(functions, (one) => one.file)].map(file));
}

function coverageView({ coverage }) {
  if (!coverage) throw new Error("This run has no trusted build to compare the source with.");
  const draw = () => {
    const terms = (address().q ?? "").toLowerCase().split(/\s+/);
    const found = coverage.missed.filter(({ file, name }) =>
      terms.every((term) => `${file} ${name}`.toLowerCase().includes(term)),
    );
    const reached = found.filter((one) => one.reached_from);
    const others = found.filter((one) => !one.reached_from);
    return h(
      "div.stack",
      missedByFile("Not entered, though your code reaches them", reached, true),
      missedByFile("Not entered", others, Boolean(address().q)),
      !found.length && h("section.card", nothing("No function that was missed matches.")),
    );
  };
  return [
    coverageCard(coverage),
    coverage.missed?.length > 0 && filtered("Search, as in: fsdp reduce", [], draw),
  ];
}
