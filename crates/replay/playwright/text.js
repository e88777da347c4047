// How texts are compared, and how numbers are read from them. It follows `text`, `answer` and `number` of the core crate.

import { languageOf, withAsciiDigits } from "./locale.js";

/** @typedef {ReturnType<typeof languageOf>} Language */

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

/** Where `needle` stands without being part of a longer word or number. @param {string} haystack @param {string} needle */
function* wholeMatches(haystack, needle) {
  // Scripts written without spaces have no word edges to respect.
  const joins = (character = "") => /[\p{Alphabetic}\p{N}]/u.test(character) && character < "\u2e80";
  for (let at = haystack.indexOf(needle); needle && at >= 0; at = haystack.indexOf(needle, at + 1)) {
    const isGlued = (joins(haystack[at - 1]) && joins(needle[0])) || (joins(haystack[at + needle.length]) && joins(needle.at(-1)));
    if (!isGlued) yield at;
  }
}

/** Whether the text has these as whole words, in any case. @param {string} text @param {string} words */
export function mentions(text, words) {
  return !wholeMatches(fold(text), fold(words)).next().done;
}

/** @type {Record<string, string>} */
const PLAIN_MARKS = { "．": ".", "（": "(", "）": ")", "％": "%", "٪": "%", "٬": "’" };

/** The text with ASCII for the digits, marks and brackets of other scripts, and without direction marks. @param {string} text */
function inPlainCharacters(text) {
  // Between narrow digits, a wide comma is a sentence's.
  const narrowed = text.replace(/\p{Cf}/gu, "").replace(/([０-９])，/g, "$1,");
  return [...withAsciiDigits(narrowed)].map((character) => PLAIN_MARKS[character] ?? character).join("");
}

