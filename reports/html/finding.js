
const LOG_LINES_SHOWN = 3;
const VIEWS = {
  "Key steps": (moment) => moment.key,
  "All causes": (moment) => moment.causal && moment.kind !== "log",
  Everything: () => true,
};
const narrowScreen = matchMedia("screen and (max-width: 900px)");
// The finding that the left and right keys step through: the last one opened or clicked.
let stepActiveFinding = null;

function stateAt(story, index) {
  const moment = story.moments[index];
  const now = story.bars.filter((bar) => bar.from <= index && index < bar.to);
  const section = (title, items) => [
    el("h3", "", title),
    el("ul", "", items.length ? items.map((item) => el("li", "", item)) : el("li", "soft", "none")),
  ];
  const labels = (kind, suffix = "") => now.filter((bar) => bar.kind === kind).map((bar) => bar.label + suffix);
  const holds = now.filter((bar) => bar.kind === "hold").map((bar) => `${story.lanes[bar.lane]}: ${bar.label}`);
  const logs = story.moments
    .filter((other, at) => other.kind === "log" && (at <= index || other.seconds === moment.seconds))
    .slice(-LOG_LINES_SHOWN)
    .map((log) => el("code", "", `${clock(log.seconds)} ${story.lanes[log.lane]} ${log.text}`));
  const frames = moment.stack.map((number) => story.sources[number]).reverse().map((source) => {
    const place = el("span", "soft", source.file ? ` ${source.file.split("/").pop()}:${source.line}` : "");
    place.title = source.file;
    return el("div", "frame", source.function, place, source.code && el("code", "", source.code));
  });
  return [
    section(`Leases at ${clock(moment.seconds)}`, [...labels("lease"), ...labels("teardown", ", marked for teardown")]),
    section("Sandboxes", [...labels("sandbox"), ...labels("stopping", ", stopping")]),
    section("Holds", holds),
    section("The provider's latest log lines", logs),
    frames.length ? section("Stack, innermost first", frames) : [],
  ].flat();
}

function stepper(story) {
  const state = el("aside", "state");
  state.setAttribute("aria-live", "polite");
  const position = el("span", "position");
  const diagram = el("div");
  const stage = el("div", "stage", diagram, state);
  let shown, rows;
  let current = story.moments.length - 1;

  const select = (index, scroll) => {
    current = index;
    for (const [at, row] of rows) row.setAttribute("aria-selected", at === index);
    position.textContent = `step ${shown.indexOf(index) + 1} of ${shown.length}`;
    state.replaceChildren(...stateAt(story, index));
    if (narrowScreen.matches) rows.get(index).after(state);
    else stage.append(state);
    if (scroll) rows.get(index).scrollIntoView({ block: "nearest" });
  };
  const step = (by) => select(shown.at((shown.indexOf(current) + by) % shown.length), true);
  const draw = (view) => {
    shown = [...story.moments.keys()].filter((index) => VIEWS[view](story.moments[index]) || index === story.moments.length - 1);
    const drawn = drawSwimlanes(story, shown);
    rows = drawn.rows;
    for (const [index, row] of rows) row.addEventListener("click", () => select(index, false));
    drawn.root.addEventListener("keydown", (event) => {
      const here = shown.indexOf(current);
      const by = { ArrowDown: 1, ArrowUp: -1, Home: -here, End: shown.length - 1 - here }[event.key];
      if (by === undefined) return;
      event.preventDefault();
      step(by);
    });
    diagram.replaceChildren(drawn.root, legend());
    select(shown.find((index) => index >= current), false);
  };

  const button = (name, label, by) => {
    const node = el("button", name, label);
    node.addEventListener("click", () => step(by));
    return node;
  };
  const views = el("select", "", Object.keys(VIEWS).map((view) => el("option", "", view)));
  views.setAttribute("aria-label", "Which steps to show");
  views.addEventListener("change", () => draw(views.value));
  draw(views.value);
  const controls = el("div", "controls", button("previous", "← Previous", -1), button("next", "Next →", 1), position, views,
    el("span", "soft keys", "or click a row, or use the arrow keys"));
  return { nodes: [controls, stage], step };
}

function findingBody(finding) {
  const { nodes, step } = stepper(finding.story);
  const cut = finding.story.moments_cut;
  const download = el("a", "download", `Download the counterexample, ${finding.id}.json`);
  download.download = `${finding.id}.json`;
  download.href = `data:application/json;charset=utf-8,${encodeURIComponent(finding.scenario)}`;
  const body = el("div", "",
    finding.reason && el("p", "soft", `Known: ${finding.reason}`),
    cut > 0 && el("p", "notice", `This trace is long, so ${countOf(cut, "minor step")} were cut. Add --calls to the replay command to list every call.`),
    nodes, el("h3", "", "Replay"), el("pre", "", finding.replay), download,
    el("details", "download", el("summary", "", "Show it"), el("pre", "", finding.scenario)));
  body.addEventListener("click", () => (stepActiveFinding = step));
  return { body, step };
}

function findingCard(finding, open) {
  const card = el("details", "finding", el("summary", "",
    el("span", `status ${finding.status}`, finding.status), " ", el("b", "", finding.invariant), " ",
    el("span", "soft", `${finding.id}, in ${countOf(finding.count, "run")}`),
    el("p", "", finding.sentences)));
  let built = null;
  card.show = () => {
    if (!built) card.append((built = findingBody(finding)).body);
    card.open = true;
    stepActiveFinding = built.step;
  };
  card.addEventListener("toggle", () => card.open && card.show());
  if (open) card.show();
  return card;
}

addEventListener("keydown", (event) => {
  const by = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (!by || !stepActiveFinding || event.altKey || event.metaKey || event.target.tagName === "SELECT") return;
  event.preventDefault();
  stepActiveFinding(by);
});
addEventListener("beforeprint", () => document.querySelectorAll(".finding").forEach((card) => card.show()));
