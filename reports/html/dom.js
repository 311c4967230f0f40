"use strict";

// Strings become text nodes, so nothing in a result is ever parsed as markup.
function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

function link(address, text) {
  return Object.assign(el("a", "", text), { href: `#${address}` });
}

function table(rows) {
  const cells = (row, index) => row.map((cell) => el(index ? "td" : "th", /(?:^|%, )(better|worse)$/.exec(cell)?.[1], cell));
  return el("table", "", rows.map((row, index) => el("tr", "", cells(row, index))));
}

function clock(seconds) {
  const tenths = Math.floor(seconds * 10 + 1e-6);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

function countOf(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
