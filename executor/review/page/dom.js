"use strict";
// Every piece of the page is made here, and a string child always becomes a text node.

const PAGE_ROWS = 200; // Drawn at a time, which keeps a long run as quick as a short one.

function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const child of children.flat()) if (child || child === 0) node.append(child);
  return node;
}

function withAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

const link = (hash, ...children) => withAttributes(el("a", ...children), { href: `#${hash}` });
const eventLink = (run, seq, text = seq) => link(`run/${run}/timeline/${seq}`, text);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const empty = (text) => el("p.empty", text);

const TONES = {
  high: "bad", medium: "warn", low: "info", unrated: "warn",
  intact: "good", altered: "bad", unreadable: "bad", unsealed: "warn", "unknown signer": "warn",
  allow: "good", ask: "warn", deny: "bad",
};
const badge = (text, tone = TONES[text]) => el(`span.badge.${tone}`, text);
const statusBadge = (row) => row.status && badge(row.status, row.tone);

function button(text, action) {
  const node = withAttributes(el("button", text), { type: "button" });
  node.addEventListener("click", action);
  return node;
}

function searchBox(label, action) {
  const node = withAttributes(el("input"), { type: "search", placeholder: label, "aria-label": label });
  node.addEventListener("input", action);
  return node;
}

function table(headings, rows, toCells) {
  const body = el("tbody");
  const head = el("thead", el("tr", headings.map((text) => el("th", text))));
  const draw = (row) => el("tr", toCells(row).map((cell) => el("td", cell)));
  return el("div.card.scrolls", el("table", head, body), paged(body, rows, draw));
}

// Fills `list` a page at a time from `start`, and returns the button that adds the next page.
function paged(list, items, draw, start = 0) {
  let end = start;
  const more = button("", () => {
    const last = list.lastElementChild;
    extend();
    last.nextElementSibling.querySelector("a, summary")?.focus();
  });
  more.classList.add("more");
  function extend() {
    list.append(...items.slice(end, (end += PAGE_ROWS)).map(draw));
    more.textContent = `Show more (${(items.length - end).toLocaleString("en")} left)`;
    more.hidden = end >= items.length;
  }
  extend();
  return more;
}

const LINE_CLASSES = { "+": "added", "-": "removed", "@": "hunk" };

function bodyText(row) {
  const text = row.body.replace(/\n$/, "");
  if (row.type !== "file_changed") return el("pre", text);
  return el("pre.diff", text.split("\n").map((line) => el(`span.${LINE_CLASSES[line[0]] ?? "same"}`, line, "\n")));
}
