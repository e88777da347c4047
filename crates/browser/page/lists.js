// Lists: their rows, and what is read from each.

/** @typedef {{selector: string, read: {kind: string, name?: string}}} Rule */

/** The element that a rule reads. @param {Element} row @param {Rule} rule */
function ruledElement(row, { selector, read }) {
  if (read.kind === "column") return cellUnder(row, selector);
  const inside = selector.startsWith(">") ? `:scope ${selector}` : selector;
  return selector ? (row.querySelector(inside) ?? shadowOf(row)?.querySelector(selector) ?? (row.matches(inside) ? row : null)) : row;
}

/** @param {Element} row @param {Rule} rule */
function readRule(row, rule) {
  const { selector, read } = rule;
  if (read.kind === "template") return selector.replace(/%([\w-]+)%/g, (_, name) => row.getAttribute(`data-${name}`) ?? "");
  const element = ruledElement(row, rule);
  if (!element) return null;
  switch (read.kind) {
    case "href":
      return URL.parse(element.getAttribute("href") ?? "http://", document.baseURI)?.href ?? null;
    case "html":
      return safeHtml(element, "innerHTML");
    case "value":
      return shownValue(element);
    case "attribute":
      return attributeOf(element, read.name ?? "");
    default:
      return replacementOf(element) ?? squeeze(textOf(element));
  }
}

/** @param {Element} row @param {Rule} rule */
function isReadable(row, rule) {
  try {
    return readRule(row, rule) !== undefined;
  } catch {
    return false;
  }
}

/** @param {Query} query */
function rowsMatching(query) {
  const found = matching(query).filter((row) => row.checkVisibility() || isShown(row));
  const isHeader = (/** @type {Element} */ row) => row.matches("tr, [role=row]") && isHeaderRow(row);
  return inScreenOrder(found.every(isHeader) && query.css?.includes("thead") ? found : found.filter((row) => !isHeader(row)));
}

/** @param {Element} row */
function scrollerOf(row) {
  return climb(parentOf(row), scrolls) ?? document.scrollingElement ?? document.documentElement;
}

/** Whether the list keeps room for rows that it draws only when they are scrolled to. @param {Element[]} rows */
function isWindowed(rows) {
  const holder = rows.length > 1 && parentOf(rows[0].closest("[role=row]") ?? rows[0]);
  if (!holder) return false;
  const pane = scrollerOf(rows[0]);
  const room = 3 * rows[0].getBoundingClientRect().height;
  const drawn = [...holder.children].filter((child) => /\S/.test(child.textContent)).map((child) => child.getBoundingClientRect());
  const span = drawn.reduce((most, box) => Math.max(most, box.bottom), -Infinity) - drawn.reduce((least, box) => Math.min(least, box.top), Infinity);
  const isOwnPane = pane !== document.scrollingElement && pane.textContent.length === holder.textContent.length;
  const height = isOwnPane ? pane.scrollHeight : holder.getBoundingClientRect().height;
  return pane.scrollHeight > pane.clientHeight + 4 && height > pane.clientHeight && height - span > room;
}

/**
 * The rows that are drawn now. In a windowed list, or one whose rows come in halves, each has its place in the whole.
 * @param {Query} query @param {Record<string, Rule>} fields
 */
function extractRows(query, fields) {
  const rows = rowsMatching(query);
  const grid = rows[0]?.closest(GRIDS) ?? null;
  const lost = rows.length ? Object.values(fields).find(({ selector, read }) => read.kind === "column" && columnsNamed(grid, selector).length !== 1) : undefined;
  if (lost) throw new Obstacle("no_column", JSON.stringify(lost.selector) + (grid ? ` among ${listing(headersIn(grid))}` : ""));
  const windowed = isWindowed(rows);
  const indexOf = (/** @type {Element} */ row) => Number(row.getAttribute("aria-rowindex") ?? row.getAttribute("row-index") ?? NaN);
  const isIndexed = rows.length > 0 && rows.every((row) => !isNaN(indexOf(row)));
  const pane = windowed && !isIndexed ? scrollerOf(rows[0]) : null;
  const top = pane ? pane.scrollTop - (pane === document.scrollingElement ? 0 : pane.getBoundingClientRect().top) : 0;
  /** @param {Element} row */
  const placeOfRow = (row) => {
    const box = row.getBoundingClientRect();
    return isIndexed ? [indexOf(row), 0] : [Math.round(box.top + top), Math.round(box.left)];
  };
  const entries = Object.entries(fields);
  try {
    const values = rows.map((row) => Object.fromEntries(entries.map(([name, rule]) => [name, readRule(row, rule)])));
    return { values, places: windowed || isIndexed ? rows.map(placeOfRow) : [], isWindowed: windowed };
  } catch (error) {
    if (error instanceof Obstacle) throw error;
    const [name, rule] = entries.find(([, rule]) => !isReadable(rows[0], rule)) ?? ["", { selector: "" }];
    throw new Obstacle("bad_rule", `\`${name}\` (${rule.selector})`);
  }
}

/** Scrolls the list's pane, and returns whether it moved. @param {Query} query @param {"start" | "on" | "end"} where */
async function scrollList(query, where) {
  const row = rowsMatching(query).at(-1);
  if (!row) return false;
  const pane = scrollerOf(row);
  const before = pane.scrollTop;
  pane.scrollTo({ top: { start: 0, on: before + 0.9 * pane.clientHeight, end: pane.scrollHeight }[where], behavior: "instant" });
  if (pane.scrollTop !== before) await drawn();
  return pane.scrollTop !== before;
}

/** The headers of the table that holds the rows. @param {Query} query */
function headersOf(query) {
  const headers = headersIn(matching(query)[0]?.closest(GRIDS));
  return headers.length ? headers : null;
}

/** CSS for the rows of the one table that has most of these headers. @param {string[]} headers */
function rowsUnder(headers) {
  const named = headers.filter(Boolean);
  const fits = (/** @type {Element} */ table) => 2 * headersIn(table).filter((header) => named.includes(header)).length > named.length;
  const tables = queryAll("table").filter((table) => isShown(table) && fits(table));
  return tables.length === 1 ? `${cssPath(tables[0])} > tbody > tr` : null;
}

/**
 * For each row, what tells its record from any other: its text and its own links. Null for a row that has no such link.
 * @param {Query} query
 */
function recordsOf(query) {
  const rows = rowsMatching(query);
  const links = rows.map((row) => [...new Set([row, ...row.querySelectorAll("a[href]")].flatMap((link) => link.getAttribute("href") ?? []))]);
  /** @type {Map<string, number>} */
  const uses = new Map();
  for (const address of links.flat()) uses.set(address, (uses.get(address) ?? 0) + 1);
  return rows.map((row, index) => {
    const own = links[index].filter((address) => uses.get(address) === 1);
    return rows.length > 1 && own.length ? [squeeze(row.textContent), ...own].join(" ") : null;
  });
}
