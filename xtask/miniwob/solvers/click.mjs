import { capture, controls, quoted, refAt, refOf } from "../output.mjs";

/** @type {import("./index.mjs").Solvers} */
export const clickSolvers = {
  "click-button": ({ browse, goal, page }) => browse("click", refOf(page, "button", quoted(goal)[0])),

  "click-link": ({ browse, goal, page }) => browse("click", refOf(page, "clickable", quoted(goal)[0])),

  "click-dialog": ({ browse }) => browse("click", "button=Close"),

  "click-dialog-2"({ browse, goal }) {
    const [label] = quoted(goal);
    return browse("click", `button=${label === "x" ? "Close" : label}`);
  },

  "click-tab": ({ browse, goal }) => browse("click", `tab=${capture(goal, /(Tab #\d)/)[0]}`),

  "focus-text-2"({ browse, goal, page }) {
    const position = Number(capture(goal, /(\d)/)[0]);
    return browse("click", refAt(controls(page, "textbox"), position - 1, page));
  },

  "grid-coordinate": ({ browse, goal, page }) =>
    browse("click", refOf(page, "clickable", capture(goal, /(\(.*\))/)[0])),
};
