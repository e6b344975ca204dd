// The two pictures: lanes over time, and one row a day. Times are seconds since 1970.
// Both draw only what is in view, so their cost follows the screen and not the data.
const MINUTE = 60;
const HOUR = 3600;
const DAY = 86400;
const AXIS_HEIGHT = 24;
const TICK_STEPS = [1, 5, 15, 30, 60, 120, 180, 360, 720].map((minutes) => minutes * MINUTE);
const PALETTE = [
  "#b4bdc7", "#e8a33d", "#8e5fb8", "#2aa8a0", "#8d99a6", "#e0703a", "#4aa3e0",
  "#34508f", "#e387b5", "#5da85a", "#c9484d", "#b5b04a", "#8a6248",
];
const INK = {
  strong: "#1d2733", quiet: "#66727f", grid: "#e2e6ea", stripe: "#f7f8fa",
  sensor: "#41566d", hatch: "#b9c1c9", marked: "#2f6db526",
};
let titleWidth; // Of the lanes' names, as they were last drawn. Time starts to the right of them.

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

// Beyond the palette, steps of the golden angle keep any number of hues apart.
function colour(activity) {
  const hue = (activity * 137.5) % 360;
  return PALETTE[activity] ?? `hsl(${hue} ${40 + (activity % 3) * 14}% ${42 + (activity % 2) * 20}%)`;
}

