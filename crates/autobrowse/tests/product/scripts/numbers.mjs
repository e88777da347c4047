// Prints a file of texts by language, with the number that an exported script reads in each: numbers.mjs FILE
import { readFileSync } from "node:fs";
import { readNumber } from "../../../../replay/playwright/text.js";

const languages = JSON.parse(readFileSync(process.argv[2], "utf8"));
for (const [language, texts] of Object.entries(languages)) {
  for (const text of Object.keys(texts)) {
    try {
      texts[text] = readNumber(text, language);
    } catch {
      texts[text] = null;
    }
  }
}
console.log(JSON.stringify(languages));
