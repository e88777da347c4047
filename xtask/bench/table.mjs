import { OURS } from "./contest.mjs";
import { BROWSERS } from "./settings.mjs";

/** @typedef {import("./contest.mjs").Result} Result */
/** @typedef {{full?: number, same?: number}} Goal The least ratio on each browser. */

/** @param {string[]} header @param {string[][]} rows */
export function table(header, rows) {
  return [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

/** @param {number | undefined} value Undefined where the trial failed, and NaN where there is nothing to measure. */
export function figure(value) {
  if (value === undefined) return "failed";
  if (Number.isNaN(value)) return "";
  return value.toLocaleString("en-US", { maximumFractionDigits: Math.abs(value) < 100 ? 1 : 0 });
}

/** @param {number | undefined} value @param {number | undefined} base */
export function ratio(value, base) {
  return value && base ? `${(value / base).toFixed(2)}x` : "";
}

/** @param {string} goal @param {boolean} isMet */
export function judged(goal, isMet) {
  return `${goal}: ${isMet ? "met" : "**missed**"}`;
}

/** @param {string[][]} rows */
export function comparisonTable(rows) {
  return table(["measure", "ours", "peer", "on full Chromium", "ratio", "on our executable", "ratio", "goal"], rows);
}

/**
 * One row of a comparison for each peer.
 * @param {string} label
 * @param {Result[]} results
 * @param {string} key Which figure; less must be better.
 * @param {(peer: string) => Goal | undefined} goalOf
 */
export function comparisonRows(label, results, key, goalOf) {
  const ours = results.find(({ name }) => name === OURS)?.medians?.[key];
  const peers = new Set(results.map(({ name }) => name).filter((name) => name !== OURS));
  return [...peers].map((peer) => {
    const columns = BROWSERS.map((browser) => {
      const entrant = results.find((result) => result.name === peer && result.browser === browser);
      const theirs = entrant ? entrant.medians?.[key] : NaN;
      const least = goalOf(peer)?.[browser];
      const verdict = least && ours && theirs ? [judged(`${least}x ${browser}`, theirs / ours >= least)] : [];
      return { cells: [figure(theirs), ratio(theirs, ours)], verdict };
    });
    const verdicts = columns.flatMap(({ verdict }) => verdict).join("; ");
    return [label, figure(ours), peer, ...columns.flatMap(({ cells }) => cells), verdicts];
  });
}

/**
 * A row of a comparison for a figure that only ours has.
 * @param {string} label
 * @param {number | undefined} value
 * @param {string} goal
 * @param {(value: number) => boolean} isMet
 */
export function ownRow(label, value, goal, isMet) {
  return [label, figure(value), "", "", "", "", "", judged(goal, value !== undefined && isMet(value))];
}

export const GROWTH_HEADER = ["work", "sizes", "ms", "growth", "peak RSS, MiB", "growth", "goal"];

/**
 * Ours at a small and a large size.
 * @param {string} label
 * @param {number[]} sizes
 * @param {Result[]} results With the figures `ms` and `peakMib`.
 * @param {number} [limitMs] For the large size.
 */
export function growthRow(label, sizes, results, limitMs) {
  const [small, large] = results.map(({ medians }) => medians);
  const growth = sizes[1] / sizes[0];
  const keys = ["ms", "peakMib"];
  const cells = keys.flatMap((key) => [
    [figure(small?.[key]), figure(large?.[key])].join(" → "),
    ratio(large?.[key], small?.[key]),
  ]);
  const isLinear = !!small && !!large && !keys.some((key) => large[key] / small[key] > growth);
  const goals = [judged(`at most ${figure(growth)}x`, isLinear)];
  if (limitMs) goals.push(judged(`under ${figure(limitMs)} ms`, !!large && large.ms < limitMs));
  return [label, sizes.map(figure).join(" → "), ...cells, goals.join("; ")];
}
