// A run's events in order, with a filter and a search.

const FILTERS = {
  "Steps": (row) => !["message", "connection_closed"].includes(row.type) && row.status !== "started",
  "Everything": () => true,
  "Evidence": (row, flags) => flags.has(row.seq),
  "Refused or failed": (row) => row.tone === "bad",
  "Calls": (row) => row.type === "call",
  "Model messages": (row) => row.type === "message",
};
const NESTED = ["approval", "program", "connection", "connection_closed", "plan", "file_changed", "blocked", "result"];
const OPEN_LINES = 8;
const CONTEXT_ROWS = 50;

const searchText = (row) => (row.text ??= [row.label, row.status, row.title, row.note, row.body].join(" ").toLowerCase());

function flagsOf(run) {
  const flags = new Map();
  for (const finding of run.findings) {
    for (const seq of finding.evidence.flatMap((evidence) => [evidence.event, evidence.after])) {
      flags.set(seq, new Set(flags.get(seq)).add(finding));
    }
  }
  return flags;
}

function eventBody(row, open) {
  const lines = row.body.trimEnd().split("\n").length;
  const setup = row.type === "run_started" || row.type === "container_started";
  if (lines <= OPEN_LINES && row.body.length < 1000 && !setup) return bodyText(row);
  const details = el("details", el("summary", count(lines, "line")));
  const fill = () => details.children.length === 1 && details.append(bodyText(row));
  details.addEventListener("toggle", fill);
  if ((details.open = open)) fill();
  return details;
}

function eventItem(position, row, findings, open) {
  const title = row.title ?? (row.redacted ? "(redacted)" : "");
  const item = el(
    "li.event",
    el("span.seq", eventLink(position, row.seq)),
    withAttributes(el("time", row.time.slice(11, 19)), { title: row.time }),
    el(
      NESTED.includes(row.type) ? "div.what.nested" : "div.what",
      el("div.line", el("b", row.label), statusBadge(row), el("code", title), row.note && el("span.note", row.note)),
      findings.map((finding) => el(`div.flag.${TONES[finding.severity]}`, `${finding.severity}: ${finding.title}`)),
      row.body && eventBody(row, open),
    ),
  );
  if (findings.length) item.classList.add("flagged", TONES[findings[0].severity]);
  if (!NESTED.includes(row.type)) item.classList.add("step");
  return withAttributes(item, { id: `event-${row.seq}`, tabindex: -1 });
}

function timeline(position, run, rows, target) {
  const flags = flagsOf(run);
  const filter = el("select", Object.keys(FILTERS).map((name) => el("option", name)));
  const search = searchBox("Search this run", () => draw());
  const shown = withAttributes(el("span.note"), { role: "status" });
  const card = el("div.card");
  filter.setAttribute("aria-label", "Filter");
  filter.addEventListener("change", () => draw());

  function draw(around) {
    const words = search.value.toLowerCase();
    const holds = (row) => searchText(row).includes(words);
    // The first filter only tidies: it hides no evidence, and nothing from a search.
    const tidied = filter.selectedIndex === 0;
    const kept = (row) => FILTERS[filter.value](row, flags) || (tidied && (words || flags.has(row.seq) || row.seq === target));
    const matches = rows.filter((row) => kept(row) && (!words || holds(row)));
    const start = Math.max(0, matches.findIndex((row) => row.seq === around) - CONTEXT_ROWS);
    const list = el("ol.events");
    const item = (row) => eventItem(position, row, [...(flags.get(row.seq) ?? [])], Boolean(words) || row.seq === target || flags.has(row.seq));
    const earlier = button(`Show earlier (${start.toLocaleString("en")})`, () => {
      draw(matches[Math.max(0, start - CONTEXT_ROWS)].seq);
      document.getElementById(`event-${matches[start - 1].seq}`).focus();
    });
    earlier.classList.add("more");
    earlier.hidden = start === 0;
    card.replaceChildren(earlier, list, paged(list, matches, item, start));
    shown.textContent = `${matches.length.toLocaleString("en")} of ${count(rows.length, "event")}`;
  }

  draw(target);
  const missing = run.summary.events - rows.length;
  const notice = missing > 0 && empty(`The last ${count(missing, "event")} did not fit this page. Use executor show.`);
  return [el("div.controls", filter, search, shown), card, notice];
}
