import { confirmHas, contest, OURS, timed } from "../contest.mjs";
import { onBothBrowsers } from "../peers.mjs";
import { Product } from "../product.mjs";
import { fewRepeats } from "../settings.mjs";
import { referenceFor } from "../site.mjs";
import { comparisonRows, comparisonTable, ownRow } from "../table.mjs";
import { FLOW, flowSteps, USUAL_INPUT } from "../tasks.mjs";

/** @param {import("../site.mjs").Site} site */
export async function agent(site) {
  const product = new Product();
  const model = await product.assign(FLOW, site);

  async function evaluate() {
    const { ms, stdout } = await site.confirming([USUAL_INPUT], () =>
      product.command("evaluate", "--task", "job", "--json"),
    );
    confirmHas(stdout, referenceFor(USUAL_INPUT));
    const { bytes, cacheable } = model.takeTraffic();
    return { ms, kilobytes: bytes / 1000, cacheablePercent: (100 * cacheable) / bytes };
  }

  /** @param {import("../peers.mjs").Peer} peer */
  async function driveBrowse(peer) {
    // The snapshots take long enough that it needs no waits.
    const commands = [["open", site.url(FLOW.path)], ...flowSteps(USUAL_INPUT).filter(([action]) => action !== "wait")];
    let seen = "";
    for (const command of commands) {
      await peer.browse(command);
      seen = (await peer.browse(["snapshot", "--compact"])).stdout;
    }
    await peer.browse(["stop"]);
    confirmHas(seen, referenceFor(USUAL_INPUT));
  }

  const peers = onBothBrowsers("browse", async (peer) => {
    const { ms } = await site.confirming([USUAL_INPUT], () => timed(() => driveBrowse(peer)));
    return { ms };
  });
  const results = await contest([{ name: OURS, trial: evaluate }, ...peers], fewRepeats);
  const ours = results[0].medians;
  return `One agent run of the flow, from no browser to none, with a model that answers at once and gives one command a
turn. The peer gets the same commands, a snapshot after each, and no model. Medians of ${fewRepeats}.

${comparisonTable([
  ...comparisonRows("ms", results, "ms", () => ({ full: 10, same: 10 })),
  ownRow("KB sent to the model", ours?.kilobytes, "at most 200", (sent) => sent <= 200),
  ownRow("% of that in a cacheable prefix", ours?.cacheablePercent, "at least 80", (share) => share >= 80),
])}`;
}
