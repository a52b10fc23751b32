
// The two kinds of plot: live bytes against every high-water mark, and one allocator's map.

function loadLevels(map) {
  const [live, highWater] = unpack(map.levels, 2);
  return { live, highWater, each: map.levelEvents, events: map.events };
}

const seriesCount = 8; // of the colours in page.css
const swatch = (i) => html("span", { class: `swatch series-${i % seriesCount}` });

class Levels extends Plot {
  constructor(timeline, device) {
    super(timeline, "Live bytes and high-water marks, by event");
    this.device = device;
  }

  load() {
    const drawn = this.device.allocators.map((allocator, i) => ({ ...allocator, i })).filter((allocator) => allocator.map);
    this.series = drawn.map((allocator) => ({ ...allocator, ...loadLevels(allocator.map) }));
    this.longest = this.series.reduce((a, b) => (b.events > a.events ? b : a));
    // One allocator that never reuses memory must not flatten the rest.
    const peak = Number(this.longest.live.reduce((a, b) => (b > a ? b : a)));
    const highWaters = this.series.map((series) => Number(series.highWater.at(-1)));
    const limit = 4 * Math.max(peak, Math.min(...highWaters));
    this.top = Math.max(peak * (highWaters.some((n) => n > limit) ? 1.25 : 1), ...highWaters.filter((n) => n <= limit));
  }

  labels(view) {
    return byteTicks(view);
  }

  paint(context) {
    const { live, each, events } = this.longest, floor = this.node.clientHeight;
    this.curve(context, live, each, events);
    context.lineTo(this.x(events), floor);
    context.lineTo(this.box.left, floor);
    context.fillStyle = colour("live");
    context.fill();
    Object.assign(context, { lineWidth: 1.75, lineJoin: "round" });
    for (const series of [...this.series].reverse()) {
      this.curve(context, series.highWater, series.each, series.events);
      context.strokeStyle = colour(`series-${series.i % seriesCount}`);
      context.stroke();
    }
  }

  tooltip(event) {
    const { live, each, events } = this.longest, i = Math.floor(event / each);
    const when = each > 1 ? `peak of events ${number(i * each)} to ${number(Math.min((i + 1) * each, events))}` : `after event ${number(event)}`;
    return [html("b", {}, when), `live ${bytes(live[i])}`, ...this.series.map((series) => event < series.events &&
      [swatch(series.i), `${series.name} ${bytes(series.highWater[Math.floor(event / series.each)])}`])];
  }
}

class BlockMap extends Plot {
  constructor(timeline, allocator) {
    super(timeline, `Blocks of ${allocator.name}, by address and event`);
    this.map = allocator.map;
  }

  load() {
    [this.placements, this.levels] = [new Placements(this.map), loadLevels(this.map)];
    const { axis } = this.placements;
    this.top = Math.max(axis.length, axis.plain ? Number(this.levels.highWater.at(-1)) : 0);
  }

  labels(view) {
    const { axis } = this.placements, room = (view.hi - view.lo) / 10, labels = [];
    if (axis.plain) return byteTicks(view);
    for (const band of axis.bands) {
      for (const offset of ticks(Math.max(view.lo - band.at, 0), Math.min(view.hi, band.end) - band.at, 8, 2, [1])) {
        const height = band.at + offset;
        if (!(height - labels.at(-1)?.[0] < room)) labels.push([height, hex(band.lo + BigInt(offset))]);
      }
    }
    return labels;
  }

  paint(context, view) {
    const { box, placements, levels } = this;
    const layer = new OffscreenCanvas(Math.ceil(box.width * devicePixelRatio), Math.ceil(box.height * devicePixelRatio));
    const image = new ImageData(layer.width, layer.height), large = placements.paint(image, view);
    layer.getContext("2d").putImageData(image, 0, 0);
    context.drawImage(layer, box.left, box.top, box.width, box.height);
    Object.assign(context, { strokeStyle: colour("card"), lineWidth: 0.6 });
    for (const i of large) {
      const [x0, x1] = [placements.from[i], placements.to[i]].map((event) => clamp(this.x(event), 0, box.left + box.width + 2));
      const [y0, y1] = [placements.hi[i], placements.lo[i]].map((height) => clamp(this.y(height), 0, box.top + box.height + 2));
      context.strokeRect(x0, y0, x1 - x0, y1 - y0);
    }
    context.fillStyle = colour("rule");
    placements.axis.bands.slice(1).forEach((band, i) => context.fillRect(box.left, this.y(band.at), box.width, this.y(placements.axis.bands[i].end) - this.y(band.at)));
    if (!placements.axis.plain) return;
    for (const [values, name] of [[levels.live, "live-line"], [levels.highWater, "ink"]]) {
      this.curve(context, values, levels.each, levels.events);
      Object.assign(context, { strokeStyle: colour(name), lineWidth: 1.25, lineJoin: "round" });
      context.stroke();
    }
  }

  tooltip(event, height) {
    const { placements } = this, i = placements.at(event, height, (2 * (this.view.hi - this.view.lo)) / this.box.height);
    if (i < 0) return [];
    const size = placements.sizes[i], where = placements.axis.plain ? `offset ${number(placements.offsets[i])}` : hex(placements.offsets[i]);
    const what = placements.row ? `${bytes(size)} in use of the ${bytes(placements.row)}` : plural(size, "byte");
    return [html("b", {}, `${what} at ${where}`), `events ${number(placements.from[i])} to ${number(placements.to[i])}`];
  }
}
