// The address decides what is shown: #overview, or #run/POSITION/TAB/EVENT.

const view = document.getElementById("view");
let open = null; // The run on screen, with its rows.

function route() {
  const [page, at, tab, seq] = (location.hash.slice(1) || (runs.length === 1 ? "run/0" : "")).split("/");
  const position = Number(at);
  const sameRun = page === "run" && open?.position === position;
  if (page !== "run" || !runs[position]) {
    open = null;
    view.replaceChildren(el("div", overview()));
  } else {
    if (!sameRun) open = { position, rows: readBlock(`events-${position}`) };
    const tabs = runTabs(position, open.rows, TABS.has(tab) ? tab : "timeline", Number(seq));
    if (sameRun) view.lastElementChild.replaceWith(tabs);
    else view.replaceChildren(el("div", runHeading(position)), tabs);
  }
  const target = document.getElementById(`event-${seq}`);
  if (target) {
    target.classList.add("target");
    target.focus({ preventScroll: true });
    target.scrollIntoView({ block: "center" });
  } else if (sameRun) {
    view.querySelector('[aria-current="true"]').focus();
  } else {
    view.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
}

function step(by) {
  const position = (open?.position ?? -1) + by;
  if (runs[position]) location.hash = `run/${position}`;
}

const KEYS = new Map([
  ["/", () => view.querySelector("input")?.focus()],
  ["j", () => step(1)],
  ["k", () => step(-1)],
  ["o", () => (location.hash = "overview")],
]);

addEventListener("keydown", (event) => {
  if (event.target.matches("input, select")) {
    if (event.key === "Escape") view.focus({ preventScroll: true });
  } else if (KEYS.has(event.key) && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    KEYS.get(event.key)();
  }
});

// A link to the event that is already in the address changes nothing by itself.
view.addEventListener("click", (event) => event.target.closest("a")?.hash === location.hash && route());

document.getElementById("theme").addEventListener("click", () => {
  const root = document.documentElement.style;
  const dark = root.colorScheme ? root.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.colorScheme = dark ? "light" : "dark";
});

addEventListener("hashchange", route);
route();
