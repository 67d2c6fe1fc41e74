// Draws a chart in the page's colours, once its holder is on the page.

/** `describe` gets a function from a colour's name to its value, and returns the configuration. */
function drawChart(holder, canvas, describe) {
  const colourOf = (name) => {
    holder.style.color = `var(--${name})`;
    return getComputedStyle(holder).color;
  };
  const frame = requestAnimationFrame(() => {
    Chart.defaults.color = colourOf("quiet");
    Chart.defaults.font.family = getComputedStyle(holder).fontFamily;
    const { options, ...rest } = describe(colourOf);
    const legend = { position: "bottom", labels: { usePointStyle: true, boxHeight: 7 } };
    const chart = new Chart(canvas, {
      ...rest,
      options: {
        ...options,
        animation: false,
        maintainAspectRatio: false,
        plugins: { legend, ...options.plugins },
      },
    });
    onLeaving(() => chart.destroy());
  });
  onLeaving(() => cancelAnimationFrame(frame));
}
