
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

function drawPage(result) {
  document.querySelector("header").classList.toggle("fails", result.fails);
  const costs = el("div", "", table(result.costs));
  const errors = Object.entries(result.errors).sort((one, other) => other[1] - one[1]);
  const parts = [
    result.error && el("pre", "notice", result.error),
    result.notes.map((note) => el("p", "notice", note)),
    result.findings.length > 0 && el("h2", "", "Findings"),
    result.findings.map((finding, index) => findingCard(finding, index === 0)),
    result.is_diff && [el("h2", "", "What the change costs"), el("div", "tables", costs)],
    el("h2", "", "What this search is worth"),
    el("p", "", `${result.effort}.`, result.regression_cases > 0 && ` ${countOf(result.regression_cases, "saved counterexample")} ran first.`),
    el("div", "tables",
      countTable("invariant", result.judged, "cases judged", "nothing to judge"),
      countTable("fault", result.faults_fired, "times it struck", "never"),
      !result.is_diff && costs),
    errors.length > 0 && el("details", "", el("summary", "", "Errors that callers saw"),
      table([["error", "callers"], ...errors])),
    result.coverage && coverageSection(result.coverage),
  ];
  document.querySelector("main").append(el("div", "", parts.flat()));
}

drawPage(JSON.parse(document.getElementById("result").textContent));
