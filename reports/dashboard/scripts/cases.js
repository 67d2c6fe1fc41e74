// Every case, with its result on each build.

/** Whether a row passes the status menu, given its code in each chosen build. */
function statusTest(table, status) {
  if (status === "differs") {
    const kindOf = (code) => (code > 0 ? code : table.outcomeOf(code)?.status);
    return (columns, row) => columns.some((codes) => kindOf(codes[row]) !== kindOf(columns[0][row]));
  }
  const wanted = !status ? STATUSES : status === "failing" ? FAILURES : [status];
  const fits = table.outcomes.map((outcome) => wanted.includes(outcome.status));
  const passFits = wanted.includes("pass");
  return (columns, row) =>
    columns.some((codes) => (codes[row] > 0 ? passFits : codes[row] < 0 && fits[-codes[row] - 1]));
}

/** Calls `visit(sheet, row, cells)` for each case and setting that the address asks for. */
function visitCases(run, table, visit) {
  const { q, status, build, suite, setting } = address();
  const search = new Search(table, q);
  const hasStatus = statusTest(table, status);
  for (const sheet of table.sheets) {
    for (const [name, cells] of grouped([...sheet.columns.keys()], (cell) => run.cells[cell].setting)) {
      if (setting && name !== setting) continue;
      const chosen = cells.filter(
        (cell) => !build || status === "differs" || run.cells[cell].build.label === build,
      );
      const columns = chosen.map((cell) => sheet.columns.get(cell));
      let row = 0;
      const isFound = (codes) => search.termsIn(sheet, row, codes[row]) === search.all;
      for (; row < sheet.size; row++) {
        if ((!suite || sheet.suiteOf(row) === suite) && hasStatus(columns, row) && columns.some(isFound))
          visit(sheet, row, cells);
      }
    }
  }
}

async function casesView(run) {
  const table = await loadTable(run.night);
  const rowOf = (sheet, row, cells) => {
    const side = ({ label }) => {
      const cell = cells.find((one) => run.cells[one].build.label === label);
      return [label, table.outcomeOf(sheet.columns.get(cell)?.[row])];
    };
    return caseRow(sheet.idOf(row), run.cells[cells[0]], run.builds.map(side));
  };
  const draw = () => {
    const start = pageStart();
    const rows = [];
    let total = 0;
    visitCases(run, table, (sheet, row, cells) => {
      if (total++ >= start && rows.length < PAGE_SIZE) rows.push(rowOf(sheet, row, cells));
    });
    const headings = ["Case", "Backend", ...run.builds.map((build) => build.label)];
    return card(
      "Cases",
      null,
      rows.length ? dataTable(headings, rows) : nothing("No case matches."),
      pager(total, "case"),
    );
  };
  const statuses = [
    ["", "Any result"],
    ["failing", "Any failure"],
    ["differs", "Builds differ"],
    ...STATUSES.map((one) => [one, one === "skipped" ? "not run" : one]),
  ];
  return filtered(
    "Search, as in: op=all_reduce bf16",
    [["status", "Result", statuses], ...placeMenus(run)],
    draw,
  );
}
