// The report's data, and small pieces of page. All text goes in as text nodes.

/**
 * @typedef {{cost_usd: number | null, tokens: Record<string, number>}} Usage
 * @typedef {{run: number, case: number, strategy_version: number | null, source: string, status: string,
 *   verdict: string, reason: string, steered: boolean, turns: number, duration_sec: number, cost_usd: number | null,
 *   hypothesis: string | null}} Iteration
 * @typedef {{strategy_version: number | null, model: string, passes: number, fails: number, errors: number,
 *   blocked: number, pass_rate: number | null, interval_95: number[], pass_3: number | null, mean_turns: number,
 *   mean_duration_sec: number, usage: Usage}} Group
 * @typedef {{runs: number, passes: number, lower_bound_95: number}} Tally
 * @typedef {{no_replay: string | null, source: string, rehearsed: boolean, teacher_asserted: boolean, agent_runs: Tally,
 *   replays: Tally, replay_duration_sec: number | null, cases: number, inputs_never_varied: string[],
 *   training_cost_usd: number | null, pays_back_after_uses: number | null}} Certificate
 * @typedef {{task: string, graduated: boolean, runs: number, passes: number, fails: number, errors: number,
 *   blocked: number, recorded: boolean, cost_usd: number | null, inner: Usage, outer: Usage, judge: Usage,
 *   groups: Group[], comparisons: string[], iterations: Iteration[], certificate: Certificate | null, certified: boolean,
 *   strategies: {number: number, hypothesis: string, fate: string, diff: string[]}[],
 *   graduated_after_run: number | null}} Task
 * @typedef {{kind: string, text: string, at: number, error?: string, output?: string, changes?: string, ms?: number,
 *   image?: string, notices?: {text: string, trouble: boolean}[], writes?: string[]}} Entry
 * @typedef {{task: string, run: number, inputs: Record<string, string>, answer: string, entries: Entry[],
 *   evidence: {check: string, held: boolean, detail?: string}[] | null}} Timeline
 * @typedef {Node | string | number | false | null | undefined} Child
 */

/** @type {[{cost_usd: number | null, tasks: Task[], damaged: string[]}, Timeline[]]} */
const [report, timelines] = JSON.parse(document.getElementById("data")?.textContent ?? "");
const ROWS_AT_ONCE = 100;
const SVG_TAGS = new Set(["svg", "line", "polyline", "circle", "rect", "text", "title"]);

/** An element, such as `el("p.soft", {}, "text")`. @param {string} name @param {Record<string, string | number>} attributes @param {...(Child | Child[])} children */
function el(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
  for (const child of children.flat()) if (child || child === 0) element.append(child instanceof Node ? child : String(child));
  return element;
}

const usd = (/** @type {number | null} */ cost) => (cost === null ? "unknown" : `$${cost.toFixed(cost ? 4 : 0)}`);
const percent = (/** @type {number | null} */ share) => (share === null ? "–" : `${Math.round(share * 100)}%`);
const strategyName = (/** @type {number | null} */ version) => (version === null ? "none" : `v${version}`);
const placeOf = (/** @type {Task} */ task, run = 0) => `#${encodeURIComponent(task.task)}${run ? `/${run}` : ""}`;
const badge = (/** @type {string} */ text, tone = text) => el(`span.badge.${tone}`, {}, text);
const wrapped = (/** @type {Child} */ text) => el("span.wrap", {}, text);

/** @param {string} title @param {...(Child | Child[])} children */
function card(title, ...children) {
  return el("section.card", {}, el("h2", {}, title), ...children);
}

/** @param {[string, Child, string?][]} all label, figure and note */
function figures(all) {
  return el("div.figures", {}, all.map(([label, figure, note]) => el("div.card", {}, el("span.soft", {}, label), el("strong", {}, figure), el("span.soft", {}, note ?? "\u00a0"))));
}

/** @param {[string, Child][]} pairs */
function facts(pairs) {
  return el("dl", {}, pairs.filter(([, value]) => value).flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));
}

/** A table that draws its rows a hundred at a time. @template T @param {string[]} headers @param {T[]} items @param {(item: T) => (Child | Child[])[]} cellsOf */
function table(headers, items, cellsOf) {
  const body = el("tbody", {});
  const more = el("button", {});
  const addRows = () => {
    const next = items.slice(body.childElementCount, body.childElementCount + ROWS_AT_ONCE);
    body.append(...next.map((item) => el("tr", {}, cellsOf(item).map((cell) => el("td", {}, cell)))));
    more.textContent = `Show more (${items.length - body.childElementCount} left)`;
    more.toggleAttribute("hidden", body.childElementCount === items.length);
  };
  more.addEventListener("click", addRows);
  addRows();
  return el("div.scroll", {}, el("table", {}, el("thead", {}, el("tr", {}, headers.map((header) => el("th", { scope: "col" }, header)))), body), more);
}

/** Lines that begin with + or - are coloured. @param {string[]} lines */
function diff(lines) {
  return el("pre", {}, lines.map((line) => el(`span.${line[0] === "+" ? "added" : line[0] === "-" ? "removed" : ""}`, {}, line)));
}
