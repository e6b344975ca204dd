// The SPARQL editor. It asks /sparql as any other client does.
const MOST_ROWS = 500;
let latestQuery; // Its AbortController.
let namespaces = []; // Pairs of a prefix and an IRI, the longest IRI first.

function prefixed(iri) {
  const match = namespaces.find(([, namespace]) => iri.startsWith(namespace));
  if (!match) return iri;
  const [prefix, namespace] = match;
  return `${prefix}:${iri.slice(namespace.length)}`;
}

function answerCell(term) {
  if (!term) return element("td");
  const text = term.type === "uri" ? prefixed(term.value) : term.value;
  return element("td", { title: term.datatype ?? term.value }, text);
}

function answerTable({ head, results, boolean }) {
  if (!results) return element("h3", {}, String(boolean));
  const header = element("tr", {}, ...head.vars.map((name) => element("th", {}, name)));
  const tableRow = (binding) => element("tr", {}, ...head.vars.map((name) => answerCell(binding[name])));
  return element("table", {}, header, ...results.bindings.slice(0, MOST_ROWS).map(tableRow));
}

function answerSummary(answer, seconds) {
  const count = answer.results?.bindings.length ?? 1;
  const summary = `${count.toLocaleString("en")} ${count === 1 ? "row" : "rows"} in ${seconds.toFixed(1)} s`;
  return count > MOST_ROWS ? `${summary}; the first ${MOST_ROWS} are shown` : summary;
}

async function runQuery(signal) {
  const body = new URLSearchParams({
    query: $("query").value, from: timeIn($("from")), to: timeIn($("to")), home: household ?? "",
  });
  const headers = { Accept: "application/sparql-results+json" };
  const response = await ask("sparql", { method: "POST", body, headers, signal });
  return response.json();
}

$("editor").onsubmit = async (event) => {
  event.preventDefault();
  latestQuery?.abort();
  const thisQuery = new AbortController();
  latestQuery = thisQuery;
  $("took").textContent = "Running";
  $("stop").hidden = false;
  const began = performance.now();
  let result;
  let summary = "";
  try {
    const answer = await runQuery(thisQuery.signal);
    summary = answerSummary(answer, (performance.now() - began) / 1000);
    result = answerTable(answer);
  } catch (error) {
    result = element("pre", {}, thisQuery.signal.aborted ? "Stopped." : error.message);
  }
  if (thisQuery !== latestQuery) return;
  $("answer").replaceChildren(result);
  $("took").textContent = summary;
  $("stop").hidden = true;
};

$("stop").onclick = () => latestQuery.abort();

$("query").onkeydown = ({ key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) $("editor").requestSubmit();
};

// An example asks about the time in view, unless the user has given another.
async function openExample({ target }) {
  for (const button of $("examples").children) button.ariaPressed = button === target;
  if (home && !$("from").value && !$("to").value) {
    setTime($("from"), view[0]);
    setTime($("to"), view[1]);
  }
  try {
    $("query").value = await askText(route("examples", target.textContent, household));
  } catch (error) {
    $("answer").replaceChildren(element("pre", {}, error.message));
  }
}

function offerExamples({ examples, prefixes }) {
  namespaces = Object.entries(prefixes).sort(([, a], [, b]) => b.length - a.length);
  const offered = [...$("examples").children].map((button) => button.textContent);
  if (String(examples) === String(offered)) return;
  const buttons = examples.map((name) => element("button", { type: "button", onclick: openExample }, name));
  $("examples").replaceChildren(...buttons);
}

