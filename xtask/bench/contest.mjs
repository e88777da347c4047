/** @typedef {Record<string, number>} Figures */

/**
 * @typedef {object} Contestant
 * @property {string} name
 * @property {import("./settings.mjs").Browser} [browser] Peers only.
 * @property {() => Promise<Figures>} trial Rejects unless the work was really done.
 */

/** @typedef {Contestant & {medians?: Figures}} Result A contestant that failed has no medians. */

export const OURS = "ours";

/**
 * Runs the contestants in turn, so that a machine's drift falls on all alike.
 * @param {Contestant[]} contestants
 * @param {number} rounds
 * @returns {Promise<Result[]>}
 */
export async function contest(contestants, rounds) {
  const samples = new Map(contestants.map((contestant) => [contestant, /** @type {Figures[]} */ ([])]));
  for (let round = 0; round < rounds; round++) {
    // Nobody always follows the same rival, whose browser may still be closing.
    const order = round % 2 === 0 ? [...samples] : [...samples].reverse();
    for (const [contestant, taken] of order) {
      try {
        taken.push(await contestant.trial());
      } catch (error) {
        reportFailure([contestant.name, contestant.browser].filter(Boolean).join(", "), error);
        samples.delete(contestant);
      }
    }
  }
  return contestants.map((contestant) => {
    const taken = samples.get(contestant);
    return { ...contestant, medians: taken && mediansOf(taken) };
  });
}

/** @param {Figures[]} samples */
function mediansOf(samples) {
  return Object.fromEntries(Object.keys(samples[0]).map((key) => [key, median(samples.map((sample) => sample[key]))]));
}

/** @param {number[]} values */
function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

/**
 * @template T
 * @param {() => Promise<T>} work
 */
export async function timed(work) {
  const started = performance.now();
  const value = await work();
  return { ms: performance.now() - started, value };
}

/** @param {string} who @param {unknown} error */
export function reportFailure(who, error) {
  console.error(`FAILED ${who}: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}

/** @param {string} text @param {string} wanted */
export function confirmHas(text, wanted) {
  if (!text.includes(wanted)) throw new Error(`"${wanted}" is not in the output, which ends: ${text.slice(-300)}`);
}

/** @param {number} count @param {string} prefix */
export function numbered(count, prefix) {
  return Array.from({ length: count }, (_, index) => `${prefix}${index + 1}`);
}
