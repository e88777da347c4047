// Dates by strftime formats. Every date is held as UTC, so that no time zone moves it.

import { languageOf, withAsciiDigits } from "./locale.js";
import { oneLine } from "./text.js";

const DAY_MS = 86_400_000;
/** @type {Record<string, string>} */
const SHORTHANDS = { F: "%Y-%m-%d", D: "%m/%d/%y", x: "%m/%d/%y", T: "%H:%M:%S", X: "%H:%M:%S", R: "%H:%M", r: "%I:%M:%S %p", v: "%e-%b-%Y", h: "%b" };

/**
 * A part of a date. It is written as a language's name of that `length`, as one of `names`, or as a number of `width` digits.
 * @typedef {{format: string, language: string}} Spelling a format, and the language of its names: empty for English
 * @typedef {NonNullable<ReturnType<typeof languageOf>["names"]>} Calendar
 * @typedef {{part: keyof ReturnType<typeof partsOf>, width?: number, pad?: string, names?: string[], length?: "long" | "short"}} Code
 * @type {Record<string, Code>}
 */
const CODES = {
  Y: { part: "year", width: 4 },
  y: { part: "shortYear" },
  m: { part: "month" },
  b: { part: "monthIndex", length: "short" },
  B: { part: "monthIndex", length: "long" },
  d: { part: "day" },
  e: { part: "day", pad: " " },
  j: { part: "dayOfYear", width: 3 },
  a: { part: "weekday", length: "short" },
  A: { part: "weekday", length: "long" },
  H: { part: "hour" },
  k: { part: "hour", pad: " " },
  I: { part: "clockHour" },
  l: { part: "clockHour", pad: " " },
  p: { part: "half", names: ["AM", "PM"] },
  P: { part: "half", names: ["am", "pm"] },
  M: { part: "minute" },
  S: { part: "second" },
};

/** @param {Date} date */
function partsOf(date) {
  const [year, monthIndex, hour] = [date.getUTCFullYear(), date.getUTCMonth(), date.getUTCHours()];
  return {
    year, shortYear: year % 100, monthIndex, month: monthIndex + 1, day: date.getUTCDate(), weekday: date.getUTCDay(),
    dayOfYear: Math.floor((date.getTime() - Date.UTC(year, 0, 0)) / DAY_MS),
    hour, clockHour: hour % 12 || 12, half: Number(hour >= 12), minute: date.getUTCMinutes(), second: date.getUTCSeconds(),
  };
}

/** @param {string} format @returns {(string | Code)[]} literal characters and codes */
function itemsOf(format) {
  const spelled = format.replace(/%(.)/gs, (whole, letter) => SHORTHANDS[letter] ?? whole);
  return [...spelled.matchAll(/%([-_0]?)(.?)|./gs)].map(([whole, flag, letter]) => {
    if (letter === undefined || whole === "%%") return whole[0];
    if (!CODES[letter]) throw new Error(`an exported script does not know the date code ${whole}`);
    return { ...CODES[letter], pad: { "-": "", _: " ", 0: "0" }[flag] ?? CODES[letter].pad };
  });
}

/** @param {Calendar} calendar @param {Code["part"]} part */
function namesOf(calendar, part) {
  return part === "weekday" ? calendar.weekdays : calendar.months;
}

/** @param {Date} date @param {Spelling} spelling */
function writeDate(date, { format, language }) {
  const [parts, items] = [partsOf(date), itemsOf(format)];
  const hasDay = items.some((item) => typeof item !== "string" && item.part === "day");
  const written = (/** @type {Code} */ { part, length, names, width = 2, pad = "0" }) => {
    if (!length) return names?.[parts[part]] ?? String(parts[part]).padStart(width, pad);
    const calendar = languageOf(language || "en").names;
    if (!calendar) throw new Error(`the months of the language "${language}" are not known. Give a tag such as "de" or "pt-BR"`);
    return namesOf(calendar, part)[hasDay ? length : /** @type {const} */ (`${length}Alone`)][parts[part]];
  };
  return items.map((item) => (typeof item === "string" ? item : written(item))).join("");
}

/** The number and length of the longest name that the text starts with. @param {string} text @param {string[][]} forms */
function nameAtStart(text, forms) {
  const names = forms.flatMap((form) => form.map((name, value) => ({ value, name: withAsciiDigits(name.replace(/\.+$/, "")) })));
  const fitting = names.filter(({ name }) => text.slice(0, name.length).toLowerCase() === name.toLowerCase());
  return fitting.map(({ value, name }) => ({ value, size: name.length })).sort((a, b) => b.size - a.size).at(0);
}

