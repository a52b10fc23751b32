"use strict";

// Every node is made here, from text nodes and fixed attribute names, so no text becomes markup.

const data = JSON.parse(document.getElementById("data").textContent);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) node.append(child);
  }
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function showPage(...children) {
  const main = document.querySelector("main");
  main.replaceChildren();
  fill(main, {}, children);
}

function pageHeader(kind, title, ...more) {
  return html("header", {}, html("p", { class: "brand" }, "allocheck ", html("span", {}, kind)), html("h1", {}, title), more);
}

// table makes a table whose columns are [heading, class].
function table(columns, rows) {
  const cell = (tag, content, i) => html(tag, { class: columns[i][1] ?? "" }, content);
  return html("div", { class: "card scrolls" }, html("table", {},
    html("thead", {}, html("tr", {}, columns.map(([heading], i) => cell("th", heading, i)))),
    html("tbody", {}, rows.map((row) => html("tr", {}, row.map((content, i) => cell("td", content, i)))))));
}

const badge = (kind, text) => html("span", { class: `badge ${kind}` }, text);
const kbd = (...keys) => keys.map((key) => html("kbd", {}, key));
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const number = (n) => BigInt(n).toLocaleString("en-US");
const plural = (n, word) => `${number(n)} ${word}${BigInt(n) === 1n ? "" : "s"}`;
const hex = (n) => `0x${n.toString(16)}`;

// bytes rounds a size for reading: 2.19 MiB.
function bytes(n) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  let [value, unit] = [Number(n), 0];
  for (; value >= 1024; unit++) value /= 1024;
  return `${Number(value.toPrecision(value < 1000 ? 3 : 4))} ${units[unit]}`;
}

// onResize calls draw once a node has a size, and whenever its width changes. The first call
// comes before the page has loaded, which is when a headless browser takes its screenshot.
function onResize(node, draw) {
  let width = 0;
  queueMicrotask(() => (width = node.clientWidth) > 0 && draw());
  new ResizeObserver(() => {
    if (node.clientWidth === width) return;
    width = node.clientWidth;
    if (width > 0) requestAnimationFrame(draw);
  }).observe(node);
}

// Keys go to the section that has the focus if it is visible, or else to the one most in view.
const keyHandlers = new Map();

function visibleHeight(node) {
  const box = node.getBoundingClientRect();
  return Math.min(box.bottom, innerHeight) - Math.max(box.top, 0);
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const sections = [...keyHandlers.keys()].filter((node) => visibleHeight(node) > 0);
  const section = sections.find((node) => node.contains(document.activeElement)) ??
    sections.sort((a, b) => visibleHeight(b) - visibleHeight(a))[0];
  const action = keyHandlers.get(section)?.(event);
  if (action) {
    event.preventDefault();
    action();
  }
});
