
// The picture of a failure's blocks: address against step.

const byValue = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

function readSpans(failure) {
  const size = BigInt(failure.size);
  // A block that starts before its region has an offset that wrapped round.
  const signed = (n) => (size > 0n && n > size && n >= 1n << 63n && -BigInt.asIntN(64, n) < n - size ? BigInt.asIntN(64, n) : n);
  return failure.spans.map((span) => {
    const lo = signed(BigInt(span.lo));
    const end = span.to < 0 ? failure.steps.length : span.to - failure.first;
    const from = Math.max(span.from - failure.first, 0);
    // A block is drawn for at least a step, and one at fault also in the step that took it away.
    const to = span.blamed && end === failure.steps.length - 1 ? end + 1 : Math.max(end, from + 1);
    return { ...span, lo, hi: lo + BigInt.asUintN(64, BigInt(span.hi) - BigInt(span.lo)), from, to };
  });
}

// collision returns what the two blocks at fault share, if anything.
function collision(spans) {
  const [a, b] = spans.filter((span) => span.blamed);
  if (!b) return null;
  const shared = {
    lo: a.lo > b.lo ? a.lo : b.lo, hi: a.hi < b.hi ? a.hi : b.hi,
    from: Math.max(a.from, b.from), to: Math.min(a.to, b.to),
  };
  return shared.lo < shared.hi && shared.from < shared.to ? shared : null;
}

// heights gives each edge its share of the axis, from 0 to 1. Unless they are to scale, long
// stretches are squeezed, and the blocks at fault get enough room to be seen among thousands.
function heights(edges, blamed, toScale) {
  const lengths = edges.slice(1).map((edge, i) => Number(edge - edges[i]));
  let weights = lengths;
  if (!toScale) {
    weights = lengths.map((length) => 2 + Math.log2(length));
    const atFault = lengths.map((_, i) => blamed.some((span) => span.lo <= edges[i] && edges[i] < span.hi));
    const least = weights.reduce((a, b) => a + b, 0) / Math.max(14, 3 * atFault.filter(Boolean).length);
    weights = weights.map((weight, i) => (atFault[i] ? Math.max(weight, least) : weight));
  }
  const total = weights.reduce((a, b) => a + b, 0) || 1;
  let sum = 0;
  return new Map(edges.map((edge, i) => [edge, (sum += weights[i - 1] ?? 0) / total]));
}

class BlockPicture {
  constructor(failure, goTo) {
    Object.assign(this, { failure, goTo, spans: readSpans(failure), toScale: false, step: 0 });
    this.size = BigInt(failure.size);
    this.blamed = this.spans.filter((span) => span.blamed);
    this.shared = collision(this.spans);
    const region = this.size > 0n ? [0n, this.size] : [];
    this.edges = [...new Set([...region, ...this.spans.flatMap((span) => [span.lo, span.hi])])].sort(byValue);
    this.frame = html("div", { class: "frame" });
    this.scaleBox = html("input", { type: "checkbox", onchange: () => this.toggleScale() });
    const omitted = failure.allSpans > failure.spans.length &&
      html("span", {}, `the ${number(failure.spans.length)} nearest of ${number(failure.allSpans)} blocks`);
    this.node = html("figure", { class: "card picture" }, this.frame, html("figcaption", {},
      html("span", { class: "key block" }, "block"),
      this.blamed.length > 0 && html("span", { class: "key blamed" }, "at fault"),
      this.shared && html("span", { class: "key shared" }, "held by both"),
      omitted, html("label", {}, this.scaleBox, "addresses to scale")));
    onResize(this.frame, () => this.draw());
  }

  address(edge) {
    return this.failure.offsets ? String(edge + BigInt(this.failure.base)) : hex(edge);
  }

  describe(span) {
    return `${span.name} [${this.address(span.lo)}, ${this.address(span.hi)}), ${plural(span.hi - span.lo, "byte")}`;
  }

  toggleScale() {
    this.scaleBox.checked = this.toScale = !this.toScale;
    this.draw();
  }

  draw() {
    const steps = Math.max(this.failure.steps.length, 1);
    const width = this.frame.clientWidth, height = this.frame.clientHeight;
    const left = 24 + 7.3 * Math.max(6, ...[this.edges[0], this.edges.at(-1)].map((edge) => this.address(edge).length));
    const box = (this.box = { left, right: width - 16, top: 34, bottom: height - 42 });
    const shares = heights(this.edges, this.blamed, this.toScale);
    // However long the script, the step that fails keeps room for its labels.
    const last = Math.max((box.right - box.left) / steps, Math.min(170, (box.right - box.left) / 3));
    const pitch = (box.right - box.left - last) / Math.max(steps - 1, 1);
    this.x = (step) => (step > steps - 1 ? box.right - (steps - step) * last : box.left + pitch * step);
    this.y = (edge) => box.bottom - (box.bottom - box.top) * shares.get(edge);
    this.fade = svg("rect", { class: "fade", y: box.top - 3, height: box.bottom - box.top + 6 });
    this.cursor = svg("rect", { class: "cursor", y: box.top - 6, height: box.bottom - box.top + 12, rx: 3 });
    const onclick = (event) => this.goTo(Math.floor((event.clientX - this.frame.getBoundingClientRect().left - box.left) / pitch) || 0);
    this.frame.replaceChildren(svg("svg", { width, height, role: "img", "aria-label": "Blocks by address and step", onclick },
      this.size > 0n && svg("rect", { class: "region", ...this.bounds({ lo: 0n, hi: this.size, from: 0, to: steps }) }),
      this.addressAxis(), this.stepAxis(steps), this.cursor,
      [...this.spans.filter((span) => !span.blamed), ...this.blamed].map((span) => this.block(span)),
      this.shared && this.sharedArea(), this.regionEdges(), this.spans.map((span) => this.label(span)), this.fade));
    this.show(this.step);
  }

