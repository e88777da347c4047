// How texts are compared, and how numbers are read from them. It follows `text`, `answer` and `number` of the core crate.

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

/** The one number in a text or null, loosely, for comparing spellings. A comma before exactly three digits groups thousands. @param {string} text */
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

/** Languages with a decimal comma, in which a point groups thousands. */
const POINT_GROUPS = "az bs ca da de el es eu gl hr id is it mk nl pt ro sl sr tr vi".split(" ");
/** Languages with a decimal comma, in which a space does. */
const SPACE_GROUPS = "af be bg cs et fi fr hu hy ka kk lt lv nb nn no pl ru sk sq sv uk uz".split(" ");
/** Regions that write a decimal point, unlike the rest of their language. */
const POINT_REGIONS = "de-ch de-li it-ch es-419 es-do es-gt es-hn es-mx es-ni es-pa es-pe es-pr es-sv es-us".split(" ");
const SCALE_WORDS = /^\s*(?:(?:thousand|tausend|lakh|crore|[mb]illi[oóa][nr]|trillion|mil[hjl]?[oõó]|тыс|млн|млрд)|(?:bn|mn|mln|mld|mio|mrd|tsd|tys|mil)(?:$|\P{L}))/iu;
const NOT_ONE = "does not hold exactly one number";

/** @param {string} language */
function styleOf(language) {
  const tag = language.trim().toLowerCase().replaceAll("_", "-");
  const [primary] = tag.split("-");
  if (!primary) return "unknown";
  if (POINT_REGIONS.includes(tag)) return "decimal point";
  return POINT_GROUPS.includes(primary) ? "point groups" : SPACE_GROUPS.includes(primary) ? "space groups" : "decimal point";
}

/** Whether the mark in `1.250` or `1,250` groups thousands; null in doubt. @param {string} mark @param {string} style @param {string} before @param {string} after */
function groupsBy(mark, style, before, after) {
  if (style === "point groups") return mark === ".";
  if (style === "space groups") return mark === "," ? false : null;
  if (style === "decimal point" && mark === ",") return true;
  if (/^\s*€/.test(after)) return null;
  if (mark === ",") return true;
  return /€\s*$/.test(before) || (style === "unknown" && !/[$£]$/.test(before)) ? null : false;
}

/** Null in doubt. @param {string} textBefore @param {string} textAfter @param {boolean} hasDecimals */
function isNegative(textBefore, textAfter, hasDecimals) {
  const [before, after] = [textBefore, textAfter].map((side) => side.replace(/\p{Lu}{0,2}\p{Sc}\s*|\b[A-Z]{3}\s+|%/gu, ""));
  if (/(?:^|[^\p{L}\p{Pd}])(?:\p{Pd}|−\s*)$/u.test(before)) return true;
  if (/\p{Pd}\s+$|\p{Pd}{2}$|[−▼↓]\s*$/u.test(before) || /^[\p{Pd}−](?:\s|$)|^\s*(?:[\p{Pd}−]|CR|DR|Cr|Dr)\s*$/u.test(after)) return null;
  if (!/\(\s*$/.test(before) || !/^\s*\)/.test(after)) return false;
  // Accounts put losses in brackets, and labels put counts there.
  const [isAlone, isAmount] = [before.trim() === "(", hasDecimals || /\p{Sc}/u.test(textBefore + textAfter)];
  return isAlone === isAmount ? isAmount : null;
}

/** The power of ten that a suffix stands for; null in doubt. @param {string} before @param {string} after */
function exponentOf(before, after) {
  if (/^[kK](?:$|[^\p{L}/])/u.test(after)) return 3;
  const isScaledMoney = /\p{Sc}/u.test(before + after) && /^\s*(?:[mbBT]|MM)(?:$|\P{L})/u.test(after);
  return isScaledMoney || /^(?:[mbBT]|\s*[kKM])(?:$|[^\p{L}/²³])|^\s*[千万萬億亿천만억]/u.test(after) || SCALE_WORDS.test(after) ? null : 0;
}

/** The one number in a page's text, as its language writes it. Throws in doubt. @param {string} shown @param {string} language */
export function readNumber(shown, language) {
  /** @type {(why: string) => never} */
  const doubt = (why) => {
    throw new Error(`${JSON.stringify(shown)} ${why}`);
  };
  const [text, style] = [shown.replace(/\p{Cf}/gu, ""), styleOf(language)];
  const pattern = style.endsWith("groups") ? /\d+(?:[.,'’\s]\d+)*|(?<![\p{L}_])[.,]\d+/u : /\d+(?:[.,'’\u00a0\u202f\u2009]\d+)*|(?<![\p{L}_])\.\d+/u;
  const { 0: written, index } = pattern.exec(text) ?? doubt(NOT_ONE);
  const [before, after] = [text.slice(0, index), text.slice(index + written.length)];
  if ([before, after].some((side) => /\p{Nd}|(?:^|\P{L})\p{N}/u.test(side))) doubt(NOT_ONE);
  const marks = [...written.replace(/\d/g, "")];
  const last = marks.at(-1) ?? "";
  let hasDecimals = /[.,]/.test(last) && marks.indexOf(last) === marks.length - 1;
  if (/^[1-9]\d{0,2}[.,]\d{3}$/.test(written)) {
    hasDecimals = !(groupsBy(last, style, before, after) ?? doubt("leaves doubt whether its point or comma marks decimals or thousands"));
  }
  const [whole, decimals = "0"] = hasDecimals ? written.split(last) : [written];
  if (!/^(?:\d*|[1-9]\d{0,2}(\D)\d{3}(?:\1\d{3})*|[1-9]\d?(?:,\d{2})+,\d{3})$/.test(whole)) doubt(NOT_ONE);
  const negative = isNegative(before, after, hasDecimals) ?? doubt("leaves doubt whether its number is negative");
  const exponent = exponentOf(before, after) ?? doubt("leaves doubt whether its number counts thousands or millions");
  const number = Number(`${whole.replace(/\D/g, "")}.${decimals}e${exponent}`);
  return negative ? 0 - number : number;
}
