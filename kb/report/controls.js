// What the pointer, the keys, the buttons and the menus do to the timeline.
let drag; // While the pointer is down. With Shift it marks a stretch from `markFrom`, and otherwise it moves the view.

const secondsPerPixel = () => viewLength() / ($("lanes").clientWidth - titleWidth);
const timeAt = (event) => view[0] + (event.offsetX - titleWidth) * secondsPerPixel();

// The innermost activity or label under the pointer, or else one within two pixels.
function rowAt(event) {
  const lane = home.lanes.find(({ top, height }) => top <= event.offsetY && event.offsetY < top + height);
  if (!lane?.rows) return undefined;
  const time = timeAt(event);
  const slack = 2 * secondsPerPixel();
  return lane.between(time, time).at(-1) ?? lane.between(time - slack, time + slack).at(-1);
}

function showTip(row, { clientX, clientY }) {
  const tip = $("tip");
  tip.hidden = !row;
  if (!row) return;
  tip.textContent = `${home.names[row.activity]}, ${home.clock(row.start)}–${home.clock(row.end)}`;
  tip.style.left = `${Math.min(clientX + 12, innerWidth - 230)}px`;
  tip.style.top = `${clientY + 16}px`;
}

function continueDrag(event) {
  const pixels = event.clientX - drag.x;
  if (Math.abs(pixels) > 3) drag.moved = true;
  if (!drag.moved) return;
  if (drag.markFrom) {
    marked = [drag.markFrom, timeAt(event)].sort((a, b) => a - b);
    redraw();
  } else {
    look(drag.middle - pixels * secondsPerPixel(), viewLength());
  }
}

$("lanes").onpointerdown = (event) => {
  const markFrom = event.shiftKey ? timeAt(event) : undefined;
  drag = { x: event.clientX, middle: viewMiddle(), moved: false, markFrom };
  $("lanes").setPointerCapture(event.pointerId);
};

$("lanes").onpointermove = (event) => {
  if (drag) continueDrag(event);
  showTip(drag ? undefined : rowAt(event), event);
};

$("lanes").onpointerup = (event) => {
  if (!drag?.moved) {
    pick(rowAt(event), timeAt(event));
  } else if (drag.markFrom) {
    const [start, end] = marked;
    pick({ start, end }, (start + end) / 2);
  }
  drag = undefined;
};

$("lanes").onpointercancel = () => {
  drag = undefined;
};

$("lanes").onpointerleave = () => {
  $("tip").hidden = true;
};

// The time under the pointer stays there. Over the lanes' names, the wheel scrolls the page.
$("lanes").onwheel = (event) => {
  if (event.offsetX < titleWidth) return;
  event.preventDefault();
  const zoom = Math.exp(event.deltaY / 400);
  const anchor = timeAt(event);
  const sideways = event.deltaX * secondsPerPixel();
  look(anchor + (viewMiddle() - anchor) * zoom + sideways, viewLength() * zoom);
};

// N and P go to the next and the previous activity.
$("lanes").onkeydown = ({ key }) => {
  const step = { n: 1, p: -1 }[key.toLowerCase()];
  if (!step) return;
  const { rows } = recognisedLane();
  const row = selected ? rows[rows.indexOf(selected) + step] : rows.find(({ end }) => end > view[0]);
  if (!row) return;
  look(row.clearest, viewLength());
  pick(row, row.clearest);
};

for (const button of document.querySelectorAll("#timeline button")) {
  const { move, hours } = button.dataset;
  if (move) button.onclick = () => look(viewMiddle() + move * viewLength(), viewLength());
  else if (hours) button.onclick = () => look(selected?.clearest ?? viewMiddle(), hours * HOUR);
  else button.onclick = () => look(home.latest - viewLength() / 3, viewLength());
}

$("days").onclick = (event) => {
  look(timeInDays(event), 6 * HOUR);
  $("timeline").scrollIntoView();
};

function redrawPictures() {
  if (!home) return;
  redraw();
  showRoutine();
}

$("home").onchange = showHome;
$("day").onchange = showDay;
$("source").onchange = showRoutine;
onresize = redrawPictures;

