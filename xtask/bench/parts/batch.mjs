import { confirmHas, contest, numbered, OURS, timed } from "../contest.mjs";
import { Floor, FLOOR, ourFlags } from "../floor.mjs";
import { onBothBrowsers } from "../peers.mjs";
import { Product } from "../product.mjs";
import { countFromEnvironment, fewRepeats } from "../settings.mjs";
import { referenceFor } from "../site.mjs";
import { comparisonRows, comparisonTable } from "../table.mjs";
import { FLOW } from "../tasks.mjs";

const JOBS = 8;
const SAMPLE_ROWS = 32;
const REUSING = `Playwright, ${JOBS} contexts reused`;

/** @param {import("../site.mjs").Site} site */
export async function batch(site) {
  const count = countFromEnvironment("BENCH_BATCH_ROWS", 200);
  const sample = Math.min(count, SAMPLE_ROWS);
  const product = await new Product().train(FLOW, site);

  /** @param {import("../peers.mjs").Peer} peer @param {number} rows @param {boolean} isolatesRows */
  async function playwright(peer, rows, isolatesRows) {
    const names = numbered(rows, "Row");
    const script = peer.playwrightArguments({ url: site.url(FLOW.path), contexts: JOBS, names, isolatesRows });
    const { ms, stdout } = await site.confirming(names, () => peer.run(process.execPath, script));
    for (const name of names) confirmHas(stdout, referenceFor(name));
    return { msPerRow: ms / rows };
  }

  const flags = await ourFlags();
  async function bare() {
    const floor = new Floor(flags);
    const waiting = numbered(count, "Row");
    async function workThrough() {
      for (let name = waiting.shift(); name; name = waiting.shift()) await floor.flow(site.url(FLOW.path), name);
    }
    const { ms } = await site.confirming([...waiting], () => timed(() => Promise.all(Array.from({ length: JOBS }, workThrough))));
    await floor.close();
    return { msPerRow: ms / count };
  }

  const results = await contest(
    [
      { name: OURS, trial: () => product.runRows(FLOW, site, count, "--jobs", `${JOBS}`) },
      ...onBothBrowsers(REUSING, (peer, browser) => playwright(peer, browser === "same" ? count : sample, false)),
      ...onBothBrowsers("Playwright, a new context for each row", (peer) => playwright(peer, sample, true)),
      { name: FLOOR, browser: "same", trial: bare },
    ],
    fewRepeats,
  );
  return `${count} rows of the flow, ${JOBS} at once, whole process. Peer figures that have no goal come from
${sample} rows, so start-up weighs more in them. Medians of ${fewRepeats}.

${comparisonTable(comparisonRows("ms a row", results, "msPerRow", (peer) => (peer === REUSING ? { same: 2 } : {})))}`;
}
