// Why an activity was recognised, from the degrees of terms that the report holds.

// The elements that explain a recognised row.
function reasons(row) {
  const [runnerUp, percents, runnerUpPercents] = row.terms;
  const sensors = home.lanes.filter((lane) => lane.on && wasOn(lane, row)).map((lane) => lane.name);
  const summary = element(
    "p",
    {},
    element("b", {}, home.names[row.activity]),
    `, ${home.moment(row.start)} to ${home.clock(row.end)}, confidence ${row.confidence}%. `,
    `Sensors on: ${sensors.join(", ") || "none"}. `,
    `The terms at its clearest moment, ${home.clock(row.clearest)}:`,
  );
  const tables = [termTable("", row.activity, percents), termTable("Runner-up: ", runnerUp, runnerUpPercents)];
  return [summary, element("div", { className: "columns" }, ...tables)];
}

// `lane.on` has starts and ends in turn, so an odd index is an end: the sensor is on when the row starts.
function wasOn(lane, row) {
  const next = firstAtLeast(lane.on, row.start);
  return next % 2 === 1 || lane.on[next] <= row.end;
}

// An activity's terms, those that contribute most first.
function termTable(prefix, activity, percents) {
  const rule = home.rules[activity];
  const terms = rule.terms.map(([weight, english], index) => {
    const degree = percents[index] / 100;
    return { weight, english, degree, contribution: weight * degree };
  });
  terms.sort((a, b) => b.contribution - a.contribution);
  const contributions = terms.map((term) => term.contribution);
  const degree = rule.kind === "the best of" ? Math.max(0, ...contributions) : sum(contributions);
  // "led by" lists only the strongest terms of a model that is no sum of them.
  const note = rule.kind === "led by" ? rule.kind : `degree ${degree.toFixed(2)}, ${rule.kind}`;
  const heading = element("h3", {}, `${prefix}${home.names[activity]} `, element("span", { className: "quiet" }, note));
  return element("div", {}, heading, element("table", {}, ...terms.map((term) => termRow(term, activity))));
}

function termRow({ weight, english, degree, contribution }, activity) {
  const share = `${contribution.toFixed(2)}\u00a0of\u00a0${weight.toFixed(2)}`;
  const meter = element("span", { className: "meter" }, swatch(activity, `${100 * degree}%`));
  const cells = [english, share, meter].map((content) => element("td", {}, content));
  return element("tr", { className: degree ? "" : "unmet" }, ...cells);
}

