// The timeline's state, and the parts of the page that show it. Users' text only ever enters the page as text nodes.
let homes; // As lanes.py gives them. The page's own script sets it.
let home; // The one that is shown, unpacked.
let view; // The start and end of the time in view.
let selected; // The recognised activity whose reasons are shown.
let marked; // The start and end of a highlighted stretch.
let timeInDays; // From a click on the picture of days to its time.
let pendingFrame;

const $ = (id) => document.getElementById(id);
const viewMiddle = () => (view[0] + view[1]) / 2;
const viewLength = () => view[1] - view[0];
const recognisedLane = () => home.lanes[0];

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function swatch(activity, width) {
  const node = element("i");
  Object.assign(node.style, { background: colour(activity), width });
  return node;
}

// Fills a menu. The choice stays, if it is still on offer.
function offer(menu, names) {
  const offered = [...menu.options].map((option) => option.value);
  if (String(names) === String(offered)) return;
  const chosen = menu.value;
  menu.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
}

function timeFormat(timeZone, options) {
  const formatter = new Intl.DateTimeFormat("en-GB", { timeZone, ...options });
  return (time) => formatter.format(time * 1000);
}

function runningTotals(differences) {
  let total = 0;
  return differences.map((difference) => (total += difference));
}

// A home with names for the cells of its rows, its lanes, and formats for times in its zone.
function unpack(packed) {
  const recognised = packed.instances.map(([start, length, activity, confidence, toClearest], index) => ({
    start, end: start + length, activity, confidence, clearest: start + toClearest, terms: packed.terms?.[index],
  }));
  const labelLanes = packed.labelled.map(({ actor, rows }) => {
    const labels = rows.map(([start, end, activity]) => ({ start, end, activity, actor }));
    return activityLane(actor ? `Labelled, ${actor}` : "Labelled", labels);
  });
  const height = packed.sensors.length > 100 ? 13 : 17;
  const sensorLanes = packed.sensors.map(({ name, on, lost }) => ({
    name, height, on: runningTotals(on), lost: runningTotals(lost),
  }));
  const daily = packed.daily.map(([date, activity, minutes, episodes, firstStart, lastEnd, coverage, unavailable]) => ({
    date, activity, minutes, episodes, firstStart, lastEnd, coverage, unavailable,
  }));
  const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  const date = { day: "numeric", month: "short" };
  return {
    ...packed,
    daily,
    lanes: [activityLane("Recognised", recognised), ...labelLanes, ...sensorLanes],
    clock: timeFormat(packed.zone, clock),
    date: timeFormat(packed.zone, date),
    moment: timeFormat(packed.zone, { weekday: "short", year: "numeric", ...date, ...clock }),
  };
}

// Moves the view, as far as the home's days reach.
function look(middle, wantedLength) {
  const first = home.days[0];
  const last = home.days.at(-1);
  const length = clamp(wantedLength, 10 * MINUTE, last - first);
  const from = clamp(middle - length / 2, first, last - length);
  view = [from, from + length];
  cancelAnimationFrame(pendingFrame);
  pendingFrame = requestAnimationFrame(() => {
    const isVisible = $("lanes").clientWidth > 0;
    if (isVisible) new LanesPicture($("lanes"), home, view).draw(selected, marked);
    $("viewed").textContent = `${home.moment(view[0])} to ${home.moment(view[1])}`;
  });
}

function redraw() {
  look(viewMiddle(), viewLength());
}

function select(row) {
  selected = row;
  $("reasons").replaceChildren(...(row?.terms ? reasons(row) : []));
  redraw();
}

// The row is a recognised activity, a label or a stretch of time, or there is none at that time.
function pick(row, time) {
  marked = undefined;
  const isRecognised = row?.clearest;
  select(isRecognised ? row : recognisedLane().between(time, time).at(-1));
  dispatchEvent(new CustomEvent("pick", { detail: { row, time } }));
}

function measuresRow({ activity, minutes, episodes, firstStart, lastEnd, unavailable }) {
  const amounts = minutes === null ? ["–", "–"] : [Math.round(minutes), episodes];
  const times = [firstStart, lastEnd].map((time) => (time ? home.clock(time) : "–"));
  const cells = [activity, ...amounts, ...times].map((text) => element("td", {}, text));
  return element("tr", {}, ...cells, element("td", { className: "text warning" }, unavailable ?? ""));
}

function showDay() {
  const rows = home.daily.filter((row) => row.date === $("day").value);
  const percent = Math.round(100 * Math.max(...rows.map((row) => row.coverage)));
  $("coverage").textContent = rows.length ? `data for ${percent}% of the day` : "nothing recognised, or no data";
  $("daily").replaceChildren(...rows.map(measuresRow));
}

function showRoutine() {
  const isVisible = $("days").clientWidth > 0;
  if (isVisible) timeInDays = drawDays($("days"), home, home.lanes[$("source").selectedIndex]);
}

// Of the parts that the page has for each home, shows those of the chosen one.
function showParts() {
  const chosen = Math.max($("home").selectedIndex, 0);
  for (const part of document.querySelectorAll("[data-home]")) part.hidden = Number(part.dataset.home) !== chosen;
}

// Unpacks the chosen home, and fills the legend and the menus. The view stays where it is.
function loadHome() {
  home = unpack(homes[$("home").selectedIndex]);
  showParts();
  const activityLanes = home.lanes.filter((lane) => lane.rows);
  const drawn = new Set(activityLanes.flatMap((lane) => lane.rows.map((row) => row.activity)));
  const legendEntry = (activity) => element("span", {}, swatch(activity), home.names[activity]);
  $("legend").replaceChildren(...[...drawn].sort((a, b) => a - b).map(legendEntry));
  offer($("source"), activityLanes.map((lane) => lane.name));
  offer($("day"), home.dates);
  const merging = `Activations under ${home.resolution} s apart are drawn as one; --from and --to show each.`;
  $("resolution").textContent = home.resolution > 1 ? merging : "";
}

// The latest day of a live home. Otherwise the first with the most data, since the very first is often an evening.
function openingDate() {
  if (home.live) return home.dates.at(-1);
  if (!home.daily.length) return home.dates[0];
  return home.daily.reduce((best, row) => (row.coverage > best.coverage ? row : best)).date;
}

function showHome() {
  loadHome();
  $("day").value = openingDate();
  look(home.days[$("day").selectedIndex] + 12 * HOUR, DAY);
  select(undefined);
  showDay();
  showRoutine();
}

