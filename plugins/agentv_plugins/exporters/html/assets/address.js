// The address holds all that the reader has chosen, so Back, reload and a copied link keep it.

/** What the address says now, such as `{show: "fail", q: "refund", case: "late-parcel"}`. */
let view = {};

function addressOf(state) {
  const given = Object.entries(state).filter(([, value]) => value != null && value !== "" && value !== false);
  return `#${new URLSearchParams(given)}`;
}

/** Shows the state as a new step in the browser's history or, with `replace`, in place of this one. */
function go(state, replace = false) {
  if (addressOf(state) !== addressOf(view)) history[replace ? "replaceState" : "pushState"](null, "", addressOf(state));
  followAddress();
}

const change = (changes, replace) => go({ ...view, ...changes }, replace);

/** A link to a state of the page. It can be copied, or opened in another tab. */
function link(selector, state, ...children) {
  return Object.assign(el(`a${selector}`, ...children), { href: addressOf(state) });
}

const NO_CASE = { case: null, suite: null, on: null, repeat: null, twin: null, with: null };

/** Names a case by what it is, since its place in the file changes when it is run again. */
function caseAddress({ test, column, repeat, twin }) {
  return {
    case: test.id,
    suite: severalSuites && test.suite,
    on: report.labels[column],
    repeat: repeat > 0 && repeat + 1,
    twin: twin > 0 && twin + 1,
  };
}

function addressedCase() {
  const named = tests.filter((test) => test.id === view.case && (view.suite ?? test.suite) === test.suite);
  return named.flatMap((test) => test.cases).find(({ column, repeat, twin }) => {
    const label = report.labels[column];
    return (view.on ?? label) === label && repeat + 1 === +(view.repeat ?? 1) && twin + 1 === +(view.twin ?? 1);
  });
}

function followAddress() {
  const numbered = cases[/^#case-(\d+)$/.exec(location.hash)?.[1] - 1];
  if (numbered) history.replaceState(null, "", addressOf(caseAddress(numbered)));
  view = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  drawLabelling();
  drawMatrix();
  drawCase();
}
