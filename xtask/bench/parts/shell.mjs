import { confirmHas, contest, OURS } from "../contest.mjs";
import { Peer } from "../peers.mjs";
import { Product } from "../product.mjs";
import { BROWSERS, repeats } from "../settings.mjs";
import { comparisonRows, comparisonTable } from "../table.mjs";

/** These commands are short and noisy, so they get more rounds. */
const ROUNDS = repeats * 6;

/** @param {import("../site.mjs").Site} site */
export async function shell(site) {
  const product = new Product();
  /** @type {{name: string, browser?: import("../settings.mjs").Browser, send: Product["browse"]}[]} */
  const tools = [
    { name: OURS, send: (words) => product.browse(words) },
    ...BROWSERS.map((browser) => {
      const peer = new Peer(browser);
      return { name: "agent-browser", browser, send: peer.agentBrowser.bind(peer) };
    }),
  ];
  for (const { send } of tools) await send(["open", site.url("/note")]);

  const contestants = tools.map(({ name, browser, send }) => {
    let round = 0;
    async function trial() {
      round++;
      const click = await send(["click", "#add"]);
      const fill = await send(["fill", "#note", `Note${round}`]);
      const snapshot = await send(["snapshot"]);
      confirmHas(snapshot.stdout, `Note${round}`);
      if (name === OURS) confirmHas(click.stdout, `Count: ${round}`);
      const look = name === OURS ? 0 : snapshot.ms;
      return {
        "`click`": click.ms,
        "`fill`": fill.ms,
        "`snapshot`": snapshot.ms,
        "`click`, and see the change": click.ms + look,
        "`fill`, and see the change": fill.ms + look,
      };
    }
    return { name, browser, trial };
  });
  const results = await contest(contestants, ROUNDS);

  for (const { name, send } of tools) {
    await site.confirming([`Note${ROUNDS} ${ROUNDS}`], async () => {
      await send(["click", "#save"]);
      if (name !== OURS) await send(["wait", "#reference"]);
    });
  }
  const rows = Object.keys(results[0].medians ?? {}).flatMap((work) =>
    comparisonRows(`${work}, ms`, results, work, () => ({ full: 1, same: 1 })),
  );
  return `One process for each command, on a small form in an open session. Ours also reports what changed, for which
the peer needs a snapshot. Medians of ${ROUNDS}.

${comparisonTable(rows)}`;
}
