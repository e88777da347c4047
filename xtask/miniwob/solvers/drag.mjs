import { capture } from "../output.mjs";

/** @typedef {import("../browser.mjs").Browse} Browse */

/** @param {string} page */
function rowsOf(page) {
  return page.split("\n").filter((line) => line && !/^(button|canvas) /.test(line));
}

/**
 * Rows have no refs, and two of them may have the same text.
 * @param {number} index
 */
function rowTarget(index) {
  return `#sortable li:nth-child(${index + 1})`;
}

/**
 * @param {Browse} browse
 * @param {number} from
 * @param {number} to
 */
function moveRow(browse, from, to) {
  return browse("drag", rowTarget(from), rowTarget(to));
}

/**
 * @param {string} instruction
 * @param {number} from
 * @param {number} rowCount
 */
function destination(instruction, from, rowCount) {
  if (instruction.includes("top")) return 0;
  if (instruction.includes("bottom")) return rowCount - 1;
  if (instruction.startsWith("up")) return from - 1;
  if (instruction.startsWith("down")) return from + 1;
  return Number(capture(instruction, /(\d)/)[0]) - 1;
}

/** @type {import("./index.mjs").Solvers} */
export const dragSolvers = {
  async "drag-box"({ browse }) {
    await browse("drag", "clickable=s", "clickable=L");
    await browse("click", "button=Submit");
  },

  "drag-items"({ browse, goal, page }) {
    const [name, instruction] = capture(goal, /Drag (.*?) ((?:to|up|down) .*)/);
    const rows = rowsOf(page);
    const from = rows.indexOf(name);
    return moveRow(browse, from, destination(instruction, from, rows.length));
  },

  async "drag-sort-numbers"({ browse, page }) {
    const numbers = rowsOf(page).map(Number);
    for (let to = 0; to < numbers.length; to++) {
      const from = numbers.indexOf(Math.min(...numbers.slice(to)), to);
      if (from === to) continue;
      await moveRow(browse, from, to);
      numbers.splice(to, 0, ...numbers.splice(from, 1));
    }
    await browse("click", "button=Submit");
  },
};
