import { contest } from "../contest.mjs";
import { Product } from "../product.mjs";
import { Sandbox, waitUntil } from "../sandbox.mjs";
import { binary, countFromEnvironment, fewRepeats, findProgram } from "../settings.mjs";
import { figure, ratio, table } from "../table.mjs";
import { NOTE } from "../tasks.mjs";

const JOBS = ["--jobs", "4"];

async function startNats() {
  const sandbox = new Sandbox();
  const server = sandbox.start(findProgram("nats-server"), ["-js", "-a", "127.0.0.1", "-p", "-1", "-sd", sandbox.folder]);
  let log = "";
  server.stderr.on("data", (chunk) => (log += chunk));
  await waitUntil("nats-server is ready", () => log.includes("Server is ready"));
  return `nats://${/client connections on (\S+)/.exec(log)?.[1]}`;
}

/** @param {import("../site.mjs").Site} site */
export async function queue(site) {
  const count = countFromEnvironment("BENCH_QUEUE_ROWS", 40);
  const product = await new Product().train(NOTE, site);
  const url = await startNats();
  const worker = new Product().start(binary, ["worker", "--queue", url, ...JOBS]);
  worker.stdout.resume();
  worker.stderr.resume();

  /**
   * A small batch is taken from a larger one, since only the local batch has a browser to start.
   * @param {string[]} options
   */
  async function marginalCost(...options) {
    const small = await product.runRows(NOTE, site, 4, ...options);
    const large = await product.runRows(NOTE, site, 4 + count, ...options);
    return { msPerJob: (large.ms - small.ms) / count, smallMs: small.ms };
  }

  // The first job starts the worker's browser.
  await product.runRows(NOTE, site, 1, "--queue", url);
  const results = await contest(
    [
      { name: "local", trial: () => marginalCost(...JOBS) },
      { name: "queue", trial: () => marginalCost(...JOBS, "--queue", url) },
    ],
    fewRepeats,
  );
  const [local, queued] = results.map(({ medians }) => medians);
  const rows = Object.entries({ msPerJob: "ms for each further job", smallMs: "ms for a batch of 4" }).map(([key, label]) => [
    label,
    figure(local?.[key]),
    figure(queued?.[key]),
    figure(local && queued && queued[key] - local[key]),
    ratio(queued?.[key], local?.[key]),
  ]);
  return `${count} further rows of a one-form skill, 4 at once: locally, and through NATS JetStream on loopback with one running
worker. Medians of ${fewRepeats}.

${table(["measure", "local", "queue", "the queue's cost", "queue over local"], rows)}`;
}
