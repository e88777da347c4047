// The task as a recorder of CSS selectors would replay it.
/** @type {import("../../../crates/skill/skill").Skill} */
export default async function ({ inputs, page, number }) {
  await page.open();
  await page.click("#consent > div > button:nth-of-type(2)");
  await page.fill("#account", inputs.account_number);
  await page.fillSecret("#password", "password");
  await page.click("#sign-in");
  const file = await page.download("#bills tr:nth-child(2) a");
  return { amount: number(await page.text("#bills tbody tr:nth-child(2) td:nth-child(3)")), file: file.name };
}