  bounds(span, least = 0.5) {
    const height = Math.max(this.y(span.lo) - this.y(span.hi), least);
    return { x: this.x(span.from), y: this.y(span.lo) - height, width: Math.max(this.x(span.to) - this.x(span.from), least), height };
  }

  block(span) {
    const bounds = this.bounds(span, span.blamed ? 4 : 0.2);
    const kind = span.blamed ? "blamed" : bounds.height < 4 ? "thin" : "";
    return svg("rect", { class: `block ${kind}`, rx: 2, ...bounds }, svg("title", {}, this.describe(span)));
  }

  // covered reports whether the shared area hides all of a block.
  covered(span) {
    const { shared } = this;
    return span.blamed && shared && span.from === shared.from && span.lo === shared.lo && span.hi === shared.hi;
  }

  // label names a block inside it, and clear of the shared area.
  label(span) {
    const { x, y, width, height } = this.bounds(span);
    if (height < 14 || this.covered(span) || (width < 10 + 8 * span.name.length && !span.blamed)) return null;
    const long = `${span.name}  ${bytes(span.hi - span.lo)}`;
    const text = width > 14 + 7.3 * long.length ? long : span.name;
    let middle = y + height / 2;
    if (span.blamed && span.from === this.shared?.from) {
      const [lo, hi] = span.lo < this.shared.lo ? [span.lo, this.shared.lo] : [this.shared.hi, span.hi];
      middle = (this.y(lo) + this.y(hi)) / 2;
    }
    return svg("text", { class: span.blamed ? "name blamed" : "name", x: x + 7, y: middle }, text);
  }

  sharedArea() {
    const bounds = this.bounds(this.shared, 4), hidden = this.blamed.findLast((span) => this.covered(span));
    const text = `${hidden ? `${hidden.name}: ` : ""}${plural(this.shared.hi - this.shared.lo, "byte")} shared`;
    const fits = bounds.width > 14 + 7.3 * text.length && bounds.height >= 14;
    const x = bounds.x + bounds.width - 8, y = fits ? bounds.y + bounds.height / 2 : bounds.y - 9;
    return [svg("rect", { class: "shared", ...bounds }),
      svg("text", { class: fits ? "shared-label inside" : "shared-label", x, y }, text)];
  }

  // regionEdges draws each end of the region that a block has crossed.
  regionEdges() {
    const crossed = this.size > 0n ? [[0n, "start", this.edges[0] < 0n], [this.size, "end", this.edges.at(-1) > this.size]] : [];
    return crossed.map(([edge, name, isCrossed]) => isCrossed && [
      svg("line", { class: "limit", x1: this.box.left, x2: this.box.right, y1: this.y(edge), y2: this.y(edge) }),
      svg("text", { class: "axis-title", x: this.box.left + 7, y: this.y(edge) + (edge > 0n ? -10 : 10) }, `${name} of the region`)]);
  }

  // addressAxis labels as many edges as fit, those of the blocks at fault first.
  addressAxis() {
    const blamedEdges = this.blamed.flatMap((span) => [span.lo, span.hi]);
    const taken = [];
    const title = `${this.failure.offsets ? "offset" : "address"}${this.toScale ? "" : " (long stretches are squeezed)"}`;
    return [svg("text", { class: "axis-title", x: 12, y: 16 }, title),
      [...blamedEdges, ...(this.size > 0n ? [0n, this.size] : []), this.edges[0], this.edges.at(-1), ...this.edges].map((edge) => {
        const y = this.y(edge);
        if (taken.some((other) => Math.abs(other - y) < (blamedEdges.includes(edge) ? 13 : 20))) return null;
        taken.push(y);
        return [svg("line", { class: "rule", x1: this.box.left - 4, x2: this.box.right, y1: y, y2: y }),
          svg("text", { class: blamedEdges.includes(edge) ? "tick end blamed" : "tick end", x: this.box.left - 8, y }, this.address(edge))];
      })];
  }

  stepAxis(steps) {
    const { first } = this.failure;
    const room = 14 + 8 * String(first + steps).length;
    const every = [1, 2, 5, 10, 20, 50, 100, 200, 500].find((n) => this.x(n) - this.x(0) >= room) ?? 1000;
    return [svg("text", { class: "axis-title middle", x: (this.box.left + this.box.right) / 2, y: this.box.bottom + 33 }, "step"),
      this.failure.steps.map((_, i) => ((first + i + 1) % every === 0 || i === steps - 1) &&
        svg("text", { class: "tick middle", x: this.x(i + 0.5), y: this.box.bottom + 16 }, first + i + 1))];
  }

  // show highlights a step and fades the later ones, and returns what is live after the step.
  show(step) {
    this.step = step;
    if (this.box) {
      const [from, to] = [this.x(step), this.x(step + 1)];
      fill(this.cursor, { x: from, width: Math.max(to - from, 1) }, []);
      fill(this.fade, { x: to + 1, width: this.box.right - to > 0.01 ? this.box.right - to + 2 : 0 }, []);
    }
    const live = this.spans.filter((span) => span.from <= step && step < span.to);
    const own = live.find((span) => span.name === this.failure.steps[step]?.name);
    const total = this.failure.allSpans === this.spans.length &&
      `${plural(live.length, "block")} of ${plural(live.reduce((sum, span) => sum + span.hi - span.lo, 0n), "byte")} in all`;
    return [own && this.describe(own), total].filter(Boolean).join("; ");
  }
}
