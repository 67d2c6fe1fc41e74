// A parity case: the error of each tensor against its noise floor, in the order in which training makes them.

const LAYER_PHASES = {
  initial: "Start",
  output: "Forward",
  loss: "Forward",
  "output gradient": "Backward",
  gradient: "Backward",
  parameter: "Update",
};
const LAYER_PARTS = {
  initial: "initial value",
  output: "output",
  loss: "value",
  "output gradient": "gradient of its output",
  gradient: "gradient",
  parameter: "updated value",
};
const LARGEST_ERROR_SHOWN = 1e3;
const LAYERS_ROUND_THE_FIRST = 4;

const shortNumber = (value) => (value >= 1e30 ? "not finite" : value ? value.toExponential(1) : "0");

function layersChart(layers) {
  const canvas = h("canvas", { role: "img", "aria-label": "Error by layer. The table below has the numbers." });
  const holder = h("div.chart", canvas);
  const least = Math.min(...layers.map(({ floor }) => floor).filter(Boolean), 1e-3) / 10;
  const point = (value, x) => ({ x, y: Math.min(Math.max(value, least), LARGEST_ERROR_SHOWN) });
  const phaseStarts = [...layers.keys()].filter(
    (i) => LAYER_PHASES[layers[i].kind] !== LAYER_PHASES[layers[i - 1]?.kind],
  );
  drawChart(holder, canvas, (colourOf) => {
    const errors = (label, look, pointStyle, pointRadius, state) => ({
      label,
      pointStyle,
      pointRadius,
      backgroundColor: colourOf(look),
      borderColor: colourOf(look),
      data: layers.flatMap((layer, x) => (layer.state === state ? [point(layer.error, x)] : [])),
      clip: 10,
    });
    const floor = {
      label: "Noise floor",
      data: layers.flatMap((layer, x) => (layer.floor ? [point(layer.floor, x)] : [])),
      showLine: true,
      pointStyle: "line",
      pointRadius: 0,
      borderWidth: 1.5,
      borderColor: colourOf("quiet"),
    };
    const datasets = [
      errors("First to diverge", "new", "rectRot", 8, "first"),
      errors("Diverges", "new", "triangle", 3, "diverges"),
      errors("Agrees", "pass", "circle", 2.5, "agrees"),
      errors("Differs, without effect", "known", "rect", 3, "differs"),
      floor,
    ].filter(({ data }) => data.length);
    const title = ([{ raw }]) => visible(`${layers[raw.x].name}: ${LAYER_PARTS[layers[raw.x].kind]}`);
    const label = ({ raw }) =>
      `error ${shortNumber(layers[raw.x].error)}, floor ${shortNumber(layers[raw.x].floor)}`;
    return {
      type: "scatter",
      data: { datasets },
      options: {
        interaction: { mode: "nearest", intersect: false },
        plugins: { tooltip: { callbacks: { title, label } } },
        scales: {
          x: {
            min: 0,
            max: layers.length,
            grid: { color: colourOf("line") },
            afterBuildTicks: (axis) => (axis.ticks = phaseStarts.map((value) => ({ value }))),
            ticks: { align: "start", maxRotation: 0, callback: (x) => LAYER_PHASES[layers[x]?.kind] },
          },
          y: {
            type: "logarithmic",
            min: least,
            grid: { color: colourOf("line") },
            afterBuildTicks: (axis) =>
              (axis.ticks = axis.ticks.filter(({ value }) => Math.abs(Math.log10(value) % 2) < 1e-9)),
            ticks: { callback: (value) => value.toExponential(0) },
          },
        },
      },
    };
  });
  return holder;
}

function layersCard(layers) {
  const first = layers.findIndex(({ state }) => state === "first");
  const near = layers.slice(Math.max(first - LAYERS_ROUND_THE_FIRST, 0), first + LAYERS_ROUND_THE_FIRST + 1);
  const looks = { first: "new", diverges: "new", agrees: "pass", differs: "known", unmatched: "unrun" };
  const row = ({ name, kind, state, error, floor }) =>
    h(
      "tr",
      h("td.tight", pill(looks[state], state)),
      h("td.tight", h("code", name)),
      h("td.tight", LAYER_PARTS[kind]),
      h("td.figure", state === "unmatched" ? "" : shortNumber(error)),
      h("td.figure", shortNumber(floor)),
    );
  const figures = ["Error", "Floor"].map((name) => h("th.figure", { scope: "col" }, name));
  return card(
    "Error against the noise floor",
    h("span.quiet", "relative to the whole model's tensor; equal bits lie on the axis"),
    layersChart(layers),
    dataTable(["", "Layer", "Tensor", ...figures], near.map(row)),
  );
}
