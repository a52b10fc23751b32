
// A Timeline is the range of events that all the plots of a device show.
class Timeline {
  constructor(events) {
    Object.assign(this, { events, from: 0, to: events, plots: [] });
    this.status = html("p", { class: "status", "aria-live": "polite" });
    this.show(0, events);
  }

  show(from, to) {
    const length = clamp(Math.round(to - from), Math.min(8, this.events), this.events);
    this.from = clamp(Math.round(from), 0, this.events - length);
    this.to = this.from + length;
    this.status.replaceChildren(html("b", {}, `Events ${number(this.from)} to ${number(this.to)}`), ` of ${number(this.events)}`);
    for (const plot of this.plots) plot.redraw();
  }

  zoom(factor) {
    const middle = (this.from + this.to) / 2, half = (this.to - this.from) / factor / 2;
    this.show(middle - half, middle + half);
  }

  pan(direction) {
    const by = (direction * (this.to - this.from)) / 4;
    this.show(this.from + by, this.to + by);
  }

  reset() {
    for (const plot of this.plots) plot.heights = null;
    this.show(0, this.events);
  }
}

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// ticks returns about count round values in a range, whose step is a power of base times one of factors.
function ticks(lo, hi, count, base, factors) {
  const rough = Math.max((hi - lo) / count, 1), unit = base ** Math.floor(Math.log(rough) / Math.log(base));
  const step = unit * (factors.find((factor) => unit * factor >= rough) ?? base);
  const first = Math.ceil(lo / step);
  return Array.from({ length: Math.max(Math.floor(hi / step) - first + 1, 0) }, (_, i) => (first + i) * step);
}

// byteTicks returns heights with their labels, which are exact once rounding would blur them.
function byteTicks(view) {
  const label = view.hi - view.lo < view.hi / 8 ? number : bytes;
  return ticks(view.lo, view.hi, 6, 2, [1]).map((value) => [value, label(value)]);
}

// A Plot is a canvas of bytes against events, with axes, a tooltip, and zoom by dragging. After its
// first drawing it is drawn only while it is visible. A subclass has the methods load (which sets
// this.top), labels, paint and tooltip.
class Plot {
  constructor(timeline, label) {
    Object.assign(this, { timeline, heights: null, stale: true, visible: false });
    this.canvas = html("canvas", { role: "img", "aria-label": label });
    this.tip = html("div", { class: "tip", hidden: "" });
    this.selection = html("div", { class: "selection", hidden: "" });
    this.node = html("div", {
      class: "plot", "aria-busy": "true", ondblclick: () => timeline.reset(),
      onpointerdown: (event) => this.press(event), onpointermove: (event) => this.hover(event), onpointerup: (event) => this.release(event),
      onpointerleave: () => (this.tip.hidden = true), onpointercancel: () => this.endDrag(),
    }, this.canvas, this.selection, this.tip);
    timeline.plots.push(this);
    onResize(this.node, () => this.redraw());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
    new IntersectionObserver((entries) => {
      this.visible = entries.at(-1).isIntersecting;
      if (this.stale) this.redraw();
    }, { rootMargin: "400px" }).observe(this.node);
  }

  redraw() {
    this.stale = true;
    this.node.setAttribute("aria-busy", "true");
    if (!this.view) {
      this.load();
      this.draw();
    } else if (this.visible) {
      requestAnimationFrame(() => this.stale && this.draw());
    }
  }

  draw() {
    const [lo, hi] = this.heights ?? [0, Math.max(this.top, 1) * 1.04];
    const view = (this.view = { from: this.timeline.from, to: this.timeline.to, lo, hi });
    const { clientWidth: width, clientHeight: height } = this.node, labels = this.labels(view);
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const left = Math.round(16 + 6.7 * Math.max(8, ...labels.map(([, text]) => text.length)));
    const box = (this.box = { left, top: 8, width: Math.max(width - left - 14, 1), height: height - 34 });
    const context = this.canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    this.axes(context, labels);
    context.beginPath();
    context.rect(box.left, box.top, box.width, box.height);
    context.clip();
    this.paint(context, view);
    this.stale = false;
    this.node.setAttribute("aria-busy", "false");
  }

  x(event) {
    return this.box.left + (this.box.width * (event - this.view.from)) / (this.view.to - this.view.from);
  }