// The index of the first number that is at least the value, by bisection.
function firstAtLeast(sorted, value) {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

// A lane for rows of activities, which are in order of their start and may nest.
function activityLane(name, rows) {
  const latestEnds = []; // Up to each row. Unlike the ends themselves, these are sorted.
  for (const row of rows) latestEnds.push(Math.max(latestEnds.at(-1) ?? -Infinity, row.end));

  function between(from, to) {
    const touching = [];
    for (let i = firstAtLeast(latestEnds, from); i < rows.length && rows[i].start <= to; i++) {
      if (rows[i].end >= from) touching.push(rows[i]);
    }
    return touching;
  }
  return { name, rows, between, height: 34 };
}

// The context of the canvas, cleared, at this height and sharp on any screen.
function penFor(canvas, height) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

// The fill for time without data.
function hatching(pen) {
  const tile = document.createElement("canvas");
  tile.width = tile.height = 7;
  const tilePen = tile.getContext("2d");
  tilePen.strokeStyle = INK.hatch;
  tilePen.moveTo(0, 7);
  tilePen.lineTo(7, 0);
  tilePen.stroke();
  return pen.createPattern(tile, "repeat");
}

function write(pen, text, x, y, style = INK.quiet, align = "left") {
  pen.fillStyle = style;
  pen.textAlign = align;
  pen.fillText(text, x, y);
}

function paint(pen, style, left, top, width, height) {
  pen.fillStyle = style;
  pen.fillRect(left, top, width, height);
}

// The home's lanes from one time to another. Making one lays them out: it sets each lane's `top`, and `titleWidth`.
class LanesPicture {
  constructor(canvas, home, [from, to]) {
    Object.assign(this, { home, from, to });
    this.height = AXIS_HEIGHT;
    for (const lane of home.lanes) {
      lane.top = this.height;
      this.height += lane.height;
    }
    this.width = canvas.clientWidth;
    this.pen = penFor(canvas, this.height);
    titleWidth = 12 + Math.max(...home.lanes.map((lane) => this.pen.measureText(this.title(lane)).width));
    this.pixelsPerSecond = (this.width - titleWidth) / (to - from);
  }

  draw(selected, marked) {
    const hatch = hatching(this.pen);
    this.drawTitles();
    this.drawAxis();
    for (const lane of this.home.lanes) {
      if (lane.rows) {
        this.drawActivities(lane, selected);
      } else {
        this.drawIntervals(INK.sensor, lane.on, lane.top + 3, lane.height - 6);
        this.drawIntervals(hatch, lane.lost, lane.top, lane.height);
      }
    }
    this.drawIntervals(hatch, this.home.gaps.flat(), AXIS_HEIGHT, this.height);
    if (marked && marked[0] < this.to && marked[1] > this.from) {
      this.drawBox(INK.marked, ...marked, AXIS_HEIGHT, this.height);
    }
  }

  // A long name keeps its end, where sensors' names tend to differ.
  title({ name }) {
    const letters = this.width < 600 ? 13 : 28;
    return name.length > letters ? `…${name.slice(1 - letters)}` : name;
  }

  x(time) {
    return titleWidth + (time - this.from) * this.pixelsPerSecond;
  }

  // Returns where it drew: within the view, and at least a pixel wide.
  drawBox(style, start, end, top, height) {
    const left = Math.max(this.x(start), titleWidth);
    const width = Math.max(Math.min(this.x(end), this.width) - left, 1);
    paint(this.pen, style, left, top, width, height);
    return { left, width };
  }

  drawTitles() {
    this.home.lanes.forEach((lane, index) => {
      if (index % 2) paint(this.pen, INK.stripe, 0, lane.top, this.width, lane.height);
      const style = lane.rows ? INK.strong : INK.quiet;
      write(this.pen, this.title(lane), titleWidth - 8, lane.top + lane.height / 2, style, "right");
    });
  }

  drawAxis() {
    const { home, pen } = this;
    const leastStep = 80 / this.pixelsPerSecond;
    for (const time of ticks(home, this.from, this.to, leastStep)) {
      const x = this.x(time);
      paint(pen, INK.grid, x, AXIS_HEIGHT - 4, 1, this.height);
      if (leastStep > 12 * HOUR || home.clock(time) === "00:00") write(pen, home.date(time), x + 3, 11, INK.strong);
      else write(pen, home.clock(time), x + 3, 11);
    }
  }

  // `edges` has starts and ends in turn. An interval that ends in a pixel already drawn is skipped.
  drawIntervals(style, edges, top, height) {
    const firstEdge = firstAtLeast(edges, this.from);
    let drawnTo = -1;
    for (let i = firstEdge - (firstEdge % 2); i < edges.length && edges[i] <= this.to; i += 2) {
      const right = this.x(edges[i + 1]);
      if (right > drawnTo) {
        this.drawBox(style, edges[i], edges[i + 1], top, height);
        drawnTo = right + 0.7;
      }
    }
  }

  drawActivities(lane, selected) {
    const { pen } = this;
    const rows = lane.between(this.from, this.to);
    for (const row of rows) {
      // What is thinner than a pixel is faint, so that brief activities do not hide long ones.
      pen.globalAlpha = Math.min(1, 0.1 + (row.end - row.start) * this.pixelsPerSecond * 3);
      const { left, width } = this.drawBox(colour(row.activity), row.start, row.end, lane.top + 4, lane.height - 8);
      pen.globalAlpha = 1;
      const name = this.home.names[row.activity];
      const nameFits = width > 30 && width > pen.measureText(name).width + 10;
      if (nameFits) write(pen, name, left + 5, lane.top + lane.height / 2, "white");
    }
    if (rows.includes(selected)) {
      this.drawBox(INK.strong, selected.start, selected.end, lane.top, 3);
      this.drawBox(INK.strong, selected.start, selected.end, lane.top + lane.height - 3, 3);
    }
  }
}

// Round times in view, at least `leastStep` apart. They count from each day's start, since clocks change.
function ticks(home, from, to, leastStep) {
  const inView = (time) => from <= time && time <= to;
  const step = TICK_STEPS.find((seconds) => seconds >= leastStep);
  if (!step) {
    const daysApart = Math.ceil(leastStep / DAY);
    return home.days.filter((time, day) => day % daysApart === 0 && inView(time));
  }
  const times = [];
  for (let day = Math.max(firstAtLeast(home.days, from) - 1, 0); home.days[day] <= to; day++) {
    for (let time = home.days[day]; time < home.days[day + 1] - step / 2; time += step) times.push(time);
  }
  return times.filter(inView);
}

// Draws a lane with one row a day. Returns the function from a point of the picture to its time.
function drawDays(canvas, home, lane) {
  const dayCount = home.dates.length;
  const rowHeight = clamp(Math.floor(760 / dayCount), 1, 16);
  const barHeight = rowHeight > 4 ? rowHeight - 1 : rowHeight;
  const margin = 90;
  const dayWidth = canvas.clientWidth - margin;
  const pen = penFor(canvas, AXIS_HEIGHT + dayCount * rowHeight);
  const hatch = hatching(pen);

  // The hours are those of a day on which clocks do not change.
  const usualDay = home.days.find((start, day) => home.days[day + 1] - start === DAY) ?? home.days[0];
  const hoursApart = dayWidth > 600 ? 2 : 6;
  for (let hour = 0; hour < 24; hour += hoursApart) {
    const x = margin + (dayWidth * hour) / 24;
    write(pen, home.clock(usualDay + hour * HOUR), x + 3, 11);
    paint(pen, INK.grid, x, AXIS_HEIGHT - 4, 1, dayCount * rowHeight + 4);
  }

  home.dates.forEach((date, day) => {
    const [from, to] = home.days.slice(day, day + 2);
    const top = AXIS_HEIGHT + day * rowHeight;
    const x = (time) => margin + (dayWidth * (clamp(time, from, to) - from)) / (to - from);
    const drawBar = (style, start, end) => paint(pen, style, x(start), top, Math.max(x(end) - x(start), 1), barHeight);
    if (day % Math.ceil(16 / rowHeight) === 0) write(pen, date, 0, top + 7);
    for (const row of lane.between(from + 1, to - 1)) drawBar(colour(row.activity), row.start, row.end);
    for (const [start, end] of home.gaps) {
      if (start < to && end > from) drawBar(hatch, start, end);
    }
  });

  return ({ offsetX, offsetY }) => {
    const day = clamp(Math.floor((offsetY - AXIS_HEIGHT) / rowHeight), 0, dayCount - 1);
    return home.days[day] + (DAY * Math.max(offsetX - margin, 0)) / dayWidth;
  };
}

