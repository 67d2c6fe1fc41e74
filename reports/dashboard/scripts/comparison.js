// Pairs the results of two builds, of one run or of two, by case, driver, backend and world size.

const CHANGES = [
  { key: "broke", look: "new", word: "Broke" },
  { key: "fixed", look: "fixed", word: "Fixed" },
  { key: "other", look: "unsupported", word: "Other change", mark: "⇄" },
  { key: "bits", look: "drift", word: "Other bits" },
  { key: "one", look: "unrun", word: "Ran on one only" },
];
const [BROKE, FIXED, OTHER, BITS, ONE_SIDED] = CHANGES.keys();
const SAME = -1;

const hasRun = (outcome) => outcome !== null && outcome.status !== "skipped";

/** For two outcomes, of which at most one is a pass. */
function changeBetween(before, after) {
  if (!hasRun(before) || !hasRun(after)) return hasRun(before) === hasRun(after) ? SAME : ONE_SIDED;
  if (before.status === "pass") return BROKE;
  const [failed, fails] = [before, after].map((outcome) => FAILURES.includes(outcome.status));
  if (failed !== fails) return failed ? FIXED : after.known ? OTHER : BROKE;
  const typeOf = ({ status, known, symptom }) => `${status} ${fails ? (known ?? symptom.split(":")[0]) : ""}`;
  return typeOf(before) === typeOf(after) || (before.known && before.known === after.known) ? SAME : OTHER;
}

/** Each side is {run, table, label}. */
class Comparison {
  constructor(a, b) {
    this.sides = [a, b];
    this.comparesBits = a.table.scheme === b.table.scheme;
    this.suites = new Map(); // for each: what each side ran and passed, and the count of each change
    this.pairs = []; // for each setting: its cell, both columns, and the differences as (row, row, change)
    const cellsOf = ({ run, label }) => run.cells.filter((cell) => cell.build.label === label);
    const pairings = new Map();
    for (const [setting, [cell]] of grouped(this.sides.flatMap(cellsOf), (one) => one.setting)) {
      const columns = this.sides.map((side) => {
        const index = side.run.cells.indexOf(cellsOf(side).find((one) => one.setting === setting));
        const sheet = side.table.sheets.find((one) => one.columns.has(index));
        return sheet && { sheet, codes: sheet.columns.get(index) };
      });
      const both = columns.every(Boolean);
      if (both && !pairings.has(cell.world))
        pairings.set(cell.world, columns[0].sheet.rowsIn(columns[1].sheet));
      this.pairs.push({
        cell,
        columns,
        differences: this.differencesOf(columns, both && pairings.get(cell.world)),
      });
    }
  }

  differencesOf([left, right], partners) {
    const differences = [];
    const paired = new Uint8Array(right?.sheet.size ?? 0);
    const note = (row, partner) => {
      const suite = row >= 0 ? left.sheet.suiteOf(row) : right.sheet.suiteOf(partner);
      const change = this.count(
        suite,
        row >= 0 ? left.codes[row] : 0,
        partner >= 0 ? right.codes[partner] : 0,
      );
      if (change !== SAME) differences.push(row, partner, change);
    };
    for (let row = 0; row < (left?.sheet.size ?? 0); row++) {
      const partner = partners ? partners[row] : -1;
      if (partner >= 0) paired[partner] = 1;
      note(row, partner);
    }
    paired.forEach((isPaired, partner) => isPaired || note(-1, partner));
    return differences;
  }

  count(suite, first, second) {
    const [a, b] = this.sides;
    const before = a.table.outcomeOf(first);
    const after = b.table.outcomeOf(second);
    if (!before && !after) return SAME;
    if (!this.suites.has(suite))
      this.suites.set(suite, { ran: [0, 0], passed: [0, 0], changes: CHANGES.map(() => 0) });
    const { ran, passed, changes } = this.suites.get(suite);
    ran[0] += hasRun(before);
    ran[1] += hasRun(after);
    passed[0] += before?.status === "pass";
    passed[1] += after?.status === "pass";
    let change = SAME;
    if (before?.status !== "pass" || after?.status !== "pass") change = changeBetween(before, after);
    else if (this.comparesBits && a.table.bitsOf(first) !== b.table.bitsOf(second)) change = BITS;
    if (change !== SAME) changes[change]++;
    return change;
  }
}
