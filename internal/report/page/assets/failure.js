
// A failure: its message, its picture, and its script, which a reader steps through.

class FailureView {
  constructor(failure, id) {
    Object.assign(this, { failure, last: failure.steps.length - 1, step: 0 });
    this.status = html("p", { class: "status", "aria-live": "polite" });
    if (failure.spans.length > 0) this.blocks = new BlockPicture(failure, (step) => this.goTo(step));
    if (failure.calls.length > 0) this.history = new HistoryPicture(failure, (where, what) => this.setStatus(where, what));
    if (failure.steps.some((step) => step.lane)) this.lanes = new LanePicture(failure, (step) => this.goTo(step));
    const pictures = [this.blocks?.node, this.history?.node, this.lanes?.node].filter(Boolean);
    this.node = html("div", { class: "failure", tabindex: -1 },
      html("div", { class: pictures.length > 0 ? "beside" : "" },
        pictures.length > 0 && html("div", { class: "pictures" }, pictures), this.scriptCard(id)),
      this.last >= 0 && this.controls(),
      failure.story && html("details", { class: "card story", open: "" }, html("summary", {}, "What happened, in order"),
        html("pre", { class: "scrolls" }, failure.calls.map((call) => `${laneName(call.lane).padEnd(13)}${call.text}${call.source ? `:  ${call.source}` : ""}`).join("\n"))),
      failure.replay && html("div", { class: "card replay" },
        html("p", {}, failure.replay.saved ? "To replay it:" : `To replay it, save the script as ${failure.replay.file}:`),
        html("pre", { class: "scrolls" }, failure.replay.command)),
      failure.stack && html("details", { class: "card", open: "" }, html("summary", {}, "Stack"), html("pre", { class: "scrolls" }, failure.stack)));
    keyHandlers.set(this.node, (event) => this.actionFor(event));
    this.goTo(this.last);
    onResize(this.list, () => this.scrollToStep());
  }

  scriptCard(id) {
    const { failure } = this;
    this.rows = failure.steps.map((step, i) => html("li",
      { id: `${id}-step-${i}`, role: "option", class: `${step.blamed ? "blamed" : ""} ${i === this.last ? "last" : ""}`, onclick: () => this.goTo(i) },
      html("span", { class: "line" }, failure.first + i + 1), html("code", {}, step.text),
      html("span", { class: "note" }, step.note, i === this.last && !/^\d:/.test(step.text) && html("b", {}, "fails here"))));
    this.list = html("ol", { class: "steps", role: "listbox", tabindex: 0, "aria-label": "Steps" }, this.rows);
    const file = URL.createObjectURL(new Blob([failure.script], { type: "text/plain" }));
    return html("div", { class: "card script" },
      html("div", { class: "bar" }, html("code", {}, failure.header.trim().split("\n").join(" · ")),
        html("a", { href: file, download: failure.replay?.file.split("/").pop() ?? `${failure.rule}.ops` }, "Save script")),
      failure.first > 0 && html("p", { class: "aside" }, `The first ${plural(failure.first, "step")} are only in the saved script.`),
      this.last < 0 && html("p", { class: "aside" }, "It failed before the first step."), this.list);
  }

  controls() {
    const button = (label, text, by) => html("button", { type: "button", "aria-label": label, title: label, onclick: () => this.move(by) }, text);
    return html("div", { class: "controls" },
      html("div", { class: "buttons" }, button("First", "«", -Infinity), button("Back", "‹", -1), button("Forward", "›", 1), button("Last", "»", Infinity)),
      this.status,
      html("p", { class: "hint" }, this.history ? [kbd("←", "→"), " call ", kbd("↑", "↓"), " step ", kbd("F"), " next at fault"]
        : [kbd("←", "→"), " step ", kbd("Home", "End"), this.blocks && [" ", kbd("S"), " scale"]]));
  }

  actionFor(event) {
    const always = {
      ArrowLeft: () => this.move(-1), ArrowRight: () => this.move(1),
      k: () => this.goTo(this.step - 1), j: () => this.goTo(this.step + 1),
      s: () => this.blocks?.toggleScale(), f: () => this.history?.nextBlamed(),
    };
    // These scroll the page, unless the failure has the focus.
    const whenFocused = {
      ArrowUp: always.k, ArrowDown: always.j,
      PageUp: () => this.move(-20), PageDown: () => this.move(20),
      Home: () => this.move(-Infinity), End: () => this.move(Infinity),
    };
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    return always[key] ?? (this.node.contains(document.activeElement) && whenFocused[key]);
  }

  // move goes through the calls of a history, or else through the steps.
  move(by) {
    if (this.history) this.history.select(this.history.index + by);
    else this.goTo(this.step + by);
  }

  goTo(step) {
    if (this.last < 0) return;
    this.rows[this.step].removeAttribute("aria-selected");
    this.step = clamp(step, 0, this.last);
    this.rows[this.step].setAttribute("aria-selected", "true");
    this.list.setAttribute("aria-activedescendant", this.rows[this.step].id);
    this.scrollToStep();
    this.lanes?.show(this.step);
    const { first, steps } = this.failure;
    this.setStatus(`Step ${number(first + this.step + 1)} of ${number(first + steps.length)}`, this.blocks?.show(this.step) ?? steps[this.step].text);
  }

  // scrollToStep scrolls the script to the current step, and leaves the page where it is.
  scrollToStep() {
    const row = this.rows[this.step];
    if (row) this.list.scrollTop = clamp(this.list.scrollTop, row.offsetTop + 2 * row.offsetHeight - this.list.clientHeight, row.offsetTop - row.offsetHeight);
  }

  setStatus(where, what) {
    this.status.replaceChildren(html("b", {}, where), " ", what);
  }
}
