// Prints a file of date conversions, with the result that an exported script gets for each: dates.mjs FILE
import { readFileSync } from "node:fs";
import { convertDate } from "../../../../replay/playwright/dates.js";

const examples = JSON.parse(readFileSync(process.argv[2], "utf8"));
for (const example of examples) {
  const [text, from, readIn, to, writtenIn] = example;
  try {
    example[5] = convertDate(text, { format: from, language: readIn }, { format: to, language: writtenIn });
  } catch {
    example[5] = null;
  }
}
console.log(JSON.stringify(examples));
