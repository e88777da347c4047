// Tables and grids: their rows, their headers, and the cell under a header.

const GRIDS = "table, [role=grid], [role=table], [role=treegrid]";

/** Each row's cells by column, with a merged cell in every place that it covers. Holds for one call. @type {Map<Element, Map<Element, Element[]>> | null} */
let layouts = null;

/** The rows of a grid by their indexes. With pinned columns, a row comes in several parts. @param {Element} grid @returns {Element[][]} */
function wholeRows(grid) {
  const rows = [...grid.querySelectorAll("[role=row]")].filter((row) => row.closest(GRIDS) === grid);
  const indexOf = (/** @type {Element} */ row) => Number(row.getAttribute("aria-rowindex"));
  if (!rows.every(indexOf)) return rows.map((row) => [row]);
  return [...Map.groupBy(rows, indexOf)].sort(([a], [b]) => a - b).map(([, parts]) => parts);
}

/** The cells of a row's parts, from left to right. @param {Element[]} parts */
function cellsInOrder(parts) {
  const cells = parts.flatMap(childrenOf).filter((node) => node instanceof Element);
  const indexOf = (/** @type {Element} */ cell) => Number(cell.getAttribute("aria-colindex"));
  return cells.every(indexOf) ? cells.sort((a, b) => indexOf(a) - indexOf(b)) : cells;
}

/** @param {Element} grid @returns {Map<Element, Element[]>} */
function layoutOf(grid) {
  if (!layouts) queueMicrotask(() => (layouts = null));
  const known = (layouts ??= new Map()).get(grid);
  if (known) return known;
    const whole = grid instanceof HTMLTableElement ? [...grid.rows].map((row) => [row]) : wholeRows(grid);
  const rows = whole.map(([row]) => row);
  /** @type {Map<Element, Element[]>} */
  const layout = new Map();
  for (const parts of whole) {
    const cells = /** @type {Element[]} */ ([]);
    parts.forEach((part) => layout.set(part, cells));
  }
  rows.forEach((row, top) => {
let left = 0;
    for (const cell of row instanceof HTMLTableRowElement ? row.cells : whole[top].flatMap((part) => [...part.querySelectorAll("[role$=cell], [role$=header]")])) {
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
