
function countTable(heading, counts, unit, ifZero) {
  const rows = Object.entries(counts).map(([name, count]) => [name, count ? count.toLocaleString("en") : el("b", "", ifZero)]);
  return rows.length > 0 && el("div", "", table([[heading, unit], ...rows]));
}

function lineRanges(lines) {
  const ranges = [];
  for (const line of lines) {
    if (ranges.at(-1)?.[1] === line - 1) ranges.at(-1)[1] = line;
    else ranges.push([line, line]);
  }
  return ranges.map(([from, to]) => (from === to ? from : `${from}–${to}`)).join(", ");
}

function coverageSection(coverage) {
  const listing = (title, entries) => entries.length > 0 && el("details", "",
    el("summary", "", `${countOf(entries.length, "function")} ${title}`),
    table([["function", "file", "lines that never ran"],
      ...entries.map((entry) => [el("code", "", entry.function), entry.file.split("/").pop(), lineRanges(entry.lines)])]));
  return [
    el("h2", "", "What never ran"),
    el("p", "", `${coverage.lines_run} of the ${coverage.lines} lines in the provider's loaded functions ran. A pass says nothing about the rest.`),
    listing("never ran at all", coverage.unreached.filter((entry) => entry.whole)),
    listing("ran in part", coverage.unreached.filter((entry) => !entry.whole)),
  ];
}

function changedLines(functions) {
  const rows = functions.map(({ function: name, file, lines = [], lines_not_run: missed = [], unchecked }) => [el("code", "", name), file,
    lineRanges(lines.filter((line) => !missed.includes(line))), el("b", "", lineRanges(missed), unchecked && missed.length > 0 && " (accepted)")]);
  return [el("h2", "", "The changed lines"), el("div", "tables changed", el("div", "", table([["function", "file", "reached", "not reached"], ...rows])))];
}

function drawPage(result) {
  const header = document.querySelector("header");
  header.classList.toggle("fails", result.fails);
  const critical = result.causes.filter((cause) => cause.severity === "critical" && cause.status !== "fixed").length;
  if (critical && !result.fails) {
    header.classList.add("warns");
    header.append(el("p", "warning", `This passes, but the code still has ${countOf(critical, "critical cause")}.`));
  }
  const costs = el("div", "", table(result.costs));
  const errors = result.errors.length > 1 && el("div", "tables", el("div", "", table(result.errors)));
  const causes = result.causes.length > 0 && causeSections(result);
  const parts = [
    result.error && el("pre", "notice", result.error),
    result.cost_rises.map((rise) => el("p", "notice", rise)),
    causes && causes.overview,
    result.notes.map((note) => el("p", "notice", note)),
    el("div", "scope", result.scope.map((line) => el("p", "", line))),
    result.changed_functions.length > 0 && changedLines(result.changed_functions),
    result.is_diff && [el("h2", "", "What the change costs"), el("div", "tables", costs), errors],
    causes && [el("h2", "", "Each cause"), ...causes.cards],
    el("h2", "", "What this search is worth"),
    el("p", "", `${result.effort}.`, result.regression_cases > 0 && ` ${countOf(result.regression_cases, "saved counterexample")} ran first.`),
    el("div", "tables",
      countTable("invariant", result.judged, "cases judged", "nothing to judge"),
      countTable("fault", result.faults_fired, "times it struck", "never"),
      countTable("caller", result.work_begun, "times it came", "never"),
      !result.is_diff && costs),
    !result.is_diff && errors && el("details", "", el("summary", "", "Errors that callers saw"), errors),
    result.coverage && coverageSection(result.coverage),
  ];
  document.querySelector("main").append(el("div", "", parts.flat()));
  if (causes) causes.open();
}

drawPage(JSON.parse(document.getElementById("result").textContent));
