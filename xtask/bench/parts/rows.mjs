import { contest } from "../contest.mjs";
import { Product } from "../product.mjs";
import { countFromEnvironment } from "../settings.mjs";
import { GROWTH_HEADER, growthRow, table } from "../table.mjs";
import { NOTE } from "../tasks.mjs";

/** @param {import("../site.mjs").Site} site */
export async function rows(site) {
  const sizes = [10, countFromEnvironment("BENCH_ROWS", 10_000)];
  const product = await new Product().train(NOTE, site);
  const results = await contest(
    sizes.map((size) => ({ name: `${size} rows`, trial: () => product.runRows(NOTE, site, size, "--jobs", "8") })),
    1,
  );
  return `A one-form skill, 8 rows at once, one run each. Memory is that of our process, without the browser.

${table(GROWTH_HEADER, [growthRow("`run --inputs`, rows", sizes, results)])}`;
}
