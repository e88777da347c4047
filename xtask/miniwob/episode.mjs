import { setTimeout as sleep } from "node:timers/promises";
import { capture } from "./output.mjs";

const REWARD_TIMEOUT_MS = 2_000;
const REWARD_POLL_MS = 20;

/**
 * All that a solver may see.
 * @typedef {object} Episode
 * @property {import("./browser.mjs").Browse} browse
 * @property {string} goal The task's instruction, as the first snapshot prints it.
 * @property {string} page The rest of that snapshot.
 */

/** @typedef {(episode: Episode) => Promise<unknown>} Solver */

/**
 * @param {import("./browser.mjs").Browse} browse
 * @param {ReturnType<import("./server.mjs").Server["episode"]>} served
 * @param {Solver} solve
 * @returns {Promise<string | undefined>} Why the episode failed, if it did.
 */
export async function playEpisode(browse, served, solve) {
  try {
    const [goal, page] = capture(await browse("open", served.url), /^Page: .*\n(.*)\n([^]*)/m);
    await solve({ browse, goal, page });
  } catch (error) {
    return error instanceof Error ? error.message : String(error);
  }
  const deadline = Date.now() + REWARD_TIMEOUT_MS;
  while (served.reward() === undefined && Date.now() < deadline) await sleep(REWARD_POLL_MS);
  const reward = served.reward();
  if (reward === undefined) return "the episode did not end";
  return reward === 1 ? undefined : `the reward was ${reward}`;
}
