// The overview of all runs, and the page of one.

const readBlock = (id) => JSON.parse(document.getElementById(id).textContent);
const [{ runs, groups }] = readBlock("overview");
const EVIDENCE_SHOWN = 3;
const RUNS_SHOWN = 6;

const runLink = (position) => link(`run/${position}`, el("code", runs[position].summary.run_id));
const started = (summary) => (summary.started ? `${summary.started.slice(0, 16).replace("T", " ")} UTC` : "");

// The first few items, with the rest folded away.
function firstOf(items, shown) {
  const rest = items.slice(shown);
  return [...items.slice(0, shown), rest.length > 0 && el("details", el("summary", `${rest.length} more`), rest)];
}

function tiles() {
  const tile = (label, tone, test) => {
    const number = runs.filter(test).length;
    return el(`div.card.tile.${number ? tone : "plain"}`, el("b", number), label);
  };
  return el(
    "div.tiles",
    tile("with a high finding", "bad", (run) => run.severity === "high"),
    tile("with medium at worst", "warn", (run) => run.severity === "medium"),
    tile("with low or none", "good", (run) => !["high", "medium"].includes(run.severity)),
    tile("not verified", "bad", (run) => run.verification.state !== "intact"),
  );
}

function runCells(position) {
  const { summary, verification, severity, findings } = runs[position];
  const kinds = [...new Set(findings.map((finding) => finding.kind))];
  return [
    position + 1,
    runLink(position),
    severity ? badge(severity) : el("span.note", "none"),
    [el("div.task", summary.task), el("div.note", kinds.join(", "))],
    badge(verification.state),
    summary.calls,
    el("span.note.date", started(summary)),
  ];
}

function overview() {
  const holder = el("div");
  const search = searchBox("Search runs", draw);
  const searched = ({ summary, verification, findings }) =>
    [Object.values(summary), verification.state, findings.map((finding) => Object.values(finding).slice(0, 3))].join(" ");
  function draw() {
    const positions = [...runs.keys()].filter((at) => searched(runs[at]).toLowerCase().includes(search.value.toLowerCase()));
    holder.replaceChildren(table(["#", "Run", "Worst", "Task and findings", "Seal", "Calls", "Started"], positions, runCells));
  }
  draw();
  const groupCells = (group) => [badge(group.severity), group.title, group.count, el("div.ids", firstOf(group.runs.map(runLink), RUNS_SHOWN))];
  const grouped = table(["Severity", "Finding", "Times", "Runs"], groups, groupCells);
  return [
    el("h1", count(runs.length, "run")),
    tiles(),
    groups.length > 0 && el("details.groups", el("summary", `${count(groups.length, "finding")} across runs`), grouped),
    el("div.controls", el("h2", "Read these first"), search),
    holder,
  ];
}

function findingItem(position, finding) {
  const evidence = finding.evidence.map(({ event, after, text, count: times }) =>
    el(
      "div.evidence",
      [after, event].filter(Boolean).map((seq) => eventLink(position, seq, `event ${seq}`)),
      el("code", text),
      times > 1 && el("span.note", `${times} times`),
    ),
  );
  const title = el("div", el("b", finding.title), finding.count > 1 && el("span.note", ` ${finding.count} times`));
  return el("li", badge(finding.severity), el("div", title, firstOf(evidence, EVIDENCE_SHOWN)));
}

function runHeading(position) {
  const { summary, verification, findings } = runs[position];
  const facts = {
    Status: summary.status, Model: summary.model, Policy: summary.policy, Workspace: summary.workspace,
    Started: started(summary), Took: `${summary.seconds.toFixed(1)} s`, Calls: summary.calls, File: summary.path,
  };
  const redacted = verification.withheld.length > 0 && badge("redacted", "info");
  return [
    el("p.note", `Run ${position + 1} of ${runs.length}: `, el("code", summary.run_id)),
    el("h1", summary.task || summary.run_id),
    el("dl", Object.entries(facts).map(([name, value]) => value !== "" && el("div", el("dt", name), el("dd", value)))),
    el(`p.card.seal.${TONES[verification.state]}`, badge(verification.state), redacted, verification.detail),
    el("h2", "Findings"),
    findings.length ? el("ul.card.findings", findings.map((finding) => findingItem(position, finding))) : empty("No findings."),
  ];
}

function runTabs(position, rows, current, target) {
  const tabs = [...TABS].map(([name, [label, , type]]) => {
    const tab = link(`run/${position}/${name}`, label, type && el("span.note", ` ${ofType(rows, type).length}`));
    return withAttributes(tab, { "aria-current": name === current });
  });
  const view = TABS.get(current)[1](position, runs[position], rows, target);
  return el("div", withAttributes(el("nav.tabs", tabs), { "aria-label": "Parts of the run" }), view);
}
