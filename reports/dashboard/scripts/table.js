// Every result of a run, in the encoding that result_table.h describes. Ids stay numbers until they are shown.

const PASS = { status: "pass" };
const MOST_TERMS = 30;

/** The cases of one world size. */
class Sheet {
  constructor({ world, ids, columns }, parts) {
    let length = 0;
    this.size = 0;
    for (let at = 0; at < ids.length; at += 2 + ids[at + 1], this.size++) length += ids[at] + ids[at + 1];
    this.world = world;
    this.parts = parts;
    this.starts = new Uint32Array(this.size + 1);
    this.numbers = new Uint32Array(length);
    for (let at = 0, row = 0, end = 0; at < ids.length; at += 2 + ids[at + 1]) {
      for (let i = 0; i < ids[at]; i++) this.numbers[end++] = this.numbers[this.starts[row - 1] + i];
      for (let i = 0; i < ids[at + 1]; i++) this.numbers[end++] = ids[at + 2 + i];
      this.starts[++row] = end;
    }
    this.columns = new Map();
    for (const { cell, codes } of columns)
      this.columns.set(cell, new Int32Array(this.size)).get(cell).set(codes);
  }

  /** The numbers of the id's parts. */
  partsOf(row) {
    return this.numbers.subarray(this.starts[row], this.starts[row + 1]);
  }

  idOf(row) {
    return Array.from(this.partsOf(row), (n) => this.parts[n]).join("/");
  }

  suiteOf(row) {
    return this.parts[this.numbers[this.starts[row]]];
  }

  /** For each row here, the row of the same case in the other sheet, or -1. */
  rowsIn(other) {
    const rows = new Int32Array(this.size);
    if (other === this) return rows.map((_, row) => row);
    const theirs = new Map();
    other.keys().forEach((key, row) => theirs.set(key, row));
    this.keys().forEach((key, row) => (rows[row] = theirs.get(key) ?? -1));
    return rows;
  }

  /** A hash of 53 bits for each id, which is the same in every run. */
  keys() {
    const hashOf = (text, factor) =>
      [...text].reduce((hash, one) => mixed(hash, one.codePointAt(0), factor), 1);
    const mixed = (hash, value, factor) => Math.imul(((hash << 13) | (hash >>> 19)) ^ value, factor);
    const [A, B] = [0x9e3779b1, 0x85ebca6b];
    const [lows, highs] = [A, B].map((factor) => Int32Array.from(this.parts, (part) => hashOf(part, factor)));
    return new Float64Array(this.size).map((_, row) => {
      let low = 1;
      let high = 1;
      for (let i = this.starts[row]; i < this.starts[row + 1]; i++) {
        low = mixed(low, lows[this.numbers[i]], A);
        high = mixed(high, highs[this.numbers[i]], B);
      }
      return (high >>> 11) * 2 ** 32 + (low >>> 0);
    });
  }
}

class ResultTable {
  constructor({ parts, outcomes, scheme, sheets }) {
    Object.assign(this, { parts, outcomes, scheme });
    this.sheets = sheets.map((sheet) => new Sheet(sheet, parts));
  }

  /** Null where the cell has no result. */
  outcomeOf(code) {
    return code > 0 ? PASS : code < 0 ? this.outcomes[-code - 1] : null;
  }

  bitsOf(code) {
    return code > 0 ? code : this.outcomeOf(code)?.bits;
  }
}

/**
 * A search has terms between spaces or slashes, and a result must match them all. A term that is a whole part
 * of some id means just that part, as in a selector. Any other may lie within a part, a symptom or a defect's id.
 */
class Search {
  constructor(table, query = "") {
    const terms = query
      .toLowerCase()
      .split(/[\s/]+/)
      .filter(Boolean)
      .slice(0, MOST_TERMS);
    const parts = table.parts.map((part) => part.toLowerCase());
    const whole = terms.map((term) => parts.includes(term));
    const maskOf = (fits) => terms.reduce((mask, term, i) => mask | (fits(term, whole[i]) << i), 0);
    this.all = 2 ** terms.length - 1;
    this.parts = Int32Array.from(parts, (part) =>
      maskOf((term, exact) => (exact ? part === term : part.includes(term))),
    );
    this.outcomes = Int32Array.from(table.outcomes, ({ symptom, known = "" }) =>
      maskOf((term, exact) => !exact && `${symptom} ${known}`.toLowerCase().includes(term)),
    );
  }

  /** The terms that this result matches, as bits. All is found when they make up `this.all`. */
  termsIn(sheet, row, code) {
    let mask = code < 0 ? this.outcomes[-code - 1] : 0;
    for (let i = sheet.starts[row]; this.all && i < sheet.starts[row + 1]; i++)
      mask |= this.parts[sheet.numbers[i]];
    return mask;
  }
}
