// The bundled task book-room, for a practice site in any language: its words stand in double brackets.
/** @type {import("../../../../skill/skill").Skill} */
export default async function ({ inputs, page, number, date, sum }) {
  await page.open();
  await page.click({ role: "button", name: "[[Essential only]]" }, { optional: true });
  const bookings = [];
  for (const day of inputs.dates.split(",").map((item) => item.trim())) {
    await page.fill({ role: "textbox", name: "[[Date]]" }, day);
    await page.click({ role: "button", name: "[[Show rooms]]" }, { then: { url: `date=${day}` } });
    const columns = { room: { column: "[[Room]]" }, seats: { column: "[[Seats]]" }, price: { column: "[[Price]]" }, state: { column: "[[Availability]]" } };
    const offers = await page.extract("#rooms tbody tr", columns, { empty: { text: "[[No rooms are offered. The town hall is closed on Sundays.]]" } });
    const fitting = offers.filter((offer) => offer.state === "[[Book]]" && number(offer.seats) >= number(inputs.people));
    const [best] = fitting.sort((a, b) => number(a.price) - number(b.price));
    if (!best) continue;
    const shown = date(await page.text("main > h2"), "[[%A, %-d %B %Y]]", "%Y-%m-%d");
    await page.click({ row: best.room, role: "link", name: "[[Book]]" });
    await page.fill({ role: "textbox", name: "[[Number of people]]" }, inputs.people);
    await page.click({ role: "button", name: "[[Book this room]]" }, { then: { text: "[[Room booked]]" } });
    bookings.push({ date: shown, room: best.room, price: number(best.price), reference: await page.text("#reference") });
    if (!inputs.dates.endsWith(day)) await page.click({ role: "link", name: "[[Book another day]]" });
  }
  return { bookings, total: sum(bookings.map((booking) => booking.price)) };
}
