// Where the data comes from. A run's own page holds it; a site holds the trend, and loads each night's scripts.

const loads = new Map();
const deliveries = new Map();
const MOST_TABLES_KEPT = 3;

function embedded(id) {
  const element = document.getElementById(id);
  return element && JSON.parse(element.textContent);
}

/** Null on the page of a single run. */
const trend = embedded("trend");

/** Called by the scripts under data/. */
function deliver(key, value) {
  deliveries.set(key, value);
}

function fromScript(key) {
  return new Promise((resolve, reject) => {
    const onload = (event) => {
      event.target.remove();
      resolve(deliveries.get(key));
      deliveries.delete(key);
    };
    const onerror = () => reject(new Error(`data/${key}.js is missing. Keep the site's folder together.`));
    document.head.append(h("script", { src: `data/${key}.js`, onload, onerror }));
  });
}

async function fromPage(part) {
  if (part === "results" && document.readyState === "loading")
    await new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
  return embedded(part);
}

function load(night, part, prepare) {
  const key = `${night}/${part}`;
  const loading = loads.get(key) ?? (trend ? fromScript(key) : fromPage(part)).then(prepare);
  loads.delete(key);
  loads.set(key, loading);
  const tables = [...loads.keys()].filter((other) => other.endsWith("/results"));
  if (tables.length > MOST_TABLES_KEPT) loads.delete(tables[0]);
  return loading;
}

/** The id of the night that the address names, or of the last; "" on the page of a single run. */
function currentNight() {
  if (!trend) return "";
  const wanted = address().run ?? trend.nights.at(-1).id;
  if (!trend.nights.some((night) => night.id === wanted))
    throw new Error(`This site has no run '${wanted}'.`);
  return wanted;
}

function loadRun(night) {
  return load(night, "run", (run) => {
    run.night = night;
    run.builds = [...grouped(run.cells, (cell) => cell.build.label).values()].map((cells) => cells[0].build);
    run.findings.forEach((finding, index) => Object.assign(finding, { index, suites: new Set() }));
    for (const cell of run.cells) {
      // Cells are paired and pooled by this, and a stand-in must never be taken for a GPU.
      cell.setting = `${cell.driver}/${cell.backend}/w${cell.world}${isOnStandIn(cell) ? "/stand-in" : ""}`;
      for (const tile of cell.tiles) {
        tile.findings = tile.findings.map((index) => run.findings[index]);
        for (const finding of tile.findings) finding.suites.add(tile.suite);
      }
    }
    run.suites = distinct(run.cells.flatMap((cell) => cell.tiles.map((tile) => tile.suite))).sort();
    run.features = distinct(run.findings.flatMap((finding) => finding.features ?? [])).sort((a, b) =>
      a.localeCompare(b, "en"),
    );
    const position = trend?.nights.findIndex((other) => other.id === night);
    for (const thread of trend?.findings ?? []) {
      for (const seen of thread.seen) {
        if (seen.night === position) run.findings[seen.finding].thread = thread;
      }
    }
    return run;
  });
}

function loadTable(night) {
  return load(night, "results", (encoded) => new ResultTable(encoded));
}
