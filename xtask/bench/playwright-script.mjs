// What a careful person would write with Playwright. It is a process of its own, so that its start-up and its memory
// are counted as ours are.
import { createRequire } from "node:module";
import { flowSteps } from "./tasks.mjs";

/**
 * @typedef {object} Job
 * @property {string} playwrightPath
 * @property {string} executablePath
 * @property {string} url
 * @property {number} contexts How many are open at once.
 * @property {string[]} [names] The flow is done once for each. Without them, the contexts just stay open.
 * @property {boolean} [isolatesRows] Each name gets a new context.
 */

/** @type {Job} */
const job = JSON.parse(process.argv[2]);
const { chromium } = createRequire(import.meta.url)(job.playwrightPath);
const browser = await chromium.launch({ executablePath: job.executablePath });

/** @param {any} page @param {string} name */
async function doFlow(page, name) {
  await page.goto(job.url);
  for (const [action, selector, value] of flowSteps(name)) {
    // Playwright waits by itself, but at growing intervals, which overshoot the suggestions by up to half a second.
    if (action === "wait" && selector === "#option0") await page.waitForFunction(`!!document.querySelector("${selector}")`);
    else if (action === "fill") await page.fill(selector, value);
    else if (action === "select") await page.selectOption(selector, value);
    else if (action === "click") await page.click(selector);
  }
  console.log(await page.textContent("#reference"));
}

/** @param {string[]} waiting */
async function workThrough(waiting) {
  let page;
  for (let name = waiting.shift(); name; name = waiting.shift()) {
    if (job.isolatesRows) await page?.close();
    if (job.isolatesRows || !page) page = await browser.newPage();
    else await page.context().clearCookies();
    await doFlow(page, name);
  }
}

const { names } = job;
if (names) {
  await Promise.all(Array.from({ length: job.contexts }, () => workThrough(names)));
  await browser.close();
} else {
  for (let opened = 0; opened < job.contexts; opened++) await (await browser.newPage()).goto(job.url);
  console.log("ready");
  process.once("SIGTERM", () => browser.close());
}
