
const LOG_LINES_SHOWN = 3;
const VIEWS = {
  "Key steps": (moment) => moment.key,
  "All that led to it": (moment) => moment.causal && moment.kind !== "log",
  Everything: () => true,
};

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
  const frames = framesAt(story, moment);
  return [
    el("h3", "", "Source, innermost first"), el("div", "source", frames.length ? frames : el("span", "soft", "none of the provider's code runs at this step")),
    section(`Leases at ${clock(moment.seconds)}`, [...labels("lease"), ...labels("teardown", ", marked for teardown")]),
    section("Sandboxes", [...labels("sandbox"), ...labels("stopping", ", stopping")]),
    section("Holds", holds),
    section("The provider's latest log lines", logs),
  ].flat();
}

function stepper({ id, story }) {
  const state = el("aside", "state");
  state.setAttribute("aria-live", "polite");
  const position = el("span", "position");
  const diagram = el("div", "diagram");
  const stage = el("div", "stage", diagram, state);
  let shown, rows;
  let current = story.moments.length - 1;

  // Only the diagram scrolls, so that the buttons stay under the pointer.
  const reveal = () => {
    const [row, frame] = [rows.get(current), diagram].map((node) => node.getBoundingClientRect());
    const heading = diagram.querySelector(".heading").offsetHeight;
    diagram.scrollTop += Math.min(row.top - frame.top - heading - 4, Math.max(0, row.bottom - frame.bottom + 4));
  };
  const select = (index) => {
    current = index;
    for (const [at, row] of rows) row.setAttribute("aria-selected", at === index);
    position.textContent = `step ${shown.indexOf(index) + 1} of ${shown.length}`;
    state.replaceChildren(...stateAt(story, index));
    first.disabled = previous.disabled = index === shown[0];
    next.disabled = index === shown.at(-1);
    state.scrollTop = 0;
    reveal();
  };
  const move = (by) => select(shown[Math.max(0, Math.min(shown.indexOf(current) + by, shown.length - 1))]);
  const step = (by) => {
    move(by);
    node.scrollIntoView({ block: "nearest" });
  };
  const draw = (view) => {
    shown = [...story.moments.keys()].filter((index) => 
      VIEWS[view](story.moments[index]) || story.moments[index].decides || index === current || index === story.moments.length - 1);
    const drawn = drawSwimlanes(story, shown, id);
    rows = drawn.rows;
    for (const [index, row] of rows) row.addEventListener("click", () => select(index));
    drawn.root.addEventListener("keydown", (event) => {
      const here = shown.indexOf(current);
      const by = { ArrowDown: 1, ArrowUp: -1, Home: -here, End: shown.length - 1 - here }[event.key];
      if (by === undefined) return;
      event.preventDefault();
      step(by);
    });
    diagram.replaceChildren(drawn.root);
    select(current);
  };

  const button = (name, label, by) => {
    const control = el("button", name, label);
    control.addEventListener("click", () => {
      move(by);
      // A disabled button would lose the focus, and the keys with it.
      if (control.disabled) diagram.firstChild.focus({ preventScroll: true });
    });
    return control;
  };
  const [first, previous, next] = [button("first", "First", -Infinity), button("previous", "← Back", -1), button("next", "Next →", 1)];
  const views = el("select", "", Object.keys(VIEWS).map((view) => el("option", "", view)));
  views.setAttribute("aria-label", "Which steps to show");
  views.addEventListener("change", () => draw(views.value));
  draw(views.value);
  const controls = el("div", "controls", first, previous, next, position, views,
    el("span", "soft keys", "or click a row, or use the arrow keys"));
  const node = el("div", "stepper", controls, stage);
  new ResizeObserver(reveal).observe(diagram);
  const goTo = (index) => {
    if (!story.moments[index]) return;
    if (!shown.includes(index)) draw((views.value = "Everything"));
    select(index);
    node.scrollIntoView({ block: "nearest" });
  };
  return { node, step, goTo };
}

function copyButton(source) {
  const button = el("button", "copy", "Copy");
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(source);
    navigator.clipboard.writeText(source.textContent).then(
      () => (button.textContent = "Copied"),
      () => (button.textContent = "Selected; press Ctrl-C"));
  });
  return button;
}

function findingBody(finding) {
  const { node, step, goTo } = stepper(finding);
  const cut = finding.story.moments_cut;
  const download = el("a", "download", `Download the counterexample, ${finding.id}.json`);
  download.download = `${finding.id}.json`;
  download.href = `data:application/json;charset=utf-8,${encodeURIComponent(finding.scenario)}`;
  const command = el("pre", "", finding.replay);
  const body = el("div", "", mistakeOf(finding),
    el("dl", "facts", finding.facts.flatMap(([label, text]) => [el("dt", "", label), el("dd", "", text)])),
    el("p", "soft", "The route ", link(finding.id, finding.id), ` breaks ${finding.invariant}`,
      finding.promise && `, the promise that ${finding.promise}`, `. ${finding.needs}`),
    finding.side && el("p", "side", `This trace is from the ${finding.side}.`),
    cut > 0 && el("p", "notice", `This trace is long, so ${countOf(cut, "minor step")} were cut. Add --calls to the replay command to list every call.`),
    node, legend(), el("h3", "", "Replay"), el("p", "", "Run this in the folder where the search ran:"), el("div", "replay", command, copyButton(command)),
    el("p", "", download, ". Elsewhere, give its path in place of that one."),
    el("details", "download", el("summary", "", "Show the counterexample"), el("pre", "", finding.scenario.replace(/[\p{Bidi_Control}\x7f-\x9f]/gu, (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`))));
  return { body, step, goTo };
}
