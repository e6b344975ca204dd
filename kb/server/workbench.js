// Keeps the views current. The server's templates escape users' text, and the page's policy runs no other script.
// The server sends one household at a time. To the timeline's script, each of its residents is a `home`.
const POLL_MILLISECONDS = 500;
const faults = {}; // The message of each view that cannot be made.
const stamps = {}; // The workspace's stamp when each view was last fetched.
let household;
let owners = []; // For each of the household's timelines, whose it is.
let householdChanged = false;
let pendingFindings;
let pollNow = () => {}; // Ends the wait between two polls.

const owner = () => owners[$("home").selectedIndex];

// The path with those of the parts that are given.
function route(...parts) {
  return parts.filter((part) => part || part === 0).map(encodeURIComponent).join("/");
}

// The server's response. Throws its message if it refuses.
async function ask(path, options = {}) {
  const headers = { ...options.headers };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const response = await fetch(path, { ...options, headers });
  $("locked").hidden = response.status !== 401;
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function askText(path) {
  const response = await ask(path);
  return response.text();
}

function setText(node, text, className = "") {
  node.textContent = text;
  node.className = className;
}

// What the user has opened or scrolled to stays so.
function replaceHtml(container, html) {
  if (container.html === html) return;
  const panes = () => [...container.querySelectorAll("#terms, .diagrams, .corrections")];
  const folds = () => [...container.querySelectorAll("details")];
  const title = (fold) => fold.firstElementChild.firstChild.data;
  const scrollTops = panes().map((pane) => pane.scrollTop);
  const wasOpen = new Map(folds().map((fold) => [title(fold), fold.open]));
  container.html = html;
  container.innerHTML = html;
  for (const fold of folds()) fold.open = wasOpen.get(title(fold)) ?? fold.open;
  for (const [index, pane] of panes().entries()) pane.scrollTop = scrollTops[index] ?? 0;
}

// Fetches a view, unless it is of this stamp already. After a fault the last good one stays, under the message.
async function refresh(name, stamp, show = () => {}, path = name) {
  if (stamps[name] === stamp) return;
  try {
    const content = JSON.parse(await askText(path));
    for (const [part, html] of Object.entries(content.views)) {
      replaceHtml(document.querySelector(`[data-view=${part}]`), html);
    }
    show(content);
    delete faults[name];
  } catch (error) {
    faults[name] = error.message;
  }
  stamps[name] = stamp;
  showFaults();
}

function showFaults() {
  const text = [...new Set(Object.values(faults))].join("\n");
  if ($("fault").textContent !== text) $("fault").textContent = text; // A screen reader would read it out again.
  $("fault").hidden = !text || !$("locked").hidden;
}

function showTimeline(content) {
  const whose = () => owner() && `${household}/${owner().actor}`;
  const shownBefore = whose();
  ({ homes, owners, household } = content);
  offer($("household"), content.households);
  $("household").hidden = content.households.length < 2;
  offer($("home"), owners.map(({ actor }) => `Resident ${actor}`));
  $("home").hidden = owners.length < 2;
  $("desk").hidden = !owners.length;
  if (content.fault) throw new Error(content.fault);
  const hasClock = homes.length > 0; // Recordings that count frames have no lanes.
  $("clock").hidden = !hasClock;
  $("marking").hidden = !hasClock;
  $("frames").hidden = hasClock;
  if (whose() === shownBefore) updateHome();
  else changeHome();
}

// Shows new data of the same home, with the view and the selection where they were.
function updateHome() {
  showParts();
  explain(explained);
  if (!homes.length) return;
  const selectedName = selected && home.names[selected.activity];
  loadHome();
  offerLabels();
  const candidates = selected ? recognisedLane().between(selected.clearest, selected.clearest) : [];
  select(candidates.findLast((row) => home.names[row.activity] === selectedName));
  showDay();
  showRoutine();
}

function changeHome() {
  marked = undefined;
  $("mark").reset();
  $("from").value = "";
  $("to").value = "";
  showParts();
  explain(undefined);
  if (!homes.length) return;
  showHome();
  offerLabels();
}

function showFindings({ count, violated, title }) {
  setText($("count"), count, violated ? "violated" : "");
  $("count").hidden = !count;
  $("title").textContent = title;
  document.title = `${title}: workbench`;
}

// Moves a token from the address, where it would be seen and bookmarked, to this tab's storage.
function takeToken() {
  const token = location.hash.match(/^#token=(.+)/)?.[1];
  if (!token) return;
  sessionStorage.token = decodeURIComponent(token);
  history.replaceState(null, "", location.pathname);
}

// The address names a tab, or something in one.
function showTab() {
  takeToken();
  const name = location.hash.slice(1);
  const tabs = [...document.querySelectorAll("[data-tab]")];
  const current = tabs.find((tab) => tab.dataset.tab === name) ?? $(name)?.closest("[data-tab]") ?? tabs[0];
  for (const tab of tabs) tab.hidden = tab !== current;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${current.dataset.tab}` ? "page" : null;
  }
  redrawPictures();
  pollNow();
}

async function refreshViews(stamp) {
  if (householdChanged) delete stamps.timeline;
  householdChanged = false;
  if (stamps.timeline !== stamp) setText($("status"), "Updating");
  await refresh("timeline", stamp, showTimeline, route("timeline", $("household").value));
  document.body.dataset.ready = "yes";
  await refresh("knowledge", stamp, offerExamples);
  if (!document.querySelector("[data-tab=scores]").hidden) await refresh("evaluation", stamp);
  // Validation can take longer than the timeline, which should not wait for it.
  pendingFindings ??= refresh("findings", stamp, showFindings).then(() => {
    pendingFindings = undefined;
  });
  if (faults.timeline) setText($("status"), "Not current");
  else setText($("status"), "Up to date", "current");
}

async function poll() {
  try {
    const stamp = await askText("stamp");
    delete faults.server;
    await refreshViews(stamp);
  } catch (error) {
    const isUnreachable = error instanceof TypeError; // As fetch reports it.
    faults.server = isUnreachable ? "The server does not answer. Start kb serve again." : error.message;
    for (const name in stamps) delete stamps[name];
    setText($("status"), "Not connected");
  }
  showFaults();
}

$("home").onchange = changeHome;

$("household").onchange = () => {
  householdChanged = true;
  pollNow();
};

$("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = $("token").value.trim();
  pollNow();
};

onhashchange = showTab;
showTab();
while (true) {
  if (!document.hidden || !stamps.timeline) await poll();
  await new Promise((resolve) => {
    pollNow = resolve;
    setTimeout(resolve, POLL_MILLISECONDS);
  });
}
