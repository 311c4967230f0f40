
// Time runs down the page, one row for each moment. A row draws its own slice of every bar,
// so that its words may wrap to any height.
const IDLE_SECONDS = 10;
const MARKS = { fault: "▲", violation: "✖", belief: "○" };

// Puts each bar on a track of its lane. The first track of a lane is kept for marks and arrows.
function layOut(story, bars) {
  const lanes = story.lanes.map((name, lane) => ({ name, ends: [], used: lane !== story.lanes.length - 2 }));
  for (const moment of story.moments) {
    for (const lane of [moment.lane, moment.to_lane]) if (lane >= 0) lanes[lane].used = true;
  }
  const tracks = new Map();
  for (const bar of [...bars].sort((one, other) => one.from - other.from)) {
    const { ends } = lanes[bar.lane];
    let track = ends.indexOf(bar.from);
    if (track < 0) track = ends.findIndex((end) => end <= bar.from);
    if (track < 0) track = ends.length;
    ends[track] = bar.to;
    tracks.set(bar, track);
  }
  let width = 0;
  for (const lane of lanes) {
    lane.left = width;
    lane.width = lane.used ? 0.7 + Math.max(lane.ends.length, lane.name.length > 2 ? 1.4 : 0.6) : 0;
    width += lane.width;
  }
  return { lanes, tracks, width };
}

function drawSwimlanes(story, shown, id) {
  const covers = (bar, index) => bar.from <= index && index < bar.to;
  const bars = story.bars.filter((bar) => shown.some((index) => covers(bar, index)));
  const layout = layOut(story, bars);
  const place = (node, left, width) => {
    node.style.left = `${(100 * left) / layout.width}%`;
    if (width) node.style.width = `${(100 * width) / layout.width}%`;
    return node;
  };
  const axis = (lane) => layout.lanes[lane].left + 0.32;
  const usedLanes = layout.lanes.filter((lane) => lane.used);

  const slice = (previous, index) => {
    const cell = el("div", "lanes", usedLanes.map((lane) => place(el("div", "lane"), lane.left)));
    cell.setAttribute("aria-hidden", "true");
    for (const bar of bars) {
      const [was, is] = [covers(bar, previous), covers(bar, index)];
      if (!was && !is) continue;
      const piece = el("div", `bar ${bar.kind} ${was ? (is ? "" : "ends") : "begins"}`, was ? "" : bar.tag);
      piece.title = bar.label;
      cell.append(place(piece, layout.lanes[bar.lane].left + 0.62 + layout.tracks.get(bar), 0.92));
    }
    return cell;
  };

  const names = usedLanes.map((lane) => place(el("div", "lane-name", lane.name), lane.left, lane.width));
  const root = el("div", "swimlanes", el("div", "row heading", el("time"), el("div", "lanes", names), el("span")));
  root.style.setProperty("--tracks", layout.width);
  const rows = new Map();
  shown.forEach((index, position) => {
    const moment = story.moments[index];
    const previous = position ? shown[position - 1] : -1;
    const gap = position ? moment.seconds - story.moments[previous].seconds : 0;
    if (gap >= IDLE_SECONDS) {
      const later = gap < 120 ? `${Math.round(gap)} s` : `${Math.round(gap / 60)} min`;
      root.append(el("div", "row folded", el("time", "", "⋮"), slice(previous, previous), el("span", "words", `${later} later`)));
    }
    const cell = slice(previous, index);
    cell.append(place(el("div", "mark", MARKS[moment.kind] || "●"), axis(moment.lane)));
    if (moment.to_lane > moment.lane) {
      cell.append(place(el("div", "arrow"), axis(moment.lane), axis(moment.to_lane) - axis(moment.lane)));
    }
    const row = el("div", `row ${moment.kind} ${moment.causal ? "causal" : "aside"}`,
      el("time", "", link(`${id}/${index}`, clock(moment.seconds))), cell,
      el("span", "words", sentence(story, moment), moment.decides && el("span", "decides", "the decision")));
    row.querySelector("a").tabIndex = -1;
    row.setAttribute("role", "option");
    rows.set(index, row);
    root.append(row);
  });
  root.setAttribute("role", "listbox");
  root.setAttribute("aria-label", "Steps");
  root.tabIndex = 0;
  return { root, rows };
}

function sentence(story, moment) {
  if (moment.kind === "violation") return [moment.text];
  return [el("b", "", story.lanes[moment.lane]), moment.kind === "log" ? " logs " : " ", moment.text];
}

function legend() {
  const swatch = (kind, meaning) => el("span", "", el("i", kind), meaning);
  const words = (text) => el("span", "", text);
  return el("p", "legend", [
    swatch("hold", "a caller's hold"), swatch("lease", "lease: conversation, owner"), swatch("sandbox", "sandbox alive"),
    swatch("stopping", "being stopped"), words("→ call"), words("▲ fault"), words("✖ violation"), words("▍led to it"),
  ].flatMap((item) => [item, " "]));
}
