/** @type {import("./skill").Skill} */
export default async function ({ inputs, page }) {
  await page.open();
  await page.click("button=Essential only", { optional: true });
  await page.fill("textbox=Words in the title", inputs.words);
  await page.click("button=Search");
  const rows1 = await page.extract("table tbody tr", { title: "td:nth-child(1)", year: "td:nth-child(2)", shelf: "td:nth-child(3)" }, { next: "link=Next", empty: { text: /^(no|(found )?0) (rows|results|records|items|matches|entries|data)( found| to display)?[.!]?$/im }, total: { after: "Books found:" } });
  return { total: rows1.length, books: rows1 };
}
