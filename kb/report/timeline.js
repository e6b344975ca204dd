// The timeline's state and controls. Users' text only ever enters the page as text nodes.
const $ = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function swatch(activity, width) {
  const made = element("i");
  Object.assign(made.style, { background: colour(activity), width });
  return made;
}

function unpack(home) {
  const format = (options) => ((formatter) => (time) => formatter.format(time * 1000))(new Intl.DateTimeFormat("en-GB", { timeZone: home.zone, ...options }));
  const summed = (steps, total = 0) => steps.map((step) => (total += step));
  const recognised = home.instances.map(([start, length, activity, confidence, clearest], i) => (
    { start, end: start + length, activity, confidence, clearest: start + clearest, terms: home.terms?.[i] }));
  const labelled = ({ actor, rows }) => activityLane(actor ? `Labelled, ${actor}` : "Labelled", rows.map(([start, end, activity]) => ({ start, end, activity, actor })));
  const sensor = ({ name, on, lost }) => ({ name, on: summed(on), lost: summed(lost), height: home.sensors.length > 100 ? 13 : 17 });
  return {
    ...home,
    clock: format({ hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
    date: format({ day: "numeric", month: "short" }),
    moment: format({ weekday: "short", day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
    lanes: [activityLane("Recognised", recognised), ...home.labelled.map(labelled), ...home.sensors.map(sensor)],
  };
}

let homes, home, view, selected, marked, timeInDays, frame;

function look(middle, length) {
  const [first, last] = [home.days[0], home.days.at(-1)];
  length = Math.min(Math.max(length, 600), last - first);
  const from = Math.min(Math.max(middle - length / 2, first), last - length);
  view = [from, from + length];
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(() => {
    if ($("lanes").clientWidth) drawLanes($("lanes"), home, view, selected, marked);
    $("viewed").textContent = `${home.moment(view[0])} to ${home.moment(view[1])}`;
  });
}

const viewed = () => [(view[0] + view[1]) / 2, view[1] - view[0]];
const secondsPerPixel = () => viewed()[1] / ($("lanes").clientWidth - labelWidth);
const timeAt = (event) => view[0] + (event.offsetX - labelWidth) * secondsPerPixel();

function rowAt(event) {
  const lane = home.lanes.find((each) => event.offsetY >= each.top && event.offsetY < each.top + each.height);
  const [time, slack] = [timeAt(event), 2 * secondsPerPixel()];
  return lane?.between?.(time, time).at(-1) ?? lane?.between?.(time - slack, time + slack).at(-1);
}

function termTable(title, activity, degrees) {
  const { kind, terms } = home.rules[activity];
  const rows = terms.map(([weight, reading], i) => ({ weight, reading, degree: degrees[i] / 100 })).sort((a, b) => b.weight * b.degree - a.weight * a.degree);
  const parts = rows.map((row) => row.weight * row.degree), degree = kind === "the best of" ? Math.max(0, ...parts) : parts.reduce((a, b) => a + b, 0);
  const line = (row, i) => element("tr", { className: row.degree ? "" : "unmet" },
    element("td", {}, row.reading), element("td", {}, `${parts[i].toFixed(2)}\u00a0of\u00a0${row.weight.toFixed(2)}`),
    element("td", {}, element("span", { className: "meter" }, swatch(activity, `${100 * row.degree}%`))));
  return element("div", {},
    element("h3", {}, `${title}${home.names[activity]} `, element("span", { className: "quiet" }, kind === "led by" ? kind : `degree ${degree.toFixed(2)}, ${kind}`)),
    element("table", {}, ...rows.map(line)));
}

function select(row) {
  selected = row;
  $("reasons").replaceChildren();
  if (row?.terms) {
    const [rival, own, rivals] = row.terms;
    const near = ({ on }) => { const i = firstAtLeast(on, row.start); return i % 2 === 1 || on[i] <= row.end; };
    const sensors = home.lanes.filter((lane) => lane.on && near(lane)).map((lane) => lane.name);
    $("reasons").append(
      element("p", {}, element("b", {}, home.names[row.activity]),
        `, ${home.moment(row.start)} to ${home.clock(row.end)}, confidence ${row.confidence}%. Sensors on: ${sensors.join(", ") || "none"}. `,
        `The terms at its clearest moment, ${home.clock(row.clearest)}:`),
      element("div", { className: "columns" }, termTable("", row.activity, own), termTable("Runner-up: ", rival, rivals)));
  }
  look(...viewed());
}

// The row is a recognised activity, a label or a stretch of time, or there is none at that time.
function pick(row, time) {
  marked = undefined;
  select(row?.clearest ? row : home.lanes[0].between(time, time).at(-1));
  dispatchEvent(new CustomEvent("pick", { detail: { row, time } }));
}

function showDay() {
  const rows = home.daily.filter(([day]) => day === $("day").value);
  $("coverage").textContent = rows.length ? `data for ${Math.round(100 * Math.max(...rows.map((row) => row[6])))}% of the day` : "nothing recognised, or no data";
  $("daily").replaceChildren(...rows.map(([, activity, minutes, episodes, first, last, , unavailable]) => {
    const measures = minutes === null ? ["–", "–"] : [Math.round(minutes), episodes];
    const times = [first, last].map((time) => (time ? home.clock(time) : "–"));
    const cells = [activity, ...measures, ...times].map((cell) => element("td", {}, cell));
    return element("tr", {}, ...cells, element("td", { className: "text warning" }, unavailable ?? ""));
  }));
}

function showRoutine() {
  if ($("days").clientWidth) timeInDays = drawDays($("days"), home, home.lanes[$("source").selectedIndex]);
}

function showParts() {
  for (const part of document.querySelectorAll("[data-home]")) part.hidden = Number(part.dataset.home) !== Math.max($("home").selectedIndex, 0);
}

// The choice stays, if it is still on offer.
function offer(menu, names) {
  const chosen = menu.value;
  if (String(names) !== String([...menu.options].map((each) => each.value))) menu.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
}

function takeHome() {
  home = unpack(homes[$("home").selectedIndex]);
  showParts();
  const activityLanes = home.lanes.filter((lane) => lane.rows), used = new Set(activityLanes.flatMap((lane) => lane.rows.map((row) => row.activity)));
  $("legend").replaceChildren(...[...used].sort((a, b) => a - b).map((activity) => element("span", {}, swatch(activity), home.names[activity])));
  offer($("source"), activityLanes.map((lane) => lane.name));
  offer($("day"), home.dates);
  $("resolution").textContent = home.resolution > 1 ? `Activations under ${home.resolution} s apart are drawn as one; --from and --to show each.` : "";
}

function showHome() {
  takeHome();
  // The first day is often only an evening, so start with the first that has the most data, unless the home is live.
  const fullest = home.daily.reduce((best, row) => (row[6] > best[6] ? row : best), home.daily[0] ?? [home.dates[0]]);
  $("day").value = home.live ? home.dates.at(-1) : fullest[0];
  look(home.days[$("day").selectedIndex] + 12 * HOUR, 24 * HOUR);
  select(undefined), showDay(), showRoutine();
}

let drag;
Object.assign($("lanes"), {
  onpointerdown(event) {
    drag = { x: event.clientX, middle: viewed()[0], moved: false, from: event.shiftKey ? timeAt(event) : undefined };
    this.setPointerCapture(event.pointerId);
  },
  onpointermove(event) {
    if (drag && (drag.moved ||= Math.abs(event.clientX - drag.x) > 3)) {
      if (drag.from) marked = [drag.from, timeAt(event)].sort((a, b) => a - b);
      look(drag.middle - (drag.from ? 0 : event.clientX - drag.x) * secondsPerPixel(), viewed()[1]);
    }
    const row = drag ? undefined : rowAt(event);
    $("tip").hidden = !row;
    if (row) $("tip").textContent = `${home.names[row.activity]}, ${home.clock(row.start)}–${home.clock(row.end)}`;
    Object.assign($("tip").style, { left: `${Math.min(event.clientX + 12, innerWidth - 230)}px`, top: `${event.clientY + 16}px` });
  },
  onpointerup(event) {
    const time = timeAt(event), row = rowAt(event);
    if (!drag?.moved) pick(row, time);
    else if (drag.from) pick({ start: marked[0], end: marked[1] }, (marked[0] + marked[1]) / 2);
    drag = undefined;
  },
  onpointercancel: () => (drag = undefined),
  onpointerleave: () => ($("tip").hidden = true),
  onwheel(event) {
    if (event.offsetX < labelWidth) return;
    event.preventDefault();
    const [middle, length] = viewed(), factor = Math.exp(event.deltaY / 400), time = timeAt(event);
    look(time + (middle - time) * factor + event.deltaX * secondsPerPixel(), length * factor);
  },
  onkeydown({ key }) {
    const step = { n: 1, p: -1 }[key.toLowerCase()], { rows } = home.lanes[0];
    const row = step && (selected ? rows[rows.indexOf(selected) + step] : rows.find((each) => each.end > view[0]));
    if (row) look(row.clearest, viewed()[1]), pick(row, row.clearest);
  },
});
for (const button of document.querySelectorAll("#timeline button")) {
  const { move = 0, hours, latest } = button.dataset;
  button.onclick = () => look(latest !== undefined ? home.latest - viewed()[1] / 3 : (hours && selected ? selected.clearest : viewed()[0]) + move * viewed()[1], hours ? hours * HOUR : viewed()[1]);
}
$("days").onclick = (event) => (look(timeInDays(event), 6 * HOUR), $("timeline").scrollIntoView());
$("home").onchange = showHome;
$("day").onchange = showDay;
$("source").onchange = showRoutine;
onresize = () => home && (look(...viewed()), showRoutine());