  y(height) {
    return this.box.top + (this.box.height * (this.view.hi - height)) / (this.view.hi - this.view.lo);
  }

  axes(context, labels) {
    const { box, view } = this;
    Object.assign(context, { font: `11px ${colour("mono")}`, textBaseline: "middle", textAlign: "right" });
    for (const [height, text] of labels) {
      context.fillStyle = colour("rule");
      context.fillRect(box.left - 3, Math.round(this.y(height)), box.width + 3, 1);
      context.fillStyle = colour("muted");
      context.fillText(text, box.left - 7, this.y(height));
    }
    Object.assign(context, { textAlign: "center", fillStyle: colour("muted") });
    for (const event of ticks(view.from, view.to, box.width / 90, 10, [1, 2, 5])) {
      const text = number(event);
      context.fillRect(Math.round(this.x(event)), box.top + box.height, 1, 4);
      context.fillText(text, Math.min(this.x(event), box.left + box.width + 12 - 3.4 * text.length), box.top + box.height + 14);
    }
  }

  // curve traces values that each stand for so many events, up to the event end. Of those that
  // share a pixel or two it takes the peak, or a busy trace would be one smear.
  curve(context, values, each, end) {
    const group = Math.ceil((1.5 * (this.view.to - this.view.from)) / each / this.box.width);
    context.beginPath();
    for (let i = Math.floor(this.view.from / each / group) * group; i < values.length && i * each <= this.view.to; i += group) {
      const y = clamp(this.y(Math.max(...Array.from(values.subarray(i, i + group), Number))), -10, this.node.clientHeight);
      context.lineTo(this.x(i * each), y);
      context.lineTo(this.x(Math.min((i + group) * each, end)), y);
    }
  }

  // point returns where a pointer is, in pixels and on the axes.
  point({ clientX, clientY }) {
    const { box, view } = this, frame = this.node.getBoundingClientRect();
    const x = clamp(clientX - frame.left, box.left, box.left + box.width), y = clamp(clientY - frame.top, box.top, box.top + box.height);
    return { x, y, event: view.from + ((x - box.left) / box.width) * (view.to - view.from), height: view.hi - ((y - box.top) / box.height) * (view.hi - view.lo) };
  }

  press(event) {
    if (!this.view || event.button !== 0) return;
    this.anchor = this.point(event);
    this.node.setPointerCapture(event.pointerId);
  }

  hover(event) {
    if (!this.view) return;
    const at = this.point(event), { anchor } = this;
    if (anchor) {
      const [top, height] = isFlat(anchor, at) ? [this.box.top, this.box.height] : [Math.min(anchor.y, at.y), Math.abs(anchor.y - at.y)];
      Object.assign(this.selection.style, { left: `${Math.min(anchor.x, at.x)}px`, width: `${Math.abs(anchor.x - at.x)}px`, top: `${top}px`, height: `${height}px` });
    }
    this.selection.hidden = !anchor;
    const lines = anchor ? [] : this.tooltip(Math.min(Math.floor(at.event), this.timeline.events - 1), at.height);
    this.tip.replaceChildren(...lines.filter(Boolean).map((line) => html("div", {}, line)));
    this.tip.hidden = lines.length === 0;
    const left = at.x > this.node.clientWidth / 2 ? at.x - this.tip.offsetWidth - 14 : at.x + 14;
    Object.assign(this.tip.style, { left: `${clamp(left, 0, this.node.clientWidth - this.tip.offsetWidth)}px`, top: `${Math.min(at.y + 14, this.node.clientHeight - this.tip.offsetHeight)}px` });
  }

  release(event) {
    const anchor = this.endDrag(), at = anchor && this.point(event);
    if (!anchor || Math.abs(anchor.x - at.x) < 5) return;
    if (!isFlat(anchor, at)) {
      const lo = Math.min(anchor.height, at.height);
      this.heights = [lo, Math.max(anchor.height, at.height, lo + 16, lo * (1 + 1e-12))];
    }
    this.timeline.show(Math.min(anchor.event, at.event), Math.max(anchor.event, at.event));
  }

  endDrag() {
    const { anchor } = this;
    this.anchor = null;
    this.selection.hidden = true;
    return anchor;
  }
}

// A flat drag picks events only.
const isFlat = (a, b) => Math.abs(a.y - b.y) < 12;
