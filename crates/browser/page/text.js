// The page as a person reads it: lines of cells, with no marks and without what fields hold.

const CELL_BREAK = "\u0004";

class TextWalk extends Walk {
  get cellBreak() {
    return CELL_BREAK;
  }

  /** @param {Element} element @param {string} role @param {string} [name] */
  mark(element, role, name = nameOf(element, role)) {
    this.lastControl = element;
    return name;
  }

  frame() {}
  picture() {}
  pane() {}
  clickable() {}

  prefix() {
    this.flush();
    return true;
  }
}

/** @param {Element | null} root */
function cellsOfLines(root = document.documentElement) {
  return root ? new TextWalk(root).lines.map((line) => line.split(CELL_BREAK).map((cell) => cell.trim())) : [];
}

/** The text of the page, or of all that the query matches. @param {Query | null} query */
function visibleText(query) {
  const roots = query ? visibleMatches(query) : [document.documentElement];
  return roots.flatMap((root) => cellsOfLines(root)).map((cells) => cells.join(" | ")).join("\n");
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
