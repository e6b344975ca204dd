// Explaining and labelling what is picked on the timeline.
let explained; // The instant or the recording that was last asked about.

const instant = (time) => new Date(time * 1000).toISOString();

// A time of day is ambiguous when clocks go back, so a field keeps its instant until it is edited.
function setTime(field, time) {
  const second = Math.round(time);
  // Swedish writes dates as ISO 8601 does.
  field.value = new Date(second * 1000).toLocaleString("sv-SE", { timeZone: home.zone }).replace(" ", "T");
  field.filled = { text: field.value, instant: instant(second) };
}

function timeIn(field) {
  return field.value === field.filled?.text ? field.filled.instant : field.value;
}

// Shows why, or nothing without a time. An answer that a later question has overtaken is dropped.
async function explain(time) {
  explained = time;
  const pane = $("explanation");
  try {
    const html = time ? await askText(route("explanations", household, $("home").selectedIndex, time)) : "";
    if (explained === time) replaceHtml(pane, html);
  } catch (error) {
    if (explained !== time) return;
    pane.html = undefined;
    pane.textContent = error.message;
  }
}

// The stretch around a time in which nothing was recognised, within the view.
function idleStretch(time) {
  const rows = recognisedLane().between(...view);
  const earlierEnds = rows.map((row) => row.end).filter((end) => end <= time);
  const laterStarts = rows.map((row) => row.start).filter((start) => start > time);
  return { start: Math.max(view[0], ...earlierEnds), end: Math.min(view[1], ...laterStarts) };
}

addEventListener("pick", ({ detail: { row, time } }) => {
  if (time < view[0]) return; // A click on the lanes' names.
  const { start, end, activity, actor, clearest } = row ?? selected ?? idleStretch(time);
  marked = [start, end];
  setTime($("start"), start);
  setTime($("end"), end);
  $("activity").value = home.names[activity] ?? "";
  if (actor) $("actor").value = actor;
  $("saved").textContent = "";
  explain(instant(clearest ?? time));
});

async function sendChange(path, options, success) {
  try {
    await ask(path, options);
    setText($("saved"), success, "quiet");
  } catch (error) {
    setText($("saved"), error.message, "warning");
  }
  pollNow();
}

$("mark").onsubmit = (event) => {
  event.preventDefault();
  const body = JSON.stringify({
    start: timeIn($("start")),
    end: timeIn($("end")),
    activity: $("activity").value,
    home: household,
    actor: $("actor").value || null,
  });
  sendChange("corrections", { method: "POST", headers: { "Content-Type": "application/json" }, body }, "Saved");
};

$("idle").onclick = () => {
  $("activity").value = home.names[0];
  $("mark").requestSubmit();
};

$("activity").onfocus = ({ target }) => target.select();

// Undo buttons and rows of recordings come and go with the server's views, so their clicks are caught here.
$("desk").onclick = ({ target }) => {
  const { undo, recording } = target.closest("[data-undo], [data-recording]")?.dataset ?? {};
  if (undo) sendChange(`corrections/${undo}`, { method: "DELETE" }, "Undone");
  if (recording) explain(recording);
};

// Fills the menus of activities and residents. The second is shown only where a label could be of several people.
function offerLabels() {
  const { actor, actors } = owner();
  offer($("names"), home.names);
  if (actor) offer($("actor"), [actor]);
  else offer($("actor"), actors.length > 1 ? ["", ...actors] : []);
  $("whose").hidden = !$("actor").length;
}

