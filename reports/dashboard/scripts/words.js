// The page's vocabulary. Each state has a sign and a word beside its colour.

const STATUSES = ["pass", "mismatch", "error", "crash", "timeout", "unsupported", "skipped"];
const FAILURES = STATUSES.slice(1, 5);

const LOOKS = {
  pass: { sign: "✓", word: "Pass" },
  new: { sign: "✕", word: "New" },
  fixed: { sign: "↑", word: "Fixed" },
  known: { sign: "▲", word: "Known" },
  drift: { sign: "≈", word: "Drift" },
  flaky: { sign: "?", word: "Flaky" },
  unsupported: { sign: "–", word: "Unsupported" },
  unrun: { sign: "∅", word: "Not run" },
};

// The most urgent first.
const STANDINGS = ["new", "flaky", "drift", "fixed", "known"];

// The most harmful first.
const SEVERITIES = { silent: "Silently wrong", hang: "Hangs", crash: "Crashes", exception: "Raises" };

const ON_STAND_IN = "on a stand-in, not a GPU";
const isOnStandIn = (cell) => cell.evidence?.kind === "stand_in";

const VERDICTS = {
  ok: { look: "pass", sign: "✓", word: "OK", answer: "OK to ship" },
  fail: { look: "new", sign: "✕", word: "Fail", answer: "Do not ship" },
  incomplete: { look: "known", sign: "!", word: "Incomplete", answer: "Cannot tell yet" },
};
const ONLY_SCANNED = { look: "known", sign: "–", answer: "Source scanned, no case run" };

const DRIVER_NAMES = { paddle: "Paddle", libtorch: "LibTorch" };

const number = (count) => count.toLocaleString("en-US");
const brief = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 }).format;
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const moment = (started) => started && started.slice(0, 16).replace("T", " ") + " UTC";

/** "12 pass, 1 error", from counts in the order of STATUSES. */
function countsInWords(counts) {
  return STATUSES.flatMap((status, i) => (counts[i] ? `${number(counts[i])} ${status}` : [])).join(", ");
}

/** "2", "1–4" or "2, 8" */
function worldsInWords(cells) {
  const worlds = distinct(cells.map((cell) => cell.world)).sort((a, b) => a - b);
  const unbroken = worlds.length > 1 && worlds.at(-1) - worlds[0] === worlds.length - 1;
  return unbroken ? `${worlds[0]}–${worlds.at(-1)}` : worlds.join(", ");
}

/** "gloo", with the driver where that is not the usual one. */
function backendInWords({ driver, backend, evidence }) {
  if (driver === "scan") return "source";
  const shared = { shared_gpu: " (shared GPU)", stand_in: ` (${ON_STAND_IN})` }[evidence?.kind] ?? "";
  if (driver === "torch") return backend + shared;
  return `${driver === backend ? "raw" : (DRIVER_NAMES[driver] ?? driver)} ${backend}${shared}`;
}

/** "gloo, 2–4 ranks" */
function reachOf(cells) {
  if (cells.every((cell) => cell.driver === "scan")) return "your source";
  const worlds = worldsInWords(cells);
  return `${distinct(cells.map(backendInWords)).join(" and ")}, ${worlds} rank${worlds === "1" ? "" : "s"}`;
}

/** "FSDP2 with TP, or DDP", from the sets of features of which a defect needs one. */
function needsInWords(needs) {
  return needs.map((set) => set.join(" with ") || "no feature in particular").join(", or ");
}

function lookOfOutcome({ status, known, flaky }) {
  if (flaky) return "flaky";
  if (FAILURES.includes(status)) return known ? "known" : "new";
  return status === "skipped" ? "unrun" : status;
}
