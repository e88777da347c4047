import { setTimeout as sleep } from "node:timers/promises";
import { contest, numbered, OURS } from "../contest.mjs";
import { Floor, FLOOR, ourFlags } from "../floor.mjs";
import { onBothBrowsers } from "../peers.mjs";
import { processesOf, pssMib } from "../processes.mjs";
import { Product } from "../product.mjs";
import { waitUntil } from "../sandbox.mjs";
import { comparisonRows, comparisonTable } from "../table.mjs";

const SESSIONS = numbered(8, "s");
const SETTLE_MS = 1000;
/** @type {Record<string, import("../table.mjs").Goal>} */
const GOALS = { "agent-browser": { full: 3, same: 3 }, Playwright: { same: 1.5 } };

/** @param {import("../site.mjs").Site} site */
export async function memory(site) {
  const url = site.url("/visit");

  /** @param {import("../sandbox.mjs").Sandbox} sandbox @param {() => Promise<unknown>} openSessions */
  async function weigh(sandbox, openSessions) {
    try {
      // A session that shared another's cookies would be a known visitor.
      await site.confirming(Array(SESSIONS.length).fill("new visitor"), openSessions);
      await sleep(SETTLE_MS);
      const processes = processesOf(sandbox.folder);
      return { mib: processes.reduce((sum, pid) => sum + pssMib(pid), 0), processes: processes.length };
    } finally {
      // PSS splits shared pages among all who map them, so no two contestants may be open at once.
      await sandbox.close();
    }
  }

  /** @param {Product["browse"]} send */
  async function openEach(send) {
    for (const session of SESSIONS) await send(["open", url], session);
  }

  /** @param {import("../peers.mjs").Peer} peer */
  async function openContexts(peer) {
    const script = peer.start(process.execPath, peer.playwrightArguments({ url, contexts: SESSIONS.length }));
    await waitUntil("Playwright's contexts are open", () => script.stdout.read());
  }

  const flags = await ourFlags();
  function bare() {
    const floor = new Floor(flags);
    return weigh(floor, () => Promise.all(SESSIONS.map(() => floor.open(url))));
  }

  const product = new Product();
  const results = await contest(
    [
      { name: OURS, trial: () => weigh(product, () => openEach(product.browse.bind(product))) },
      ...onBothBrowsers("agent-browser", (peer) => weigh(peer, () => openEach(peer.agentBrowser.bind(peer)))),
      ...onBothBrowsers("Playwright", (peer) => weigh(peer, () => openContexts(peer))),
      { name: FLOOR, browser: "same", trial: bare },
    ],
    1,
  );
  return `${SESSIONS.length} isolated sessions, each on the flow's first page: the tool and its browsers together, one run each.

${comparisonTable([
  ...comparisonRows("PSS, MiB", results, "mib", (peer) => GOALS[peer]),
  ...comparisonRows("processes", results, "processes", () => ({})),
])}`;
}
