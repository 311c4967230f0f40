
function frameOf(source) {
  const place = el("span", "soft", source.file ? ` ${source.file.split("/").pop()}:${source.line}` : "");
  place.title = source.file;
  return el("div", "frame", source.function, place, source.code && el("code", "", source.code));
}

function framesAt(story, moment) {
  return moment.stack.map((number) => frameOf(story.sources[number])).reverse();
}

function excerptOf({ decided_at: source, excerpt }) {
  const { first_line: first, lines } = excerpt.lines.length ? excerpt : { first_line: source.line, lines: source.code ? [source.code] : [] };
  const indent = Math.min(...lines.filter(Boolean).map((line) => line.search(/\S/)));
  const rows = lines.map((line, index) =>
    el(first + index === source.line ? "mark" : "div", "", el("span", "soft", first + index), el("code", "", line.slice(indent))));
  return el("div", "",
    el("h3", "", source.file ? `${source.file}:${source.line}, in ${source.function}` : `In ${source.function || "no function of the provider"}`),
    rows.length ? el("div", "excerpt", rows) : el("p", "soft", "There is no source to show. A search with --checkout shows the project's own lines."));
}

// The decision; the last stop or fault; and a create that followed that. Then the calls on either side of the decision.
function stepsThatMatter({ moments, lanes }) {
  const decided = moments.findIndex((moment) => moment.decides);
  const isStep = (moment) => moment.key && moment.kind !== "belief" && moment.kind !== "violation";
  const others = [...moments.keys()].filter((index) => isStep(moments[index])).reverse();
  const calls = others.filter((index) => moments[index].to_lane === lanes.length - 1);
  const before = [...others.filter((index) => moments[index].kind === "fault"), ...calls].find((index) => index < decided);
  const ended = others.find((index) => moments[index].text.startsWith("sends a stop") || (moments[index].kind === "fault" && moments[index].lane === lanes.length - 1));
  const created = calls.findLast((index) => index > ended && moments[index].text.startsWith("creates"));
  return [...new Set([decided, ended, created, before, ...calls.filter((index) => index > decided).slice(0, 1), ...others])]
    .filter((index) => index >= 0).slice(0, 3).sort((one, other) => one - other);
}

// A decision is often only a look at something. What the code logs next says what it made of that.
function conclusionOf({ moments }, index) {
  const next = moments.slice(index + 1).find((moment) => moment.key);
  return next?.kind === "log" && next.lane === moments[index].lane && el("div", "soft", `It then logs: ${next.text}`);
}

function mistakeOf(finding) {
  const { id, story, diagnosis } = finding;
  const deciding = story.moments.find((moment) => moment.decides);
  const frames = deciding ? framesAt(story, deciding) : [];
  const steps = stepsThatMatter(story).map((index) => el("li", "", link(`${id}/${index}`, clock(story.moments[index].seconds)), " ",
    sentence(story, story.moments[index]), story.moments[index].decides && [el("span", "decides", "the decision"), conclusionOf(story, index)].filter(Boolean)));
  return el("div", "mistake", excerptOf(diagnosis), el("div", "",
    el("h3", "", "What it did wrong"), el("p", "", `${diagnosis.title}.`),
    el("h3", "", "The steps that matter"), el("ul", "", steps),
    el("h3", "", "Who suffered"), el("p", "", finding.harm),
    frames.length > 0 && el("details", "", el("summary", "soft", "The stack at the decision"), frames)));
}
