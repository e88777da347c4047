// The task as a recorder of CSS selectors would replay it.
/** @type {import("../../../crates/skill/skill").Skill} */
export default async function ({ inputs, page }) {
  await page.open();
  await page.click("#consent > div > button:nth-of-type(2)");
  await page.select("#street", inputs.street);
  await page.fill("#number", inputs.house_number);
  await page.click("#to-details");
  await page.select("#size", inputs.size);
  await page.fill("#description", inputs.description);
  await page.fill("#email", inputs.email);
  await page.click("#to-review");
  await page.click("#preferences");
  await page.check("#repair");
  await page.check("#accurate");
  await page.click("#send");
  return { booking: await page.text("#booking"), district: await page.text("#district") };
}
