// The two pictures. Both draw only what is in view, so their cost follows the screen and not the data.
const PALETTE = ["#b4bdc7", "#e8a33d", "#8e5fb8", "#2aa8a0", "#8d99a6", "#e0703a", "#4aa3e0", "#34508f", "#e387b5", "#5da85a", "#c9484d", "#b5b04a", "#8a6248"];
const colour = (activity) => PALETTE[activity] ?? `hsl(${(activity * 137.5) % 360} ${40 + (activity % 3) * 14}% ${42 + (activity % 2) * 20}%)`;
const AXIS = 24, HOUR = 3600;
let labelWidth;

function prepare(canvas, height) {
  const width = canvas.clientWidth, ratio = devicePixelRatio;
  Object.assign(canvas, { width: width * ratio, height: height * ratio });
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
  return [pen, width];
}

function hatching(pen) {
  const tile = Object.assign(document.createElement("canvas"), { width: 7, height: 7 }), own = tile.getContext("2d");
  own.strokeStyle = "#b9c1c9";
  own.moveTo(0, 7), own.lineTo(7, 0), own.stroke();
  return pen.createPattern(tile, "repeat");
}

function write(pen, text, x, y, fill = "#66727f", align = "left") {
  Object.assign(pen, { fillStyle: fill, textAlign: align }).fillText(text, x, y);
}

function firstAtLeast(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) sorted[(low + high) >> 1] < value ? (low = ((low + high) >> 1) + 1) : (high = (low + high) >> 1);
  return low;
}

// Rows of activities, in order of their start; `reach` finds the first that can still be going on.
function activityLane(name, rows) {
  let reached = -Infinity;
  const reach = rows.map((row) => (reached = Math.max(reached, row.end)));
  const between = (from, to) => {
    const found = [];
    for (let i = firstAtLeast(reach, from); i < rows.length && rows[i].start <= to; i++) if (rows[i].end >= from) found.push(rows[i]);
    return found;
  };
  return { name, rows, between, height: 34 };
}

function drawLanes(canvas, home, [from, to], selected, marked) {
  const height = home.lanes.reduce((sum, lane) => (lane.top = sum) + lane.height, AXIS);
  const [pen, width] = prepare(canvas, height);
  const letters = width < 600 ? 13 : 28, title = ({ name }) => (name.length > letters ? `…${name.slice(1 - letters)}` : name);
  labelWidth = 12 + Math.max(...home.lanes.map((lane) => pen.measureText(title(lane)).width));
  const perSecond = (width - labelWidth) / (to - from), x = (time) => labelWidth + (time - from) * perSecond;
  const box = (start, end, top, tall) => {
    const left = Math.max(x(start), labelWidth), wide = Math.max(Math.min(x(end), width) - left, 1);
    pen.fillRect(left, top, wide, tall);
    return [left, wide];
  };
  home.lanes.forEach((lane, index) => {
    if (index % 2) (pen.fillStyle = "#f7f8fa"), pen.fillRect(0, lane.top, width, lane.height);
    write(pen, title(lane), labelWidth - 8, lane.top + lane.height / 2, lane.rows ? "#1d2733" : undefined, "right");
  });
  for (const time of ticks(home, from, to, 80 / perSecond)) {
    pen.fillStyle = "#e2e6ea";
    pen.fillRect(x(time), AXIS - 4, 1, height);
    const midnight = home.clock(time) === "00:00" || 80 / perSecond > 12 * HOUR;
    write(pen, midnight ? home.date(time) : home.clock(time), x(time) + 3, 11, midnight ? "#1d2733" : undefined);
  }
  const intervals = (edges, top, tall) => {
    for (let i = firstAtLeast(edges, from) & ~1, drawn = -1; i < edges.length && edges[i] <= to; i += 2) {
      if (x(edges[i + 1]) > drawn) box(edges[i], edges[i + 1], top, tall), (drawn = x(edges[i + 1]) + 0.7);
    }
  };
  const hatch = hatching(pen);
  for (const lane of home.lanes) {
    if (!lane.rows) {
      (pen.fillStyle = "#41566d"), intervals(lane.on, lane.top + 3, lane.height - 6);
      (pen.fillStyle = hatch), intervals(lane.lost, lane.top, lane.height);
      continue;
    }
    const rows = lane.between(from, to);
    for (const row of rows) {
      pen.fillStyle = colour(row.activity);
      pen.globalAlpha = Math.min(1, 0.1 + (row.end - row.start) * perSecond * 3);
      const [left, wide] = box(row.start, row.end, lane.top + 4, lane.height - 8), name = home.names[row.activity];
      pen.globalAlpha = 1;
      if (wide > 30 && wide > pen.measureText(name).width + 10) write(pen, name, left + 5, lane.top + lane.height / 2, "white");
    }
    if (rows.includes(selected)) (pen.fillStyle = "#1d2733"), [0, lane.height - 3].forEach((y) => box(selected.start, selected.end, lane.top + y, 3));
  }
  (pen.fillStyle = hatch), intervals(home.gaps.flat(), AXIS, height);
  if (marked && marked[0] < to && marked[1] > from) (pen.fillStyle = "#2f6db526"), box(...marked, AXIS, height);
}

function ticks(home, from, to, least) {
  const step = [60, 300, 900, 1800, HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR].find((each) => each >= least);
  if (!step) return home.days.filter((time, day) => day % Math.ceil(least / 86400) === 0 && time >= from && time <= to);
  const found = [];
  for (let day = Math.max(firstAtLeast(home.days, from) - 1, 0); home.days[day] <= to; day++) {
    for (let time = home.days[day]; time < home.days[day + 1] - step / 2; time += step) if (time >= from && time <= to) found.push(time);
  }
  return found;
}

// Returns the function from a point of the picture to its time.
function drawDays(canvas, home, lane) {
  const count = home.dates.length, tall = Math.max(1, Math.min(16, Math.floor(760 / count))), margin = 90;
  const [pen, width] = prepare(canvas, AXIS + count * tall), hatch = hatching(pen), wide = width - margin;
  const usual = home.days[home.days.findIndex((time, day) => home.days[day + 1] - time === 86400)] ?? home.days[0];
  for (let hour = 0; hour < 24; hour += wide > 600 ? 2 : 6) {
    write(pen, home.clock(usual + hour * HOUR), margin + (wide * hour) / 24 + 3, 11);
    (pen.fillStyle = "#e2e6ea"), pen.fillRect(margin + (wide * hour) / 24, AXIS - 4, 1, count * tall + 4);
  }
  home.dates.forEach((date, day) => {
    const [from, to] = home.days.slice(day, day + 2), top = AXIS + day * tall;
    const x = (time) => margin + (wide * (Math.min(Math.max(time, from), to) - from)) / (to - from);
    const box = (start, end, fill) => ((pen.fillStyle = fill), pen.fillRect(x(start), top, Math.max(x(end) - x(start), 1), tall - (tall > 4)));
    if (day % Math.ceil(16 / tall) === 0) write(pen, date, 0, top + 7);
    for (const row of lane.between(from + 1, to - 1)) box(row.start, row.end, colour(row.activity));
    for (const [start, end] of home.gaps) if (start < to && end > from) box(start, end, hatch);
  });
  return ({ offsetX, offsetY }) => home.days[Math.min(Math.max(Math.floor((offsetY - AXIS) / tall), 0), count - 1)] + (86400 * Math.max(offsetX - margin, 0)) / wide;
}

