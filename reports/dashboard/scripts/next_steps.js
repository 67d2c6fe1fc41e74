// What can be pasted to act on a finding.

function step(title, hint, text) {
  return (
    text &&
    h(
      "div.step",
      h("div", h("h3", title), h("p.quiet", hint)),
      h("pre", { tabindex: 0, "aria-label": title }, text),
      copyButton(text),
    )
  );
}

function nextStepsCard({ rerun, bisect, waiver }) {
  const how = ["Add it to the file of ", h("code", "--waive"), ". It lets only this finding through."];
  return (
    rerun &&
    card(
      "Next step",
      h("span.quiet", "in the folder where the run was started"),
      step("Rerun", "Runs one of its cases again.", rerun),
      step("Bisect", "Finds the first bad build.", bisect),
      step("Waive", how, waiver),
    )
  );
}
