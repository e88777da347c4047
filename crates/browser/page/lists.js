// Lists: their rows and columns, and the ways in which a page leads on to more rows.

/** @typedef {{selector: string, read: {kind: string, name?: string}}} Rule */

const GRIDS = "table, [role=grid], [role=table], [role=treegrid]";

/** Each row's cells by column, with a merged cell in every place that it covers. Holds for one call. @type {Map<Element, Map<Element, Element[]>> | null} */
let layouts = null;

/** @param {Element} grid @returns {Map<Element, Element[]>} */
function layoutOf(grid) {
  if (!layouts) queueMicrotask(() => (layouts = null));
  const known = (layouts ??= new Map()).get(grid);
  if (known) return known;
  const rows = grid instanceof HTMLTableElement ? [...grid.rows] : [...grid.querySelectorAll("[role=row]")];
  /** @type {Map<Element, Element[]>} */
  const layout = new Map(rows.map((row) => [row, []]));
  rows.forEach((row, top) => {
    let left = 0;
    for (const cell of row instanceof HTMLTableRowElement ? row.cells : row.querySelectorAll("[role$=cell], [role$=header]")) {
      while (layout.get(row)?.[left]) left++;
      left = Number(cell.getAttribute("aria-colindex") ?? left + 1) - 1;
      const [down, across] = cell instanceof HTMLTableCellElement ? [cell.rowSpan || rows.length, cell.colSpan] : [1, 1];
      for (const covered of rows.slice(top, top + down)) for (let step = 0; step < across; step++) (layout.get(covered) ?? [])[left + step] = cell;
      left += across;
    }
  });
  layouts.set(grid, layout);
  return layout;
}

/** @param {Element} row */
function isHeaderRow(row) {
  return row instanceof HTMLTableRowElement ? !row.querySelector("td") || !!row.closest("thead") : !!row.querySelector("[role=columnheader]");
}

/** @type {WeakMap<object, string[]>} */
const headersOfLayouts = new WeakMap();

/** The text over each column. Of several header rows, the lowest counts. @param {Element | null | undefined} grid */
function headersIn(grid) {
  if (!grid) return [];
  const layout = layoutOf(grid);
  const known = headersOfLayouts.get(layout);
  if (known) return known;
  /** @type {string[]} */
  const headers = [];
  for (const [row, cells] of layout) {
    if (isHeaderRow(row) && !row.closest("tfoot")) cells.forEach((cell, index) => (headers[index] = squeeze(textOf(cell)) || headers[index]));
    else if (grid instanceof HTMLTableElement) break;
  }
  const texts = Array.from(headers, (header) => header ?? "");
  headersOfLayouts.set(layout, texts);
  return texts;
}

/** The cell of the element's row that stands under a header. Signs such as a sorting arrow do not count. @param {Element} element @param {string} header */
function cellUnder(element, header) {
  const [row, grid] = [element.closest("tr, [role=row]"), element.closest(GRIDS)];
  const columns = row && grid && !isHeaderRow(row) ? columnsNamed(grid, header) : [];
  return row && grid && columns.length === 1 ? (layoutOf(grid).get(row)?.[columns[0]] ?? null) : null;
}

