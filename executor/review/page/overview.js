// What matters across all runs, and a search through every event of them.

const RUNS_SHOWN = 4;
const TOP = 6;
const MOST_BARS = 48;
const MINUTE = 60_000;
const SPANS = [["second", 1000], ["minute", MINUTE], ["10 minutes", 10 * MINUTE], ["hour", 60 * MINUTE], ["day", 1440 * MINUTE], ["week", 10080 * MINUTE], ["30 days", 43200 * MINUTE]];
const rowsOf = []; // Parsed on the first search.
let searched = "";

const isOpen = (finding) => !finding.acknowledged;
const hasOpen = (run, severity) => run.findings.some((finding) => finding.severity === severity && isOpen(finding));
const toneOf = (run) => (hasOpen(run, "high") ? "bad" : hasOpen(run, "medium") ? "warn" : "good");

function tiles() {
  const tile = (label, tone, number) => el(`div.card.tile.${number ? tone : "plain"}`, el("b", number), label);
  const toned = (tone) => runs.filter((run) => toneOf(run) === tone).length;
  return el(
    "div.tiles",
    tile("with a high finding", "bad", toned("bad")),
    tile("medium, or unrated", "warn", toned("warn")),
    tile("low, none or acknowledged", "good", toned("good")),
    tile("not verified", "bad", runs.filter((run) => run.verification.state !== "intact").length),
    gaps.length > 0 && tile("missing", "bad", gaps.reduce((sum, gap) => sum + gap.missing, 0)),
  );
}

function activity() {
  const dated = runs.map((run) => [Date.parse(run.summary.started), toneOf(run)]).filter(([time]) => time > 0).sort((a, b) => a[0] - b[0]);
  if (!dated.length) return null;
  const [first, last] = [dated[0][0], dated.at(-1)[0]];
  const [unit, span] = SPANS.find(([, each]) => last - first < each * (MOST_BARS - 1)) ?? ["period", (last - first) / (MOST_BARS - 1)];
  const start = Math.floor(first / span) * span;
  const bars = Array.from({ length: Math.floor((last - start) / span) + 1 }, () => ({ bad: 0, warn: 0, good: 0 }));
  for (const [time, tone] of dated) bars[Math.floor((time - start) / span)][tone]++;
  const tallest = Math.max(...bars.map((bar) => bar.bad + bar.warn + bar.good));
  const label = (time) => new Date(time).toISOString().slice(0, span < 1440 * MINUTE ? 16 : 10).replace("T", " ");
  const column = (bar, at) => {
    const parts = Object.entries(bar).map(([tone, number]) => {
      const part = el(`span.${tone}`);
      part.style.height = `${(100 * number) / tallest}%`;
      return part;
    });
    return withAttributes(el("div.bar", parts), { title: `${label(start + at * span)}: ${bar.bad} high, ${bar.warn} medium, ${bar.good} other` });
  };
  const axis = el("div.axis.note", el("span", label(first)), el("span", `up to ${count(tallest, "run")} per ${unit}, UTC`), el("span", label(last)));
  return el("section", el("h2", "Activity"), el("div.card.padded", el("div.bars", bars.map(column)), axis));
}

// Adds up the entries that each run gives, and lists the largest first.
function totals(entriesOf) {
  const sums = new Map();
  runs.forEach((run, position) => {
    for (const [name, ...numbers] of entriesOf(run)) {
      const sum = sums.get(name) ?? { name, numbers: numbers.map(() => 0), runs: [] };
      sums.set(name, { name, numbers: numbers.map((number, at) => number + sum.numbers[at]), runs: sum.runs });
      sum.runs.push(position);
    }
  });
  const size = (sum) => sum.numbers.reduce((a, b) => a + b);
  return [...sums.values()].sort((a, b) => size(b) - size(a));
}

function panel(title, headings, rows, toCells) {
  const rest = rows.length > TOP && el("details", el("summary", `${rows.length - TOP} more`), table(headings, rows.slice(TOP), toCells));
  return el("section", el("h2", title), rows.length ? table(headings, rows.slice(0, TOP), toCells) : empty("None."), rest);
}

function panels() {
  const ids = (positions) => el("div.ids", firstOf(positions.map(runLink), positions.length > RUNS_SHOWN ? 1 : RUNS_SHOWN));
  const hosts = totals((run) => Object.entries(run.hosts).map(([host, verdicts]) => [host, verdicts.allow ?? 0, verdicts.deny ?? 0]));
  const sumCells = (sum) => [el("code", sum.name), ...sum.numbers, sum.runs.length];
  return el(
    "div.panels",
    panel("Top findings", ["Severity", "Finding", "Runs"], groups, (group) => [badge(group.severity), group.title, ids(group.runs)]),
    el(
      "div",
      panel("Hosts", ["Host", "Allowed", "Refused", "Runs"], hosts, sumCells),
      panel("Rules that refuse most", ["Rule", "Times", "Runs"], totals((run) => Object.entries(run.refusals)), sumCells),
    ),
  );
}

function matchesIn(position, words) {
  rowsOf[position] ??= readBlock(`events-${position}`);
  return rowsOf[position].filter((row) => searchText(row).includes(words));
}

function runCells([position, matches]) {
  const { summary, verification, severity, findings } = runs[position];
  const kinds = [...new Set(findings.map((finding) => finding.kind + (isOpen(finding) ? "" : " (acknowledged)")))];
  const found = matches.length > 0 && el("div.ids", count(matches.length, "event"), matches.slice(0, TOP).map((row) => eventLink(position, row.seq, `${row.label} ${row.seq}`)));
  return [
    position + 1,
    runLink(position),
    severity ? badge(severity) : el("span.note", "none"),
    [el("div.task", summary.task), el("div.note", kinds.join(", ")), found],
    badge(verification.state),
    summary.user,
    summary.calls,
    el("span.note.date", started(summary)),
  ];
}

function overview() {
  const holder = el("div.runs");
  const search = searchBox("Search runs", draw);
  const about = ({ summary, verification, findings }) =>
    [Object.values(summary), verification.state, findings.map((each) => [each.id, each.kind, each.severity, each.title, each.evidence.map(({ text }) => text)])].join(" ");
  function draw() {
    const words = (searched = search.value).toLowerCase();
    const found = [...runs.keys()].map((at) => [at, words ? matchesIn(at, words) : []]);
    const kept = found.filter(([at, matches]) => matches.length || about(runs[at]).toLowerCase().includes(words));
    holder.replaceChildren(table(["#", "Run", "Worst", "Task and findings", "Seal", "User", "Calls", "Started"], kept, runCells));
  }
  search.value = searched;
  draw();
  return [
    el("h1", count(runs.length, "run")),
    tiles(),
    ...gaps.slice(0, TOP).map((gap) => el("p.card.seal.bad.gap", badge("gap", "bad"), gap.detail)),
    activity(),
    panels(),
    el("div.controls", el("h2", "Read these first"), search),
    holder,
  ];
}
