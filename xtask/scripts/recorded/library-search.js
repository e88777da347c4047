// The task as a recorder of CSS selectors would replay it.
/** @type {import("../../../crates/skill/skill").Skill} */
export default async function ({ inputs, page }) {
  await page.open();
  await page.click("#consent > div > button:nth-of-type(2)");
  await page.fill("#q", inputs.words);
  await page.click("#search");
  const fields = { title: "td:nth-child(1)", year: "td:nth-child(2)", shelf: "td:nth-child(3)" };
  const books = await page.extract("#books tbody tr", fields, { next: "#next" });
  return { total: books.length, books };
}
