
const TERMS = [
  ["cause", "One mistake in the code. It is listed once, however many ways there are to run into it."],
  ["route", "One of those ways: a finding, with its own counterexample."],
  ["decided at", "The step that made the violation possible, and so the place to fix."],
  ["needs", "The least that some route takes: faults, gateways, and settings that are not the defaults."],
  ["severity", "Critical: one user reaches another's sandbox. High: work is killed or stuck. Medium: a call fails. Low: waste."],
  ["new, known", "A new cause fails the gate. A known one is accepted by the baseline."],
  ["fixed, unchanged", "In a diff: only the base has it, or both sides have."],
  ["gateway", "One process of the application. Several share one backend and one lease store."],
  ["turn", "One run of the agent in a user's conversation. Conversations are named t1, t2 and so on."],
  ["lease", "A key in the store that says which gateway may stop a sandbox. It is marked while a stop is under way."],
  ["hold", "A caller holds a sandbox from when it is handed over until the caller lets go."],
];

function badge(kind, word) {
  return el("span", `${kind} ${word}`, word);
}

function causeCard(cause, findings) {
  const routes = cause.routes.map((index) => findings[index]);
  const harm = el("p", "", routes[0].harm);
  const card = el("details", "finding", el("summary", "",
    badge("status", cause.status), " ", badge("severity", cause.severity), " ", el("b", "", cause.title), " ",
    link(cause.id, cause.id), harm));
  card.id = cause.id;
  const choice = el("select", "routes", routes.map((route) =>
    el("option", "", `${route.id}: ${route.invariant}, ${route.faults.join(", ") || "no fault"}, ${countOf(route.count, "run")}`)));
  choice.setAttribute("aria-label", "Which route to show");
  const place = el("div");
  let shown = null;

  card.show = (route = shown?.route ?? routes[0], moment) => {
    if (!shown) card.append(el("div", "", routes.length > 1 && el("p", "", `${routes.length} routes: `, choice), place));
    if (shown?.route !== route) {
      shown = { route, ...findingBody(route) };
      harm.textContent = route.harm;
      place.replaceChildren(shown.body);
      choice.selectedIndex = routes.indexOf(route);
    }
    card.open = true;
    if (moment !== undefined) shown.goTo(moment);
  };
  card.step = (by) => card.open && shown.step(by);
  card.routes = routes;
  choice.addEventListener("change", () => {
    card.show(routes[choice.selectedIndex]);
    history.replaceState(null, "", `#${shown.route.id}`);
  });
  card.addEventListener("toggle", () => card.open && card.show());
  return card;
}

function causeRow(cause) {
  const cell = (label, ...content) => {
    const node = el("td", "", ...content);
    node.dataset.label = label;
    return node;
  };
  return el("tr", "", el("td", "", badge("status", cause.status)), el("td", "", badge("severity", cause.severity)),
    el("td", "title", link(cause.id, cause.title)), cell("needs", cause.needs),
    cell("decided at", el("code", "", cause.place || "-")), cell("runs", cause.count.toLocaleString("en")));
}

function filters(causes, show) {
  const choose = (field, label) => {
    const node = el("select", field, [label, ...new Set(causes.map((cause) => cause[field]))].map((text) => el("option", "", text)));
    node.setAttribute("aria-label", `Filter by ${field}`);
    return node;
  };
  const [status, severity] = [choose("status", "any status"), choose("severity", "any severity")];
  const words = Object.assign(el("input"), { type: "search", placeholder: "function, fault or words" });
  words.setAttribute("aria-label", "Filter by text");
  const count = el("span", "soft");
  const root = el("div", "filters", status, severity, words, count);
  const apply = () => {
    const kept = causes.map((cause) =>
      (!status.selectedIndex || cause.status === status.value) && (!severity.selectedIndex || cause.severity === severity.value) &&
      words.value.toLowerCase().split(/\s+/).every((word) => cause.words.includes(word)));
    count.textContent = `${kept.filter(Boolean).length} of ${countOf(causes.length, "cause")}`;
    show(kept);
  };
  root.addEventListener("input", apply);
  root.addEventListener("change", apply);
  root.clear = () => {
    status.selectedIndex = severity.selectedIndex = 0;
    words.value = "";
    apply();
  };
  apply();
  return root;
}

// An address is #CAUSE, #FINDING, or #FINDING/STEP.
function followAddress(cards, filterBar) {
  const [id, moment] = location.hash.slice(1).split("/");
  const card = cards.find((each) => each.id === id || each.routes.some((route) => route.id === id));
  if (!card) return false;
  if (card.hidden) filterBar.clear();
  card.show(card.routes.find((route) => route.id === id));
  card.querySelector("summary").focus({ preventScroll: true });
  card.scrollIntoView();
  if (moment) card.show(undefined, Number(moment));
  return true;
}

function causeSections({ causes, findings }) {
  for (const cause of causes) {
    const routes = cause.routes.map((index) => findings[index]).flatMap((route) => [route.id, route.invariant, ...route.faults, ...route.facts.flat()]);
    cause.words = [cause.id, cause.title, ...routes].join(" ").toLowerCase();
  }
  const rows = causes.map(causeRow);
  const cards = causes.map((cause) => causeCard(cause, findings));
  const filterBar = filters(causes, (kept) => kept.forEach((keep, index) => (rows[index].hidden = cards[index].hidden = !keep)));
  const heading = el("tr", "", ["status", "severity", "cause", "needs", "decided at", "runs"].map((name) => el("th", "", name)));
  const key = el("details", "key", el("summary", "", "Key to the terms"),
    el("dl", "facts", TERMS.flatMap(([term, meaning]) => [el("dt", "", term), el("dd", "", meaning)])));

  let lastFocused = cards[0];
  addEventListener("focusin", (event) => (lastFocused = event.target.closest(".finding") ?? lastFocused));
  addEventListener("keydown", (event) => {
    const by = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    const card = event.target === document.body ? lastFocused : event.target.closest(".finding");
    if (!by || !card || event.altKey || event.metaKey || event.target.tagName === "SELECT") return;
    event.preventDefault();
    card.step(by);
  });
  addEventListener("hashchange", () => followAddress(cards, filterBar));
  // The address may be the present one, and then does not change.
  addEventListener("click", (event) => event.target.hash && event.target.hash === location.hash && followAddress(cards, filterBar));
  addEventListener("beforeprint", () => cards.forEach((card) => card.show()));
  return {
    overview: [filterBar, el("table", "causes", heading, rows), key],
    cards,
    open: () => followAddress(cards, filterBar) || cards[0].show(),
  };
}
