import { setTimeout as sleep } from "node:timers/promises";
import { confirmHas, contest, OURS, timed } from "../contest.mjs";
import { Floor, FLOOR, ourFlags } from "../floor.mjs";
import { onBothBrowsers } from "../peers.mjs";
import { Product } from "../product.mjs";
import { repeats } from "../settings.mjs";
import { referenceFor } from "../site.mjs";
import { comparisonRows, comparisonTable } from "../table.mjs";
import { FLOW, flowSteps } from "../tasks.mjs";

/** Not the name that the skill was trained with. */
const NAME = "Alexis";
/** @type {Record<string, import("../table.mjs").Goal>} */
const GOALS = { "agent-browser batch": { full: 2, same: 1.5 }, "Playwright script": { full: 3, same: 2 } };

/** @param {import("../site.mjs").Site} site */
export async function replay(site) {
  const product = await new Product().train(FLOW, site);
  const url = site.url(FLOW.path);
  const steps = flowSteps(NAME).map(([action, ...words]) => [action, ...words.map((word) => `"${word}"`)].join(" "));
  const batch = ["batch", "--bail", `open ${url}`, ...steps, "get text #reference", "close"];

  /** @param {() => Promise<{ms: number, stdout: string}>} run */
  async function confirmed(run) {
    const { ms, stdout } = await site.confirming([NAME], run);
    confirmHas(stdout, referenceFor(NAME));
    return { ms };
  }

  /**
   * Its `wait` now and then fails on the navigation that it waits for. That run is made again, from no browser.
   * @param {import("../peers.mjs").Peer} peer
   */
  function agentBrowser(peer) {
    const once = () => confirmed(() => peer.agentBrowser(batch));
    return once().catch(() => peer.agentBrowser(["close"]).then(() => sleep(1000)).then(once));
  }

  const flags = await ourFlags();
  async function bare() {
    const floor = new Floor(flags);
    const { ms, value } = await timed(() => floor.flow(url, NAME));
    await floor.close();
    return { ms, stdout: value };
  }

  const results = await contest(
    [
      { name: OURS, trial: () => confirmed(() => product.command("run", "job", "--input", `${FLOW.input}=${NAME}`)) },
      ...onBothBrowsers("agent-browser batch", agentBrowser),
      ...onBothBrowsers("Playwright script", (peer) =>
        confirmed(() => peer.run(process.execPath, peer.playwrightArguments({ url, contexts: 1, names: [NAME] }))),
      ),
      { name: FLOOR, browser: "same", trial: () => confirmed(bare) },
    ],
    repeats,
  );
  return `The flow with no model, from no browser to none. 300 ms of each figure is the site's. Medians of ${repeats}.

${comparisonTable(comparisonRows("ms", results, "ms", (peer) => GOALS[peer]))}`;
}
