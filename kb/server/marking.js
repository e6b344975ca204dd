// Explaining and labelling what is picked on the timeline.
let explained;
const instant = (time) => new Date(time * 1000).toISOString();
const wallClock = (time) => new Date(time * 1000).toLocaleString("sv-SE", { timeZone: home.zone }).replace(" ", "T");

// A time of day is ambiguous when clocks go back, so a field keeps its instant until it is edited.
function fill(field, time) {
  field.value = wallClock(Math.round(time));
  field.filled = { text: field.value, instant: instant(Math.round(time)) };
}
const timeIn = (field) => (field.value === field.filled?.text ? field.filled.instant : field.value);

async function explain(time) {
  explained = time;
  const shown = $("explanation");
  try {
    const html = time ? await (await ask(route("explanations", household, $("home").selectedIndex, time))).text() : "";
    if (explained === time) replace(shown, html);
  } catch (error) {
    if (explained === time) (shown.html = undefined), (shown.textContent = error.message);
  }
}

// The time around a moment in which nothing was recognised, within the view.
function lull(time) {
  const rows = home.lanes[0].between(...view);
  const start = Math.max(view[0], ...rows.map((row) => row.end).filter((end) => end <= time));
  return { start, end: Math.min(view[1], ...rows.map((row) => row.start).filter((next) => next > time)) };
}

addEventListener("pick", ({ detail: { row, time } }) => {
  if (time < view[0]) return;
  const { start, end, activity, actor, clearest } = row ?? selected ?? lull(time);
  marked = [start, end];
  fill($("start"), start), fill($("end"), end);
  $("activity").value = home.names[activity] ?? "";
  if (actor) $("actor").value = actor;
  $("saved").textContent = "";
  explain(instant(clearest ?? time));
});

async function change(path, options, done) {
  try {
    await ask(path, options);
    Object.assign($("saved"), { className: "quiet", textContent: done });
  } catch (error) {
    Object.assign($("saved"), { className: "warning", textContent: error.message });
  }
  wake();
}

$("mark").onsubmit = (event) => {
  event.preventDefault();
  const correction = { start: timeIn($("start")), end: timeIn($("end")), activity: $("activity").value, home: household, actor: $("actor").value || null };
  change("corrections", { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(correction) }, "Saved");
};
$("idle").onclick = () => (($("activity").value = home.names[0]), $("mark").requestSubmit());
$("activity").onfocus = ({ target }) => target.select();
$("desk").onclick = ({ target }) => {
  const { undo, recording } = target.closest("[data-undo], [data-recording]")?.dataset ?? {};
  if (undo) change(`corrections/${undo}`, { method: "DELETE" }, "Undone");
  if (recording) explain(recording);
};

function offerLabels() {
  const { actor, actors } = owner();
  offer($("names"), home.names);
  offer($("actor"), actor ? [actor] : actors.length > 1 ? ["", ...actors] : []);
  $("whose").hidden = !$("actor").length;
}

