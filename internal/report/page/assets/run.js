
// The page of a run: a table of its targets, each failure, and what each pass reached.

function verdict(target) {
  if (target.failure) return badge("bad", target.failure.rule);
  return target.interrupted ? badge("warn", "interrupted") : badge("good", "passed");
}

function summary(targets) {
  const devices = targets.some((target) => target.device);
  const columns = [["Target"], ["Result"], ...(devices ? [["Device"]] : []), ["Steps", "figure"], ["Runs", "figure"], ["Time", "figure"], ["Finding", "wide"]];
  return table(columns, targets.map((target, i) => [
    html("a", { href: `#target-${i}` }, target.name), verdict(target), ...(devices ? [target.device ?? "none"] : []),
    number(target.ops), number(target.runs), target.seconds < 1 ? `${Math.round(1000 * target.seconds)} ms` : `${target.seconds.toFixed(1)} s`,
    html("span", { class: "brief" }, target.failure?.message)]));
}

function failureParts(target, id) {
  const { failure } = target;
  return [
    html("div", { class: "finding" },
      html("p", { class: "message" }, verdict(target), html("span", {}, failure.message)),
      failure.caveats?.map((caveat) => html("p", {}, caveat))),
    new FailureView(failure, id).node];
}

function passParts(target) {
  const counts = (title, all) => all.length > 0 && html("div", {}, html("h3", {}, title),
    html("dl", {}, all.map((count) => [html("dt", {}, count.name), html("dd", {}, number(count.n))])));
  return html("div", { class: "card pass" },
    html("p", {}, verdict(target), ` No failure in ${plural(target.ops, "step")} over ${plural(target.runs, "run")}.`,
      target.enumerated > 0 && ` Every script of up to ${plural(target.enumerated, "step")} was run.`,
      target.dropped > 0 && ` An ignored rule cut ${plural(target.dropped, "run")} short.`),
    html("div", { class: "reach" }, counts("Steps", target.steps), counts("Reached", target.counters),
      target.unexercised && html("div", {}, html("h3", {}, "Never exercised"), html("ul", {}, target.unexercised.map((text) => html("li", {}, text))))));
}

function targetSection(target, i, alone) {
  const id = `target-${i}`;
  const facts = [target.about, target.device && `device: ${target.device}`, ...(target.origin ?? [])].filter(Boolean);
  return html("section", { id }, !alone && html("h2", {}, target.name),
    facts.length > 0 && html("p", { class: "facts" }, facts.join(" · ")),
    target.failure ? failureParts(target, id) : passParts(target));
}

function showRun({ title, targets }) {
  if (targets.length === 1) {
    showPage(pageHeader(targets[0].failure ? "failure" : "run", title), targetSection(targets[0], 0, true));
    document.querySelector(".steps")?.focus({ preventScroll: true });
    return;
  }
  const failed = targets.filter((target) => target.failure).length;
  const sections = targets.map((target, i) => targetSection(target, i, false));
  showPage(
    pageHeader("run", `${title}, ${failed > 0 ? plural(failed, "failure") : "no failure"}`),
    summary(targets), sections.filter((_, i) => targets[i].failure), sections.filter((_, i) => !targets[i].failure));
}

showRun(data);
