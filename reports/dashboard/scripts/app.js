// The frame of the page, and the way from an address to a view.

const VIEWS = {
  overview: { title: "Overview", draw: overviewView },
  findings: { title: "Findings", draw: findingsView },
  finding: { title: "Finding", draw: findingView, under: "findings" },
  cases: { title: "Cases", draw: casesView },
  operators: { title: "Operators", draw: operatorsView, needs: (run) => run.suites.includes("operator") },
  coverage: { title: "Coverage", draw: coverageView, needs: (run) => run.coverage },
  releases: { title: "Releases", draw: releasesView, needs: (run) => run.defects },
  compare: { title: "Compare", draw: compareView },
  trends: { title: "Trends", draw: trendsView },
};

const cleanups = [];
let drawings = 0;
let place = null; // what was last shown, without its filters

/** Runs when the view is replaced. */
function onLeaving(cleanup) {
  cleanups.push(cleanup);
}

/** The system's theme holds until the reader picks the other. Some browsers give a file no storage. */
function setTheme(choice) {
  try {
    if (choice) localStorage.setItem("rankdiff-theme", choice);
    choice ??= localStorage.getItem("rankdiff-theme");
  } catch {}
  if (choice) document.documentElement.style.colorScheme = choice;
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  setTheme((document.documentElement.style.colorScheme || system) === "dark" ? "light" : "dark");
  if (address().view === "trends") show(); // a chart is painted with fixed colours
}

/** A view that needs something of the run gets its tab once the run is known to have that. */
function drawHeader(view, run) {
  const names = Object.keys(VIEWS).filter((name) => {
    const { under, needs } = VIEWS[name];
    return !under && (trend || name !== "trends") && (!needs || (run && needs(run)));
  });
  const tab = (name) =>
    h(
      "a",
      { href: linkTo(name), "aria-current": (VIEWS[view].under ?? view) === name && "page" },
      VIEWS[name].title,
    );
  const nights = trend?.nights
    .map(({ id, name, verdict }) => [id, `${VERDICTS[verdict].sign} ${name}`])
    .reverse();
  const go = (run) =>
    (location.hash = view === "finding" ? linkTo("findings", { run }) : linkWith({ run, a: "", b: "" }));
  const picker =
    trend && Object.assign(menu("Run", nights, address().run ?? nights[0][0], go), { id: "night" });
  fill(
    document.getElementById("header"),
    h("button.skip", { onclick: () => document.getElementById("main").focus() }, "Skip to the content"),
    h(
      "a.brand",
      { href: "#" },
      h("span.logo", { "aria-hidden": "true" }, h("i"), h("i"), h("i"), h("i")),
      "rankdiff",
    ),
    h("nav.tabs", { "aria-label": "Views" }, names.map(tab)),
    h(
      "div.actions",
      picker,
      h(
        "button",
        {
          id: "theme",
          onclick: switchTheme,
          "aria-label": "Switch between light and dark",
          title: "Light or dark",
        },
        "◐",
      ),
    ),
  );
}

async function show() {
  const drawing = ++drawings;
  const { view: wanted, run: night, n } = address();
  const view = Object.hasOwn(VIEWS, wanted) && (trend || wanted !== "trends") ? wanted : "overview";
  const main = document.getElementById("main");
  const focused = document.activeElement?.id;
  for (const cleanup of cleanups.splice(0)) cleanup();
  drawHeader(view);
  main.setAttribute("aria-busy", "true");
  let content;
  try {
    const run = await loadRun(currentNight());
    if (drawing !== drawings) return;
    drawHeader(view, run);
    document.title = visible(
      `${VERDICTS[run.verdict].sign} ${run.deciding.join(", ")} · ${VIEWS[view].title} · rankdiff`,
    );
    fill(
      document.getElementById("footer"),
      `rankdiff ${run.rankdiff} · revision ${run.specification} of the specification`,
    );
    content = await VIEWS[view].draw(run);
  } catch (error) {
    content = h(
      "section.card",
      { role: "alert" },
      nothing(error.message, " ", h("a", { href: "#" }, "Go to the overview")),
    );
  }
  if (drawing !== drawings) return;
  fill(main, content);
  if (!main.querySelector("h1")) main.prepend(h("h1.unseen", VIEWS[view].title));
  main.removeAttribute("aria-busy");

  const here = [view, night, n].join();
  if (place !== null) (document.getElementById(focused) ?? main).focus({ preventScroll: true });
  if (place !== null && place !== here) scrollTo(0, 0);
  else if (["next", "previous"].includes(focused))
    main.querySelector(".filters").scrollIntoView({ block: "nearest" });
  place = here;
}

function start() {
  setTheme();
  addEventListener("hashchange", show);
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select") || event.ctrlKey || event.metaKey) return;
    const search = document.getElementById("search");
    if (search) event.preventDefault();
    search?.focus();
  });
  show();
}
