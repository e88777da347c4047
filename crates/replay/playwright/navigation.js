// Opening addresses, and the browse commands that have no method in the API.

/** @typedef {import("./session.js").Session} Session */

/** @template T @param {Session} session @param {() => Promise<T>} go */
async function leave(session, go) {
  session.isLeaving = true;
  try {
    return await session.unlessDialog(go());
  } finally {
    session.isLeaving = false;
  }
}

/** Returns the HTTP status. @param {Session} session @param {URL} url @param {number[]} allow */
export async function open(session, url, allow) {
  const isDownload = (/** @type {unknown} */ error) => /Download is starting/.test(String(error));
  const go = () => session.page.goto(url.href, { waitUntil: "domcontentloaded" }).catch((error) => (isDownload(error) ? null : Promise.reject(error)));
  const status = (await leave(session, go))?.status() ?? 200;
  if (status >= 400 && !allow.includes(status)) throw new Error(`${url.href} was answered with status ${status}`);
  if (status >= 400) session.traffic.failedRead = null;
  await session.settle();
  return status;
}

/** @param {Session} session @param {string} number from 1 */
function tabAt(session, number) {
  const tab = session.tabs[Number(number) - 1];
  if (!tab || tab.isClosed()) throw new Error(`there is no tab ${number}`);
  return tab;
}

/** @type {[RegExp, (session: Session, ...words: string[]) => Promise<unknown>][]} */
const COMMANDS = [
  [/^back$/, (session) => leave(session, () => session.page.goBack({ waitUntil: "commit" }))],
  [/^forward$/, (session) => leave(session, () => session.page.goForward({ waitUntil: "commit" }))],
  [/^reload$/, (session) => leave(session, () => session.page.reload({ waitUntil: "commit" }))],
  [/^scroll (up|down)$/, (session, way) => session.ask({ frame: session.page.mainFrame() }, "scrollPane", null, way === "down")],
  [/^viewport (\d+) (\d+)$/, (session, width, height) => session.page.setViewportSize({ width: Number(width), height: Number(height) })],
  [/^tab new$/, async (session) => (session.page = await session.context.newPage())],
  [/^tab switch (\d+)$/, (session, number) => (session.page = tabAt(session, number)).bringToFront()],
  [/^tab close(?: (\d+))?$/, (session, number) => (number ? tabAt(session, number) : session.page).close()],
];

/** @param {Session} session @param {string} line */
export async function command(session, line) {
  for (const [pattern, carryOut] of COMMANDS) {
    const words = pattern.exec(line.trim().replace(/\s+/g, " "));
    if (words) return carryOut(session, ...words.slice(1));
  }
  throw new Error(`an exported script cannot carry out the command \`${line}\`. Run the skill with \`autobrowse run\``);
}
