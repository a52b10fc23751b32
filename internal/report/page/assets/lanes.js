
// The picture of steps in lanes: a row for each thing that steps work on, and a mark for each step.

class LanePicture {
  constructor(failure, goTo) {
    const laneOf = (step) => step.lane ?? "other steps";
    const lanes = [...new Set(failure.steps.map(laneOf))].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
    const pitch = 40, height = lanes.length * pitch + 16; // as the lines of .lanes in page.css
    const middle = (lane) => 8 + (lanes.indexOf(lane) + 0.5) * pitch;
    let x = 12;
    this.boxes = [];
    this.bars = failure.steps.map((step, i) => {
      const text = step.text.replace(/^\S+ /, ""), y = middle(laneOf(step)); // steps in lanes differ by their label
      const box = (this.boxes[i] = { x, width: 18 + 7.3 * text.length });
      x += box.width + 6;
      return svg("g", { class: `call ${i === failure.steps.length - 1 ? "blamed" : ""}`, onclick: () => goTo(i) },
        svg("rect", { ...box, y: y - 14, height: 28, rx: 5 }), svg("text", { class: "name", x: box.x + 9, y }, text));
    });
    this.step = 0;
    this.scroller = html("div", { class: "scrolls" }, svg("svg", { width: x + 6, height, role: "img", "aria-label": "Steps by lane" },
      lanes.map((lane) => svg("line", { class: "rule", x1: 0, x2: x + 6, y1: middle(lane), y2: middle(lane) })), this.bars));
    this.node = html("figure", { class: "card picture history" },
      html("div", { class: "lanes" }, html("ul", {}, lanes.map((lane) => html("li", {}, lane))), this.scroller),
      html("figcaption", {}, html("span", { class: "key block" }, "step"), html("span", { class: "key blamed" }, "fails here"),
        html("span", {}, `${plural(failure.steps.length, "step")}, in order from the left`)));
    onResize(this.scroller, () => this.show(this.step));
  }

  show(step) {
    this.bars[this.step].classList.remove("current");
    this.bars[(this.step = step)].classList.add("current");
    const { x, width } = this.boxes[step];
    this.scroller.scrollLeft = x - Math.max((this.scroller.clientWidth - width) / 2, 12);
  }
}