/** @param {Element | null} grid @param {string} header */
function columnsNamed(grid, header) {
  const bare = (/** @type {string} */ text) => folded(text).replace(/[^\p{L}\p{N}]+/gu, "");
  const where = (/** @type {(text: string) => string} */ form) => headersIn(grid).flatMap((text, index) => (form(text) === form(header) ? [index] : []));
  return where(squeeze).length ? where(squeeze) : where(bare);
}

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
      return squeeze(element.firstElementChild || element.matches("input, textarea") || shadowOf(element) ? textOf(element) : element.textContent);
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
  } catch {
    throw new Obstacle("syntax", "CSS");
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

/** Whether a control that leads to the next page can still be used. @param {Element} element */
function canLeadOn(element) {
  const isDead = element.localName === "a" && !element.hasAttribute("href") && !listening.has(element) && getComputedStyle(element).cursor !== "pointer";
  return !isDisabled(element) && !isDead && !element.matches(".disabled, .disabled > *") && getComputedStyle(element).pointerEvents !== "none";
}

/** @param {number} ref */
function leadsOn(ref) {
  return canLeadOn(elementOf(ref));
}

/** @param {string | null} address */
function pageNumberIn(address) {
  return Number(address?.match(/(?:[?&](?:p|pg|page|paged|seite)=|\/page\/)(\d+)/i)?.[1] ?? NaN);
}

/** Whether the control is the number after the one that its pager marks as current, or leaves unlinked. @param {Element} control */
function isNextNumber(control) {
  const item = control.parentElement?.childElementCount === 1 && squeeze(control.parentElement.textContent) === squeeze(control.textContent) ? control.parentElement : control;
  const previous = item.previousElementSibling ?? item.previousSibling;
  if (!previous || !/^\d+$/.test(squeeze(control.textContent)) || Number(squeeze(previous.textContent) || NaN) !== Number(control.textContent) - 1) return false;
  if (!(previous instanceof Element)) return true;
  const current = "[aria-current]:not([aria-current=false]), .active, .current, .selected, :disabled";
  const usable = "a[href], button, [role=button], [role=link]";
  return previous.matches(current) || !!previous.querySelector(current) || !(previous.matches(usable) || previous.querySelector(usable));
}

/** The ways to tell a control that leads on, the surest first. Words are only a suggestion: the next page must bring other rows. @type {((control: Element) => boolean)[]} */
const PAGER_TESTS = [
  (control) => control.matches("[rel~=next]"),
  (control) => /^(next( page| results| \d+)?|older( \w+)?|(load|show|view) more( \w+)?|more results)\W*$|^[›→>]$/i.test(nameOf(control)),
  (control) => control.matches(":is([class*=pagin i], [class*=pager i]) :is([class*=next i], [class*=next i] > *)"),
  isNextNumber,
  (control) => pageNumberIn(control.getAttribute("href")) === (pageNumberIn(location.href) || 1) + 1,
];

/**
 * The control that leads to the list's next page, and which test found it. It is looked for around the rows, up to
 * where a longer list begins, whose pager it would be.
 * @param {Query} query @param {number | null} test the test that found it on the first page
 */
function pagerOf(query, test) {
  const rows = rowsMatching(query);
  const ownLength = rows.reduce((length, row) => length + squeeze(row.textContent).length, 0);
  const isOwn = (/** @type {Element} */ element) => rows.some((row) => row.contains(element) || element.contains(row));
  const isLonger = (/** @type {Element} */ list) =>
    !list.closest(FURNITURE) && !isOwn(list) && [...list.children].some((item) => cellsOf(item, null, 3).length > 2) && squeeze(list.textContent).length > 2 * ownLength;
  // A wizard's Next sends its form, and is no pager.
  const sendsForm = (/** @type {Element} */ control) =>
    control.matches("form[method=post i] :is([type=submit], button:not([type]))") && !control.closest("[class*=pagin i], [class*=pager i], nav");
  for (let scope = rows.length ? parentOf(rows[0]) : null; scope; scope = parentOf(scope)) {
    const controls = queryAll("a, button, input[type=submit], [role=button], [role=link]", scope).filter((control) => !isOwn(control) && isShown(control) && !sendsForm(control));
    const find = (/** @type {number} */ index) => controls.find((control) => PAGER_TESTS[index](control) && canLeadOn(control));
    const found = test ?? PAGER_TESTS.findIndex((_, index) => find(index));
    const control = found < 0 ? undefined : find(found);
    if (!control) continue;
    const rivals = queryAll("tbody, ul, ol", scope).filter((list) => list.childElementCount > 1 && isShown(list) && isLonger(list));
    return rivals.length ? null : { ref: refFor(control), test: found };
  }
  return null;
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
