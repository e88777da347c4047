// A learning curve: one value by run, with verdicts marked, then graduation and replay.

const CHART = { width: 520, height: 190, left: 52, right: 36, top: 22, bottom: 26, mostMarks: 120 };

/** @param {Task} task @param {string} title @param {(run: Iteration) => number} valueOf @param {(value: number) => string} show */
function curve(task, title, valueOf, show) {
  const { width, height, left, right, top, bottom, mostMarks } = CHART;
  const runs = task.iterations;
  const replays = !!task.certificate?.replays.passes && !task.certificate.no_replay;
  const steps = Math.max(runs.length - (replays ? 0 : 1), 1);
  const most = runs.reduce((largest, run) => Math.max(largest, valueOf(run)), 0) || 1;
  const x = (/** @type {number} */ index) => left + 12 + ((width - left - right - 12) * index) / steps;
  const y = (/** @type {number} */ value) => height - bottom - ((height - top - bottom) * value) / most;
  const every = Math.ceil(runs.length / mostMarks);
  // One mark stands for each stretch of runs, and never hides that one of them did not pass.
  const drawn = Array.from({ length: Math.ceil(runs.length / every) }, (_, stretch) => {
    const index = stretch * every + Math.max(runs.slice(stretch * every, (stretch + 1) * every).findIndex((run) => run.verdict !== "pass"), 0);
    return { run: runs[index], index };
  });

  const grid = [0, most / 2, most].flatMap((value) => [
    el("line.grid", { x1: left, x2: width - 8, y1: y(value), y2: y(value) }),
    el("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, show(value)),
  ]);
  const label = (/** @type {number} */ index, /** @type {string | number} */ text) => el("text", { x: x(index), y: height - 6, "text-anchor": "middle" }, text);
  const hasRoom = (/** @type {number} */ index) => !replays || x(steps) - x(index) > 40;
  const labels = drawn.filter(({ index }, position) => position % Math.ceil(drawn.length / 8) === 0 && hasRoom(index)).map(({ run, index }) => label(index, run.run));
  // Shape tells a pass from the rest where colour cannot.
  const marks = drawn.map(({ run, index }) => {
    const [cx, cy] = [x(index), y(valueOf(run))];
    const tip = el("title", {}, `Run ${run.run}: ${run.verdict}, ${show(valueOf(run))}`);
    const size = drawn.length > 40 ? 4 : 6.5;
    const mark = run.verdict === "pass" ? el("circle.mark.pass", { cx, cy, r: size }, tip) : el(`rect.mark.${run.verdict}`, { x: cx - size, y: cy - size, width: 2 * size, height: 2 * size, rx: 2 }, tip);
    mark.addEventListener("click", () => (location.hash = placeOf(task, run.run)));
    return mark;
  });
  const graduated = runs.findIndex((run) => run.run === task.graduated_after_run);
  const line = x(graduated + (replays ? 0.5 : 0));
  const last = runs.length - 1;
  return card(
    every > 1 ? `${title}: one in ${every}, failures first` : title,
    el(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${title}. The table of runs has the same figures.` },
      grid,
      labels,
      graduated >= 0 && [el("line.graduation", { x1: line, x2: line, y1: top - 6, y2: y(0) }), el("text", { x: line, y: top - 10, "text-anchor": "middle" }, "graduated")],
      el("polyline.curve", { points: drawn.map(({ run, index }) => `${x(index)},${y(valueOf(run))}`).join(" ") }),
      replays && [
        el("line.curve.onward", { x1: x(last), y1: y(valueOf(runs[last])), x2: x(steps), y2: y(0) }),
        el("circle.mark.replay", { cx: x(steps), cy: y(0), r: 6.5 }, el("title", {}, "Replay: no model")),
        label(steps, "replay"),
      ],
      marks,
    ),
  );
}
