// The page of one run.

const readBlock = (id) => JSON.parse(document.getElementById(id).textContent);
const [{ runs, groups, gaps }] = readBlock("overview");
const EVIDENCE_SHOWN = 3;

const runLink = (position) => link(`run/${position}`, el("code", runs[position].summary.run_id));
const started = (summary) => (summary.started ? `${summary.started.slice(0, 16).replace("T", " ")} UTC` : "");

// The first few items, with the rest folded away.
function firstOf(items, shown) {
  const rest = items.slice(shown);
  return [...items.slice(0, shown), rest.length > 0 && el("details", el("summary", `${rest.length} more`), rest)];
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
  const title = el("div", el("b", finding.title), finding.count > 1 && el("span.note", ` ${finding.count} times`), " ", el("code.note", finding.id));
  const accepted = finding.acknowledged;
  const note = accepted && el("div.line", badge("acknowledged", "good"), `by ${accepted.user} on ${accepted.time.slice(0, 10)}: ${accepted.note}`);
  return el("li", badge(finding.severity), el("div", title, note, firstOf(evidence, EVIDENCE_SHOWN)));
}

function runHeading(position) {
  const { summary, verification, findings } = runs[position];
  const facts = {
    Status: summary.status, User: summary.user, Machine: summary.machine, Model: summary.model, Policy: summary.policy, Workspace: summary.workspace,
    Started: started(summary), Took: `${summary.seconds.toFixed(1)} s`, Calls: summary.calls, File: summary.path,
  };
  const redacted = verification.withheld.length > 0 && badge("redacted: cannot be rated", "warn");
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
