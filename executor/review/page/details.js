// The other tabs of a run. Each takes its position and its rows.

const MAX_INDENT = 12;
const ofType = (rows, ...types) => rows.filter((row) => types.includes(row.type));

function cards(items, draw, nothing) {
  if (!items.length) return [empty(nothing)];
  const list = el("div");
  return [list, paged(list, items, draw)];
}

function cardFor(position, row, ...content) {
  const heading = el("div.line", eventLink(position, row.seq), el("b", row.label), statusBadge(row), el("code", row.title), el("span.note", row.note));
  return el("section.card.padded", heading, ...content);
}

// Calls and programs in tree order. Launch numbers come from the transcript, so no recursion follows them.
function processTree(rows) {
  const roots = [], calls = new Map(), launches = new Map();
  for (const row of ofType(rows, "call", "program")) {
    const node = { row, depth: 0, children: [] };
    if (row.type === "call") {
      calls.set(row.call, node);
      roots.push(node);
      continue;
    }
    const parent = launches.get(`${row.call} ${row.parent}`) ?? calls.get(row.call);
    node.depth = (parent?.depth ?? 0) + 1;
    (parent?.children ?? roots).push(node);
    launches.set(`${row.call} ${row.launch}`, node);
  }
  const ordered = [], pending = roots.filter((node) => node.depth || node.children.length).reverse();
  while (pending.length) {
    const node = pending.pop();
    ordered.push(node);
    for (const child of node.children.reverse()) pending.push(child);
  }
  return ordered;
}

function processes(position, run, rows) {
  const nodes = processTree(rows);
  if (!nodes.length) return [empty("No program was started.")];
  const list = el("ol.tree");
  const draw = ({ row, depth }) => {
    const line = el("div.line", !depth && el("b", row.label), row.tone === "bad" && statusBadge(row), el("code", row.title), el("span.note", row.note));
    const guides = Array.from({ length: Math.min(depth, MAX_INDENT) }, () => el("span.guide"));
    return withAttributes(el(depth ? "li" : "li.step", el("span.seq", eventLink(position, row.seq)), guides, line), { "aria-level": depth + 1 });
  };
  return [el("div.card", list, paged(list, nodes, draw))];
}

function changes(position, run, rows) {
  const draw = (row) => cardFor(position, row, row.body && bodyText(row));
  return cards(ofType(rows, "file_changed"), draw, "No file was changed.");
}

function plans(position, run, rows) {
  const headings = ["Resource", "Actions", "Attributes", "Verdict", "Rule"];
  const cells = (change) => [
    el("code", change.address),
    badge(change.actions.join(" + "), change.actions.includes("delete") ? "bad" : "plain"),
    change.attributes.join(", "),
    badge(change.verdict),
    el("code", change.rule),
  ];
  const draw = (row) => cardFor(position, row, row.changes && table(headings, row.changes, cells));
  return cards(ofType(rows, "plan"), draw, "No Terraform plan was made.");
}

function connections(position, run, rows) {
  const opened = ofType(rows, "connection");
  if (!opened.length) return [empty("No connection was asked for.")];
  const closed = new Map(ofType(rows, "connection_closed").map((row) => [row.connection, row]));
  const bytes = (row, name) => (closed.has(row.connection) ? (closed.get(row.connection)[name] ?? 0).toLocaleString("en") : "");
  const cells = (row) => [eventLink(position, row.seq), el("code", row.title), statusBadge(row), bytes(row, "bytes_sent"), bytes(row, "bytes_received"), row.note];
  return [table(["Event", "Destination", "Verdict", "Bytes sent", "Bytes received", "Why"], opened, cells)];
}

function setup(position, run, rows) {
  const draw = (row) => cardFor(position, row, row.body && bodyText(row));
  return cards(ofType(rows, "run_started", "container_started", "task_started"), draw, "The setup is not on record.");
}

// A tab's name, its view, and the type of event that it counts.
const TABS = new Map([
  ["timeline", ["Timeline", timeline]],
  ["processes", ["Processes", processes, "program"]],
  ["changes", ["Changes", changes, "file_changed"]],
  ["plans", ["Plans", plans, "plan"]],
  ["connections", ["Connections", connections, "connection"]],
  ["setup", ["Policy and sandbox", setup]],
]);
