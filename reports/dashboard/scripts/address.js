// All that the page shows follows from its address: index.html#view=findings&standing=new&q=all_reduce

function address() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function spelled(settings) {
  return "#" + new URLSearchParams(Object.entries(settings).filter(([, value]) => value || value === 0));
}

/** Another view of the same night, unless `settings` names a run. */
function linkTo(view, settings = {}) {
  return spelled({ view, run: address().run, ...settings });
}

/** This view with some settings changed, from its first page on. */
function linkWith(changes) {
  return spelled({ ...address(), page: "", ...changes });
}

/** Goes there without a step in the browser's history, as befits each letter of a search. */
function amendAddress(changes) {
  history.replaceState(null, "", linkWith(changes));
}
