
// The picture of a concurrent history: a lane for each goroutine, and a bar for each call.

// positions places the ranks of time so that every bar has room for its text.
function positions(calls) {
  const ending = new Map();
  for (const call of calls) ending.set(call.end, [...(ending.get(call.end) ?? []), call]);
  const last = Math.max(...calls.flatMap((call) => [call.start, call.end]));
  const starts = [12], ends = [];
  for (let rank = 0; rank <= last; rank++) {
    starts[rank] ??= ends[rank - 1] + 10;
    ends[rank] = Math.max(starts[rank], ...(ending.get(rank) ?? []).map((call) => starts[call.start] + textWidth(call)));
  }
  const edge = Math.max(ends[last] + 24, ...(ending.get(-1) ?? []).map((call) => starts[call.start] + textWidth(call)));
  return { starts, ends, edge };
}

const callText = (call) => (call.end < 0 ? `${call.text} (never returned)` : call.text);
const laneName = (lane) => (lane < 0 ? "the clock" : `goroutine ${lane}`);
const textWidth = (call) => 18 + 7.3 * callText(call).length;

class HistoryPicture {
  constructor(failure, onSelect) {
    const { calls } = failure, blamed = calls.findLastIndex((call) => call.blamed);
    Object.assign(this, { calls, onSelect, index: blamed < 0 ? calls.length - 1 : blamed });
    this.lanes = [...new Set(calls.map((call) => call.lane))].sort((a, b) => a - b);
    this.scroller = html("div", { class: "scrolls", onscroll: () => this.keepTextsVisible() });
    const shown = failure.allCalls > calls.length ? `${number(calls.length)} of ${number(failure.allCalls)} calls` : plural(calls.length, "call");
    this.node = html("figure", { class: "card picture history" },
      html("div", { class: "lanes" }, html("ul", {}, this.lanes.map((lane) => html("li", {}, laneName(lane)))), this.scroller),
      html("figcaption", {}, html("span", { class: "key block" }, "call"),
        blamed >= 0 && html("span", { class: "key blamed" }, failure.story ? "stops or waits" : "at fault"),
        html("span", {}, failure.story ? "One goroutine ran at a time, in this order from the left"
          : `${shown} as of step ${number(failure.callStep + 1)}, in order of time; bars that overlap ran at once`)));
    this.draw();
    onResize(this.scroller, () => {
      this.draw();
      this.select(this.index);
    });
  }

  draw() {
    const { calls, lanes } = this, { starts, ends, edge } = positions(calls);
    const width = Math.max(edge + 12, this.scroller.clientWidth), stretch = (width - 12) / edge;
    const pitch = 40, height = lanes.length * pitch + 16; // as the lines of .lanes in page.css
    const middle = (lane) => 8 + (lanes.indexOf(lane) + 0.5) * pitch;
    this.boxes = calls.map((call) => ({ x: stretch * starts[call.start], width: stretch * ((call.end < 0 ? edge : ends[call.end]) - starts[call.start]) }));
    this.bars = calls.map((call, i) => svg("g", { class: `call ${call.blamed ? "blamed" : ""} ${call.end < 0 ? "open" : ""}`, onclick: () => this.select(i) },
      svg("rect", { ...this.boxes[i], y: middle(call.lane) - 14, height: 28, rx: 5 }),
      svg("text", { class: "name", x: this.boxes[i].x + 9, y: middle(call.lane) }, callText(call))));
    this.cursor = svg("rect", { class: "cursor", y: 0, height });
    this.scroller.replaceChildren(svg("svg", { width, height, role: "img", "aria-label": "Calls by goroutine" },
      lanes.map((lane) => svg("line", { class: "rule", x1: 0, x2: width, y1: middle(lane), y2: middle(lane) })), this.cursor, this.bars));
  }

  // keepTextsVisible slides the text along each bar that starts to the left of the view.
  keepTextsVisible() {
    const left = this.scroller.scrollLeft;
    this.boxes.forEach(({ x, width }, i) => {
      const slack = width - textWidth(this.calls[i]);
      if (slack > 0) this.bars[i].lastChild.setAttribute("x", clamp(left, x, x + slack) + 9);
    });
  }

  select(index) {
    this.bars[this.index].classList.remove("current");
    this.index = clamp(index, 0, this.calls.length - 1);
    this.bars[this.index].classList.add("current");
    const call = this.calls[this.index], box = this.boxes[this.index];
    fill(this.cursor, box, []);
    this.scroller.scrollLeft = box.x - Math.max((this.scroller.clientWidth - box.width) / 2, 12);
    this.keepTextsVisible();
    this.onSelect(`Call ${number(this.index + 1)} of ${number(this.calls.length)}`, `${laneName(call.lane)}: ${callText(call)}${call.source ? `: ${call.source}` : ""}`);
  }

  nextBlamed() {
    const next = this.calls.findIndex((call, i) => call.blamed && i > this.index);
    const first = this.calls.findIndex((call) => call.blamed);
    if (first >= 0) this.select(next < 0 ? first : next);
  }
}
