// The page tree as a person reads it: lines of cells, with no marks and without what fields hold.

/** @param {Span} span */
function wordsOf(span) {
  if (typeof span === "string") return span;
  return "styled" in span && span.styled.struck !== "replaced" ? span.styled.text : "";
}

/** Each line as its cells. A line that is no row has one. @param {TreeNode} node @returns {string[][]} */
function linesOf(node) {
  if (typeof node === "string") return [[node]];
  if (Array.isArray(node)) return [[squeeze(node.map(wordsOf).join(""))]];
  if ("group" in node) return node.group[1].flatMap(linesOf);
  if (!("row" in node)) return [];
  return node.row.layout ? node.row.cells.flatMap(linesOf) : [node.row.cells.map((cell) => linesOf(cell).flat().join(" ").trim())];
}

/** @param {Element | null} root */
function cellsOfLines(root = document.documentElement) {
  return root ? new Walk(root, "text").nodes.flatMap(linesOf).filter((cells) => cells.some(Boolean)) : [];
}

/** What a field holds, or the words that an element shows, on one line. @param {Element} element @returns {string} */
function textOf(element) {
  if (isTextField(element) || element instanceof HTMLSelectElement) return shownValue(element);
  const isLeaf = !element.firstElementChild && !shadowOf(element) && element.localName !== "slot";
  return squeeze(isLeaf ? element.textContent : cellsOfLines(element).flat().join(" "));
}

/** The text of the page, or of all that the query matches, behind a dialog too. @param {Query | null} query */
function visibleText(query) {
  const roots = query ? drawnMatches(query) : [document.documentElement];
  return roots.flatMap((root) => cellsOfLines(root)).map((cells) => cells.join(" | ").trim()).join("\n");
}

/** @typedef {{after: string, before: string}} Label */

/** The distinct values that stand between a label's words. @param {Label} label @param {string[][]} lines */
function valuesAt({ after, before }, lines = cellsOfLines()) {
  const literally = (/** @type {string} */ words) => squeeze(words).replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const wordEdge = /[\p{sc=Latin}\p{N}]$/u.test(squeeze(after)) ? "(?![\\p{L}\\p{N}])" : "";
  const cells = lines.flat();
  /** @param {string} start @param {string} end */
  const between = (start, end) => {
    const pattern = new RegExp(`${start}${literally(after)}${wordEdge}(.*?)${literally(before)}${end}`, "iu");
    return cells.flatMap((cell, index) => {
      const value = pattern.exec(cell)?.[1].trim();
      if (value === undefined || (!value && before)) return [];
      // A label that fills its cell has its value in the next, unless that is a label too.
      const next = cells[index + 1] ?? "";
      return value || (/[:：]$/.test(next) ? "" : next);
    });
  };
  const whole = between("^", "$");
  return [...new Set(whole.length ? whole : between(after ? "(?<![\\p{L}\\p{N}])" : "^", before ? "" : "$"))];
}
