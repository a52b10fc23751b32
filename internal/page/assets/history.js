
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
const textWidth = (call) => 18 + 7.3 * callText(call).length;

class HistoryPicture {
  constructor(failure, onSelect) {
    const { calls } = failure;
    const lanes = [...new Set(calls.map((call) => call.lane))].sort((a, b) => a - b);
    const { starts, ends, edge } = positions(calls);
    const pitch = 40, height = lanes.length * pitch + 16;
    const top = (lane) => 8 + lanes.indexOf(lane) * pitch;
    Object.assign(this, { calls, onSelect });
    this.boxes = calls.map((call) => ({ x: starts[call.start], width: (call.end < 0 ? edge : ends[call.end]) - starts[call.start] }));
    this.bars = calls.map((call, i) => svg("g", { class: `call ${call.blamed ? "blamed" : ""} ${call.end < 0 ? "open" : ""}`, onclick: () => this.select(i) },
      svg("rect", { ...this.boxes[i], y: top(call.lane) + 6, height: pitch - 12, rx: 5 }),
      svg("text", { class: "name", x: this.boxes[i].x + 9, y: top(call.lane) + pitch / 2 }, callText(call))));
    this.cursor = svg("rect", { class: "cursor", y: 0, height });
    this.scroller = html("div", { class: "scrolls" }, svg("svg", { width: edge + 12, height, role: "img", "aria-label": "Calls by goroutine" },
      lanes.map((lane) => svg("line", { class: "rule", x1: 0, x2: edge + 12, y1: top(lane) + pitch / 2, y2: top(lane) + pitch / 2 })),
      this.cursor, this.bars));
    const shown = failure.allCalls > calls.length ? `${number(calls.length)} of the ${number(failure.allCalls)} calls` : `the ${plural(calls.length, "call")}`;
    this.node = html("figure", { class: "card picture history" },
      html("div", { class: "lanes" }, html("ul", {}, lanes.map((lane) => html("li", {}, `goroutine ${lane}`))), this.scroller),
      html("figcaption", {}, html("span", { class: "key block" }, "call"),
        calls.some((call) => call.blamed) && html("span", { class: "key blamed" }, "at fault"),
        html("span", {}, `${shown} up to step ${number(failure.callStep + 1)}, in order of time; bars that overlap ran at once`)));
    const blamed = calls.findLastIndex((call) => call.blamed);
    this.index = blamed < 0 ? calls.length - 1 : blamed;
    onResize(this.scroller, () => this.select(this.index));
  }

  select(index) {
    this.bars[this.index].classList.remove("current");
    this.index = clamp(index, 0, this.calls.length - 1);
    this.bars[this.index].classList.add("current");
    const call = this.calls[this.index], box = this.boxes[this.index];
    fill(this.cursor, box, []);
    this.scroller.scrollLeft = box.x - Math.max((this.scroller.clientWidth - box.width) / 2, 12);
    this.onSelect(`Call ${number(this.index + 1)} of ${number(this.calls.length)}`, `goroutine ${call.lane}: ${callText(call)}`);
  }

  nextBlamed() {
    const next = this.calls.findIndex((call, i) => call.blamed && i > this.index);
    const first = this.calls.findIndex((call) => call.blamed);
    if (first >= 0) this.select(next < 0 ? first : next);
  }
}
