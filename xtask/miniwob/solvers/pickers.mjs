import { capture, controls, quoted, refAt, refOf } from "../output.mjs";

const MONTHS = "January February March April May June July August September October November December".split(" ");

/** @type {import("./index.mjs").Solvers} */
export const pickerSolvers = {
  async "use-autocomplete"({ browse, goal }) {
    const [start, end = ""] = quoted(goal);
    const shown = await browse("fill", "textbox=Tags:", start);
    const fitting = controls(shown, "clickable").filter(({ name }) => name.startsWith(start) && name.endsWith(end));
    await browse("click", refAt(fitting, 0, shown));
    await browse("click", "button=Submit");
  },

  async "choose-date"({ browse, goal }) {
    const [month, day, year] = capture(goal, /(\d+)\/(\d+)\/(\d+)/).map(Number);
    let shown = await browse("click", "textbox=Date:");
    const [shownMonth, shownYear] = capture(shown, new RegExp(`(${MONTHS.join("|")})\\s(\\d{4})`));
    const monthsAhead = (year - Number(shownYear)) * 12 + month - 1 - MONTHS.indexOf(shownMonth);
    for (let step = 0; step < Math.abs(monthsAhead); step++) {
      shown = await browse("click", monthsAhead < 0 ? "clickable=Prev" : "clickable=Next");
    }
    await browse("click", refOf(shown, "link", String(day)));
    await browse("click", "button=Submit");
  },

  async "use-slider"({ browse, goal }) {
    const wanted = Number(capture(goal, /Select (-?\d+)/)[0]);
    await browse("click", "clickable=ui-slider-handle");
    const current = Number(capture(await browse("snapshot"), /\s(-?\d+)\nbutton/)[0]);
    for (let step = 0; step < Math.abs(wanted - current); step++) {
      await browse("press", wanted > current ? "ArrowRight" : "ArrowLeft");
    }
    await browse("click", "button=Submit");
  },

  async "use-spinner"({ browse, goal, page }) {
    const wanted = Number(capture(goal, /Select (-?\d+)/)[0]);
    const arrow = refAt(controls(page, "button"), wanted > 0 ? 0 : 1, page);
    for (let step = 0; step < Math.abs(wanted); step++) await browse("click", arrow);
    await browse("click", "button=Submit");
  },
};
