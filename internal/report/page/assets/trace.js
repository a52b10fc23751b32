
// The page of a trace. Each device has its counts, the comparison, and the plots.

const ratio = (allocator, device) => Number(allocator.highWater) / Number(device.peakLive);
// The high-water mark of an allocator that stopped early says nothing of the whole trace.
const isMeasured = (allocator, device) => allocator.highWater !== "0" && device.peakLive !== "0" && !allocator.failure && !allocator.refusal && !allocator.unfinished && !allocator.apart;
const isRounded = (device) => device.peakRounded !== "0" && device.peakRounded !== device.peakLive;
const bytesWithTitle = (n) => html("span", { title: plural(n, "byte") }, bytes(n));

function result(allocator) {
  if (allocator.failure) return badge("bad", "failed");
  if (allocator.unfinished) return badge("warn", allocator.unfinished);
  if (allocator.refusal) return badge("warn", "refused");
  return allocator.recorded ? badge("", "recorded") : badge("good", "passed");
}

function tiles(device) {
  const tile = (label, value) => html("div", { class: "card" }, html("dt", {}, label), html("dd", {}, value));
  const ifKnown = (label, n) => n !== "0" && tile(label, bytesWithTitle(n));
  return html("dl", { class: "tiles" },
    ifKnown("Peak allocated", device.peakAllocated), ifKnown("Peak reserved", device.peakReserved), ifKnown("Live before", device.earlier),
    (device.peakLive !== device.peakAllocated || device.peakLive === "0") && tile("Peak live", bytesWithTitle(device.peakLive)),
    isRounded(device) && tile(`Rounded to ${bytes(device.granule)}`, bytesWithTitle(device.peakRounded)), ifKnown("Capacity", device.capacity),
    tile("Allocs", number(device.allocs)), tile("Reallocs", number(device.reallocs)), tile("Frees", number(device.frees)),
    tile("Unmatched frees", number(device.unmatchedFrees)));
}

function comparison(device) {
  const ratios = device.allocators.filter((allocator) => isMeasured(allocator, device)).map((allocator) => ratio(allocator, device));
  const longest = Math.min(Math.max(...ratios), 4 * Math.min(...ratios));
  const meter = (value) => {
    const [used, wasted] = [html("span", { class: "used" }), html("span", { class: value > longest ? "wasted cut" : "wasted" })];
    used.style.width = `${(100 * Math.min(value, 1)) / longest}%`;
    wasted.style.width = `${(100 * clamp(value - 1, 0, longest - 1)) / longest}%`;
    return html("span", { class: "meter" }, used, wasted);
  };
  const columns = [["Allocator"], ["Check"], ["High-water mark", "figure"], ["Bytes", "figure"], ["Over peak live", "figure"],
    ...(isRounded(device) ? [["Over rounded", "figure"]] : []), ["", "wide"], ["Time per operation", "figure"]];
  return table(columns, device.allocators.map((allocator, i) => {
    const measured = isMeasured(allocator, device), known = allocator.highWater !== "0", value = ratio(allocator, device);
    return [
      [swatch(i), allocator.name, allocator.note && "*"], result(allocator), known ? bytes(allocator.highWater) : "–", known ? number(allocator.highWater) : "–",
      measured ? html(value === Math.min(...ratios) ? "b" : "span", {}, value.toFixed(3)) : "–",
      ...(isRounded(device) ? [measured ? (Number(allocator.highWater) / Number(device.peakRounded)).toFixed(3) : "–"] : []),
      [measured && meter(value), [allocator.failure, allocator.refusal].map((text) => text && html("div", { class: "remark" }, text))],
      allocator.nsPerOp > 0 ? `${number(Math.round(allocator.nsPerOp))} ns` : "–"];
  }));
}

function notes(device) {
  return device.allocators.map((allocator) => allocator.note && html("p", { class: "remark footnote" }, `* ${allocator.name}: ${allocator.note}`));
}

function mapCard(timeline, device, allocator, i) {
  const { row, events } = allocator.map;
  const remarks = [
    isMeasured(allocator, device) && `${bytes(allocator.highWater)}, ${ratio(allocator, device).toFixed(3)} × peak live`,
    events < timeline.events && `stopped after ${plural(events, "event")}`,
    row !== "0" && `too many blocks to draw each: shaded by how full each ${bytes(row)} is`];
  return html("figure", { class: "card map" },
    html("div", { class: "bar" }, html("b", {}, swatch(i), allocator.name), html("span", {}, remarks.filter(Boolean).join("; "))),
    new BlockMap(timeline, allocator).node);
}

function plots(device) {
  const events = Math.max(0, ...device.allocators.map((allocator) => allocator.map?.events ?? 0));
  if (events === 0) return null;
  const timeline = new Timeline(events);
  const keys = {
    ArrowLeft: () => timeline.pan(-1), ArrowRight: () => timeline.pan(1), "+": () => timeline.zoom(2), "=": () => timeline.zoom(2),
    "-": () => timeline.zoom(0.5), 0: () => timeline.reset(), Escape: () => timeline.reset(),
  };
  const button = (label, text, key) => html("button", { type: "button", "aria-label": label, title: label, onclick: keys[key] }, text);
  const node = html("div", {},
    html("div", { class: "controls sticky" },
      html("div", { class: "buttons" }, button("Earlier", "‹", "ArrowLeft"), button("Later", "›", "ArrowRight"), button("Zoom in", "+", "+"), button("Zoom out", "−", "-"), button("Show all", "All", "0")),
      timeline.status, html("p", { class: "hint" }, "drag to zoom ", kbd("←", "→"), " move ", kbd("+", "−"), " zoom ", kbd("0"), " all")),
    html("figure", { class: "card levels" }, html("div", { class: "bar" }, html("b", {}, "Live bytes and high-water marks")), new Levels(timeline, device).node,
      html("figcaption", {}, html("span", { class: "key live" }, "live bytes"),
        device.allocators.map((allocator, i) => allocator.map && html("span", {}, swatch(i), allocator.name)))),
    html("div", { class: "legend" }, html("h3", {}, "Where the blocks lay"), html("span", { class: "key sizes" }, "small to large blocks"),
      html("span", { class: "key line live-line" }, "live bytes"), html("span", { class: "key line" }, "high-water mark")),
    html("div", { class: device.allocators.filter((allocator) => allocator.map).length % 3 === 0 ? "maps threes" : "maps" }, device.allocators.map((allocator, i) => allocator.map && mapCard(timeline, device, allocator, i))));
  keyHandlers.set(node, (event) => keys[event.key]);
  return node;
}

function showTrace({ name, format, warnings, devices }) {
  devices.sort((a, b) => Number(b.peakLive) - Number(a.peakLive)); // a GPU before its host's few bytes
  const links = devices.map((device, i) => [" · ", devices.length > 1 ? html("a", { href: `#device-${i}` }, device.name) : device.name]);
  showPage(
    pageHeader("trace", name, html("p", { class: "facts" }, format, links)),
    warnings?.map((warning) => html("p", { class: "warning" }, warning)),
    devices.map((device, i) => html("section", { id: `device-${i}` },
      devices.length > 1 && html("h2", {}, device.name), tiles(device),
      device.outOfMemory?.map((line) => html("p", { class: "warning" }, line)), comparison(device), notes(device), plots(device))));
}

showTrace(data);
