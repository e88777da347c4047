// How texts are compared, and how numbers are read from them. It follows `text` and `answer` of the core crate.

/** @param {string} text */
export function oneLine(text) {
  return text.trim().replace(/\s+/g, " ");
}

/** The form in which texts compare. @param {string} text */
export function fold(text) {
  return oneLine(text).toLowerCase().replace(/[‘’]/g, "'").replace(/[“”]/g, '"');
}

/** The form in which names compare: no case, spaces or punctuation. @param {string} name */
export function keyOf(name) {
  return name.replace(/[^\p{Alphabetic}\p{N}]/gu, "").toLowerCase();
}

/** Whether the text has these as whole words, in any case. @param {string} text @param {string} words */
export function mentions(text, words) {
  const [haystack, needle] = [fold(text), fold(words)];
  // Scripts written without spaces have no word edges to respect.
  const joins = (character = "") => /[\p{Alphabetic}\p{N}]/u.test(character) && character < "\u2e80";
  for (let at = haystack.indexOf(needle); needle && at >= 0; at = haystack.indexOf(needle, at + 1)) {
    const isGlued = (joins(haystack[at - 1]) && joins(needle[0])) || (joins(haystack[at + needle.length]) && joins(needle.at(-1)));
    if (!isGlued) return true;
  }
  return false;
}

const NUMBER = /((?<![\p{Alphabetic}\p{M}\p{Nd}\p{Pc}])[-−]\p{Sc}?)?([0-9]+(?:[.,\u00a0\u202f'][0-9]+)*|(?<![\p{Alphabetic}\p{M}\p{Nd}\p{Pc}])\.[0-9]+)/gu;

/** The one number in a text, or null. A comma before exactly three digits groups thousands. @param {string} text */
export function numberIn(text) {
  const numbers = [...text.matchAll(NUMBER)].flatMap(([, sign, written]) => {
    const digits = written.replace(/[\u00a0\u202f']/g, "");
    const [comma, point] = [digits.lastIndexOf(","), digits.lastIndexOf(".")];
    const isDecimalComma = comma >= 0 && (point >= 0 ? comma > point : digits.length - comma !== 4 || digits.startsWith("0,"));
    const number = Number(isDecimalComma ? digits.replaceAll(".", "").replaceAll(",", ".") : digits.replaceAll(",", ""));
    return Number.isNaN(number) ? [] : [sign ? 0 - number : number];
  });
  return numbers.length === 1 ? numbers[0] : null;
}