/** The parts that the text gives, or null if it does not fit. @param {string} text @param {string} format @param {Calendar} calendar */
function readParts(text, format, calendar) {
  /** @type {[Code["part"], number][]} */
  const given = [];
  const items = itemsOf(format);
  let rest = oneLine(withAsciiDigits(text).replace(/[\u200e\u200f\u061c]/g, ""));
  for (const [at, item] of items.entries()) {
    if (typeof item === "string") {
      if (/\S/.test(item) && !rest.startsWith(item)) return null;
      rest = /\S/.test(item) ? rest.slice(1) : rest.trimStart();
      continue;
    }
    const { part, length, names, width = 2 } = item;
    const forms = length ? Object.values(namesOf(calendar, part)) : names && [names];
    const [digits] = new RegExp(`^\\s*\\d{1,${width}}`).exec(rest) ?? [];
    const found = forms ? nameAtStart(rest, forms) : digits && { value: Number(digits), size: digits.length };
    if (!found) return null;
    given.push([part, found.value]);
    rest = rest.slice(found.size);
    // An abbreviation has its point or not, unless the format has one there.
    if (length && items[at + 1] !== ".") rest = rest.replace(/^\./, "");
  }
  return rest ? null : given;
}

/** A date with no day is the first of its month, and one with no time is midnight. @param {string} text @param {string} format @param {Calendar | null} calendar */
function readDate(text, format, calendar) {
  const given = calendar && readParts(text, format, calendar);
  if (!given) return null;
  const { year, shortYear, month, monthIndex, day, dayOfYear, hour, clockHour, half, minute, second = 0 } = Object.fromEntries(given);
  const fullYear = year ?? shortYear + (shortYear < 70 ? 2000 : 1900);
  const time = hour === undefined && clockHour === undefined ? [] : [hour ?? (clockHour % 12) + 12 * half, minute, second];
  const date = new Date(Date.UTC(fullYear, dayOfYear ? 0 : (monthIndex ?? month - 1), dayOfYear ?? day ?? 1, ...time));
  // A part that is missing makes no date, and one that is out of range rolls over into another.
  return fullYear >= 1000 && given.every(([part, value]) => partsOf(date)[part] === value) ? date : null;
}

/** English names are always read. @param {string} text @param {Spelling} from @param {Spelling} to */
export function convertDate(text, { format, language }, to) {
  const [english, own] = ["en", language].map((tag) => readDate(text, format, languageOf(tag).names));
  if (english && own && Number(english) !== Number(own)) throw new Error(`${JSON.stringify(text)} is one date in English and another in its own language. Give it in numbers`);
  const date = english ?? own;
  if (!date) throw new Error(`${JSON.stringify(text)} is not a date like ${format}. Correct the format, or name its language, as in { from: "de" }`);
  return writeDate(date, to);
}

/** The 31st stays in its month, as the month's last day. @param {Date} date @param {number} months @param {number} days */
function shifted(date, months, days) {
  const { year, monthIndex, day } = partsOf(date);
  const lastDay = new Date(Date.UTC(year, monthIndex + months + 1, 0)).getUTCDate();
  return new Date(Date.UTC(year, monthIndex + months, Math.min(day, lastDay) + days));
}

/** Works out a placeholder such as `today -1 month | %Y-%m`. @param {string} expression @param {string} today */
export function dateFrom(expression, today) {
  const [, shifts, format = "%Y-%m-%d"] = /** @type {string[]} */ (/^today([^|]*)(?:\|(.*))?$/is.exec(expression));
  let date = new Date(today);
  const rest = shifts.replace(/\s*([+-])\s*(\d{1,5})\s*(day|week|month|year)s?/giy, (_, sign, digits, unit) => {
    const [amount, name] = [Number(sign + digits), /** @type {string} */ (unit).toLowerCase()];
    date = shifted(date, amount * ({ month: 1, year: 12 }[name] ?? 0), amount * ({ day: 1, week: 7 }[name] ?? 0));
    return "";
  });
  const hasTime = itemsOf(format).some((item) => typeof item !== "string" && /hour|half|minute|second/i.test(item.part));
  if (rest.trim() || hasTime) throw new Error(`{{${expression}}} is not a date that can be worked out. Write it like {{today -1 month | %Y-%m}}`);
  return writeDate(date, { format: format.trim(), language: "" });
}
