import { resolve } from "node:path";
import { isolatedBrowser } from "./browser.mjs";
import { playEpisode } from "./episode.mjs";
import { serveMiniwob } from "./server.mjs";
import { solvers } from "./solvers/index.mjs";

const SEEDS = [1, 2, 3, 4, 5];
const MAX_CAUSE_LENGTH = 400;

const [binary, htmlDir, ...chosen] = process.argv.slice(2);
if (!htmlDir || chosen.some((task) => !Object.hasOwn(solvers, task))) {
  console.error(`Usage: main.mjs BINARY HTML_DIR [TASK...]\nTasks: ${Object.keys(solvers).join(" ")}`);
  process.exit(2);
}
const tasks = chosen.length > 0 ? [...new Set(chosen)] : Object.keys(solvers);
const server = await serveMiniwob(htmlDir);
const browser = await isolatedBrowser(resolve(binary));

/**
 * @param {string} task
 * @returns {Promise<number>} How many of its episodes passed.
 */
async function runTask(task) {
  const failures = [];
  for (const seed of SEEDS) {
    const cause = await playEpisode(browser.browse, server.episode(task, seed), solvers[task]);
    if (cause) failures.push(`  seed ${seed}: ${cause.replaceAll("\n", " / ").slice(0, MAX_CAUSE_LENGTH)}`);
  }
  const passed = SEEDS.length - failures.length;
  console.log([`${task}: ${passed} of ${SEEDS.length}`, ...failures].join("\n"));
  return passed;
}

let passed = 0;
try {
  for (const task of tasks) passed += await runTask(task);
} finally {
  server.close();
  await browser.stop();
}
const total = tasks.length * SEEDS.length;
console.log(`${passed} of ${total} episodes passed`);
process.exitCode = passed === total ? 0 : 1;