const NUMBER = /((?<![\p{Alphabetic}\p{M}\p{Nd}\p{Pc}])[-−]\p{Sc}?)?([0-9]+(?:[.,\u00a0\u202f'’][0-9]+)*|(?<![\p{Alphabetic}\p{M}\p{Nd}\p{Pc}])\.[0-9]+)/gu;

/** The one number in a text or null, loosely, for comparing spellings. A comma before exactly three digits groups thousands. @param {string} text */
export function numberIn(text) {
  const numbers = [...inPlainCharacters(text).replaceAll("٫", ".").matchAll(NUMBER)].flatMap(([, sign, written]) => {
    const digits = written.replace(/[\u00a0\u202f'’]/g, "");
    const [comma, point] = [digits.lastIndexOf(","), digits.lastIndexOf(".")];
    const isDecimalComma = comma >= 0 && (point >= 0 ? comma > point : digits.length - comma !== 4 || digits.startsWith("0,"));
    const number = Number(isDecimalComma ? digits.replaceAll(".", "").replaceAll(",", ".") : digits.replaceAll(",", ""));
    return Number.isNaN(number) ? [] : [sign ? 0 - number : number];
  });
  return numbers.length === 1 ? numbers[0] : null;
}

const RAISED_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹";
/** These count on every page, since many pages name no language or the wrong one. */
const SCALE_WORDS = /^\s*(?:(?:thousand|tausend|lakh|crore|[mb]illi[oóa][nr]|trillion|mil[hjl]?[oõó]|тыс|млн|млрд)|(?:bn|mn|mln|mld|mio|mrd|tsd|tys|mil)(?:$|\P{L}))/iu;
const NOT_ONE = "does not hold exactly one number";

/** @param {Language} language */
function styleOf({ marks }) {
  if (!marks) return "unknown";
  const [own, usual] = marks;
  if (own.decimal !== ",") return "decimal point";
  // Pages in a language such as en-DE follow either the region or the language.
  if (usual.decimal !== ",") return "disputed";
  return marks.some(({ group }) => group === ".") ? "point groups" : "space groups";
}

/** The cents of a price such as `$68⁵⁰`, and what follows the number without them. @param {string} before @param {string} following */
function raisedCents(before, following) {
  const [, sign, raised, rest] = /^[.,]?(\p{Sc}?)([⁰¹²³⁴-⁹]{2})(.*)/su.exec(following) ?? [];
  if (!raised) return null;
  const after = sign + rest;
  const units = [/(?:\p{Sc}|(?:^|\P{L})([A-Z]{3}))[\s\p{Pd}−]*$/u.exec(before), /^\s*(?:\p{Sc}|([A-Z]{3})(?:$|\P{L}))/u.exec(after)];
  const isPrice = units.some((unit) => unit && (!unit[1] || Intl.supportedValuesOf("currency").includes(unit[1])));
  return isPrice ? { cents: [...raised].map((digit) => RAISED_DIGITS.indexOf(digit)).join(""), after } : null;
}

/** Whether the mark in `1.250` or `1,250` groups thousands; null in doubt. @param {string} mark @param {string} style @param {string} before @param {string} after */
function groupsBy(mark, style, before, after) {
  if (style === "disputed") return null;
  if (style === "point groups") return mark === ".";
  if (style === "space groups") return mark === "," ? false : null;
  if (style === "decimal point" && mark === ",") return true;
  if (/^\s*€/.test(after)) return null;
  if (mark === ",") return true;
  return /€\s*$/.test(before) || (style === "unknown" && !/[$£]$/.test(before)) ? null : false;
}

/** Null in doubt. @param {string} textBefore @param {string} textAfter @param {boolean} hasDecimals @param {Language} language */
function isNegative(textBefore, textAfter, hasDecimals, language) {
  const [before, after] = [textBefore, textAfter].map((side) => side.replace(/\p{Lu}{0,2}\p{Sc}\s*|\b[A-Z]{3}\s+|%/gu, ""));
  if (/(?:^|[^\p{L}\p{Pd}])(?:\p{Pd}|−\s*)$/u.test(before)) return true;
  if (/\p{Pd}\s+$|\p{Pd}{2}$|[−▼↓]\s*$/u.test(before) || /^[\p{Pd}−](?:\s|$)|^\s*(?:[\p{Pd}−]|CR|DR|Cr|Dr)\s*$/u.test(after)) return null;
  // Japanese accounts put a triangle before a loss, where others put it before a gain.
  if (language.mayBe("ja") && /[▲△]\s*$/.test(before)) return null;
  if (!/\(\s*$/.test(before) || !/^\s*\)/.test(after)) return false;
  // Accounts put losses in brackets, and labels put counts there.
  const [isAlone, isAmount] = [before.trim() === "(", hasDecimals || /\p{Sc}/u.test(textBefore + textAfter)];
  return isAlone === isAmount ? isAmount : null;
}

/** @param {string} before @param {string} after @param {Language} language */
function hasOwnScaleWord(before, after, language) {
  return /\p{Alphabetic}/u.test(before + after) && language.scaleWords.some(({ word: written, leads }) => {
    // The case of one letter tells millions from metres.
    const [side, word] = [oneLine(leads ? before : after), written].map((text) => ([...written].length > 1 ? text.toLowerCase() : text));
    return [...wholeMatches(side, word)].includes(leads ? side.length - word.length : 0);
  });
}

/** The power of ten that a suffix stands for; null in doubt. @param {string} before @param {string} after @param {Language} language */
function exponentOf(before, after, language) {
  if (/^[kK](?:$|[^\p{L}/])/u.test(after)) return 3;
  if (hasOwnScaleWord(before, after, language)) return null;
  const isScaledMoney = /\p{Sc}/u.test(before + after) && /^\s*(?:[mbBT]|MM)(?:$|\P{L})/u.test(after);
  return isScaledMoney || /^(?:[mbBT]|\s*[kKM])(?:$|[^\p{L}/²³])|^\s*[百千万萬億亿兆천만억]/u.test(after) || SCALE_WORDS.test(after) ? null : 0;
}

/** The one number in a page's text, as its language writes it. Throws in doubt. @param {string} shown @param {string} tag */
export function readNumber(shown, tag) {
  /** @type {(why: string) => never} */
  const doubt = (why) => {
    throw new Error(`${JSON.stringify(shown)} ${why}`);
  };
  const language = languageOf(tag);
  const [text, style] = [inPlainCharacters(shown), styleOf(language)];
  const pattern = style === "unknown" || style === "decimal point" ? /\d+(?:[.,٫'’\u00a0\u202f\u2009]\d+)*|(?<![\p{L}_])[.٫]\d+/u : /\d+(?:[.,٫'’\s]\d+)*|(?<![\p{L}_])[.,٫]\d+/u;
  const { 0: written, index } = pattern.exec(text) ?? doubt(NOT_ONE);
  const [before, following] = [text.slice(0, index), text.slice(index + written.length)];
  const raised = raisedCents(before, following);
  const after = raised?.after ?? following;
  if ([before, after].some((side) => /\p{Nd}|(?:^|\P{L})\p{N}/u.test(side))) doubt(NOT_ONE);
  const marks = [...written.replace(/\d/g, "")];
  const last = marks.at(-1) ?? "";
  let hasDecimals = /[.,٫]/.test(last) && marks.indexOf(last) === marks.length - 1;
  if (/^[1-9]\d{0,2}[.,]\d{3}$/.test(written)) {
    hasDecimals = !(groupsBy(last, style, before, after) ?? doubt("leaves doubt whether its point or comma marks decimals or thousands"));
  }
  const [whole, decimals = raised?.cents ?? "0"] = hasDecimals ? written.split(last) : [written];
  if (raised && hasDecimals) doubt(NOT_ONE);
  if (!/^(?:\d*|[1-9]\d{0,2}(\D)\d{3}(?:\1\d{3})*|[1-9]\d?(?:,\d{2})+,\d{3})$/.test(whole)) doubt(NOT_ONE);
  const negative = isNegative(before, after, hasDecimals || !!raised, language) ?? doubt("leaves doubt whether its number is negative");
  const exponent = exponentOf(before, after, language) ?? doubt("leaves doubt whether its number counts thousands or millions");
  const number = Number(`${whole.replace(/\D/g, "")}.${decimals}e${exponent}`);
  return negative ? 0 - number : number;
}
