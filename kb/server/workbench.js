// Keeps the views current. The server's templates escape users' text, and the page's policy runs no other script.
let owners = [], household, switched, wake = () => {}, checking;
const faults = {}, stamps = {};
const owner = () => owners[$("home").selectedIndex];
const route = (...parts) => parts.filter((each) => each === 0 || each).map(encodeURIComponent).join("/");

async function ask(path, options = {}) {
  const headers = { ...options.headers, ...(sessionStorage.token && { Authorization: `Bearer ${sessionStorage.token}` }) };
  const response = await fetch(path, { ...options, headers });
  $("locked").hidden = response.status !== 401;
  if (!response.ok) throw new Error(await response.text());
  return response;
}

// What the user has opened or scrolled to stays so.
function replace(view, html) {
  if (view.html === html) return;
  const title = (details) => details.firstElementChild.firstChild.data, panes = () => [...view.querySelectorAll("#terms, .diagrams, .corrections")];
  const scrolled = panes().map((pane) => pane.scrollTop);
  const open = new Map([...view.querySelectorAll("details")].map((details) => [title(details), details.open]));
  view.innerHTML = view.html = html;
  for (const details of view.querySelectorAll("details")) details.open = open.get(title(details)) ?? details.open;
  panes().forEach((pane, i) => (pane.scrollTop = scrolled[i] ?? 0));
}

// After a fault the last good view stays, under the message.
async function refresh(path, stamp, show = () => {}, address = path) {
  if (stamps[path] === stamp) return;
  try {
    const content = await (await ask(address)).json();
    for (const [name, html] of Object.entries(content.views)) replace(document.querySelector(`[data-view=${name}]`), html);
    show(content);
    delete faults[path];
  } catch (error) {
    faults[path] = error.message;
  }
  stamps[path] = stamp;
  showFaults();
}

function showFaults() {
  const text = [...new Set(Object.values(faults))].join("\n");
  if ($("fault").textContent !== text) $("fault").textContent = text;
  $("fault").hidden = !text || !$("locked").hidden;
}

function showTimeline(content) {
  const whose = () => owner() && `${household}/${owner().actor}`;
  const before = whose(), name = selected && home.names[selected.activity];
  ({ homes, owners, household } = content);
  offer($("household"), content.households);
  $("household").hidden = content.households.length < 2;
  offer($("home"), owners.map((each) => `Resident ${each.actor}`));
  $("home").hidden = owners.length < 2;
  $("desk").hidden = !owners.length;
  if (content.fault) throw new Error(content.fault);
  $("clock").hidden = $("marking").hidden = !homes.length;
  $("frames").hidden = homes.length > 0;
  if (before !== whose()) return changeHome();
  showParts(), explain(explained);
  if (!homes.length) return;
  takeHome(), offerLabels();
  select(selected && home.lanes[0].between(selected.clearest, selected.clearest).findLast((row) => home.names[row.activity] === name));
  showDay(), showRoutine();
}

function changeHome() {
  marked = undefined;
  $("mark").reset(), showParts(), explain(undefined);
  $("from").value = $("to").value = "";
  if (homes.length) showHome(), offerLabels();
}

function showFindings({ count, violated, title }) {
  Object.assign($("count"), { textContent: count, hidden: !count, className: violated ? "violated" : "" });
  document.title = `${($("title").textContent = title)}: workbench`;
}

// The address names a tab, or something in one.
function showTab() {
  const given = location.hash.match(/^#token=(.+)/);
  if (given) (sessionStorage.token = decodeURIComponent(given[1])), history.replaceState(null, "", location.pathname);
  const name = location.hash.slice(1), tabs = [...document.querySelectorAll("[data-tab]")];
  const shown = tabs.find((tab) => tab.dataset.tab === name) ?? $(name)?.closest("[data-tab]") ?? tabs[0];
  for (const tab of tabs) tab.hidden = tab !== shown;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${shown.dataset.tab}` ? "page" : null;
  onresize(), wake();
}

async function poll() {
  const status = (textContent, className) => Object.assign($("status"), { textContent, className });
  try {
    const stamp = await (await ask("stamp")).text();
    delete faults.server;
    if (switched) (switched = false), delete stamps.timeline;
    if (stamps.timeline !== stamp) status("Updating", "");
    await refresh("timeline", stamp, showTimeline, route("timeline", $("household").value));
    document.body.dataset.ready = "yes";
    await refresh("knowledge", stamp, offerExamples);
    if (!document.querySelector("[data-tab=scores]").hidden) await refresh("evaluation", stamp);
    // Validation can take longer than the timeline, which should not wait for it.
    checking ??= refresh("findings", stamp, showFindings).then(() => (checking = undefined));
    faults.timeline ? status("Not current", "") : status("Up to date", "current");
  } catch (error) {
    faults.server = error instanceof TypeError ? "The server does not answer. Start kb serve again." : error.message;
    for (const path in stamps) delete stamps[path];
    status("Not connected", "");
  }
  showFaults();
}

$("home").onchange = changeHome;
$("household").onchange = () => ((switched = true), wake());
$("login").onsubmit = (event) => (event.preventDefault(), (sessionStorage.token = $("token").value.trim()), wake());
onhashchange = showTab;
showTab();
for (;;) {
  if (!document.hidden || !stamps.timeline) await poll();
  await new Promise((resolve) => setTimeout((wake = resolve), 500));
}
