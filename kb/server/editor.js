// The SPARQL editor. It asks /sparql as any other client does.
const MOST_ROWS = 500;
let running, spaces = [];

function cell(term) {
  const [prefix, space] = (term?.type === "uri" && spaces.find(([, each]) => term.value.startsWith(each))) || [];
  const short = space ? `${prefix}:${term.value.slice(space.length)}` : term?.value;
  return element("td", { title: term?.datatype ?? term?.value ?? "" }, short ?? "");
}

function answerTable({ head, results, boolean }) {
  if (!results) return element("h3", {}, String(boolean));
  const rows = results.bindings.slice(0, MOST_ROWS).map((row) => element("tr", {}, ...head.vars.map((name) => cell(row[name]))));
  return element("table", {}, element("tr", {}, ...head.vars.map((name) => element("th", {}, name))), ...rows);
}

$("editor").onsubmit = async (event) => {
  event.preventDefault();
  running?.abort();
  const own = (running = new AbortController()), began = performance.now();
  const body = new URLSearchParams({ query: $("query").value, from: timeIn($("from")), to: timeIn($("to")), home: household ?? "" });
  ($("took").textContent = "Running"), ($("stop").hidden = false);
  let shown, took = "";
  try {
    const found = await (await ask("sparql", { method: "POST", body, signal: own.signal, headers: { Accept: "application/sparql-results+json" } })).json();
    const count = found.results?.bindings.length ?? 1;
    took = `${count.toLocaleString("en")} row${count === 1 ? "" : "s"} in ${((performance.now() - began) / 1000).toFixed(1)} s${count > MOST_ROWS ? `; the first ${MOST_ROWS} are shown` : ""}`;
    shown = answerTable(found);
  } catch (error) {
    shown = element("pre", {}, own.signal.aborted ? "Stopped." : error.message);
  }
  if (own === running) $("answer").replaceChildren(shown), ($("took").textContent = took), ($("stop").hidden = true);
};
$("stop").onclick = () => running.abort();
$("query").onkeydown = ({ key, ctrlKey, metaKey }) => void (key === "Enter" && (ctrlKey || metaKey) && $("editor").requestSubmit());

async function openExample({ target }) {
  for (const button of $("examples").children) button.ariaPressed = button === target;
  if (home && !$("from").value && !$("to").value) fill($("from"), view[0]), fill($("to"), view[1]);
  try {
    $("query").value = await (await ask(route("examples", target.textContent, household))).text();
  } catch (error) {
    $("answer").replaceChildren(element("pre", {}, error.message));
  }
}

function offerExamples({ examples, prefixes }) {
  spaces = Object.entries(prefixes).sort((a, b) => b[1].length - a[1].length);
  if (String(examples) !== String([...$("examples").children].map((each) => each.textContent))) $("examples").replaceChildren(...examples.map((name) => element("button", { type: "button", onclick: openExample }, name)));
}

