// Dates by strftime formats. Every date is held as UTC, so that no time zone moves it.

import { oneLine } from "./text.js";

const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const DAY_MS = 86_400_000;
/** @type {Record<string, string>} */
const SHORTHANDS = { F: "%Y-%m-%d", D: "%m/%d/%y", x: "%m/%d/%y", T: "%H:%M:%S", X: "%H:%M:%S", R: "%H:%M", r: "%I:%M:%S %p", v: "%e-%b-%Y", h: "%b" };

/**
 * A part of a date. It is written as one of `names`, or else as a number of `width` digits.
 * @typedef {{part: keyof ReturnType<typeof partsOf>, width?: number, pad?: string, names?: string[]}} Code
 * @type {Record<string, Code>}
 */
const CODES = {
  Y: { part: "year", width: 4 },
  y: { part: "shortYear" },
  m: { part: "month" },
  b: { part: "monthIndex", names: MONTHS.map((name) => name.slice(0, 3)) },
  B: { part: "monthIndex", names: MONTHS },
  d: { part: "day" },
  e: { part: "day", pad: " " },
  j: { part: "dayOfYear", width: 3 },
  a: { part: "weekday", names: WEEKDAYS.map((name) => name.slice(0, 3)) },
  A: { part: "weekday", names: WEEKDAYS },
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

/** @param {Date} date @param {string} format */
function writeDate(date, format) {
  const parts = partsOf(date);
  const written = (/** @type {Code} */ { part, names, width = 2, pad = "0" }) => names?.[parts[part]] ?? String(parts[part]).padStart(width, pad);
  return itemsOf(format).map((item) => (typeof item === "string" ? item : written(item))).join("");
}

/** The parts that the text gives, or null if it does not fit. @param {string} text @param {string} format */
function readParts(text, format) {
  /** @type {[Code["part"], number][]} */
  const given = [];
  let rest = oneLine(text);
  for (const item of itemsOf(format)) {
    if (typeof item === "string") {
      if (/\S/.test(item) && !rest.startsWith(item)) return null;
      rest = /\S/.test(item) ? rest.slice(1) : rest.trimStart();
      continue;
    }
    const { part, names, width = 2 } = item;
    const spellings = names?.flatMap((name) => [name, name.slice(0, 3)]).join("|");
    const [found] = new RegExp(`^(?:${spellings ?? `\\s*\\d{1,${width}}`})`, "i").exec(rest) ?? [];
    if (!found) return null;
    given.push([part, names?.findIndex((name) => name.toLowerCase().startsWith(found.toLowerCase())) ?? Number(found)]);
    rest = rest.slice(found.length);
  }
  return rest ? null : given;
}

/** A date with no day is the first of its month, and one with no time is midnight. @param {string} text @param {string} format */
function readDate(text, format) {
  const given = readParts(text, format);
  if (!given) return null;
  const { year, shortYear, month, monthIndex, day, dayOfYear, hour, clockHour, half, minute, second = 0 } = Object.fromEntries(given);
  const fullYear = year ?? shortYear + (shortYear < 70 ? 2000 : 1900);
  const time = hour === undefined && clockHour === undefined ? [] : [hour ?? (clockHour % 12) + 12 * half, minute, second];
  const date = new Date(Date.UTC(fullYear, dayOfYear ? 0 : (monthIndex ?? month - 1), dayOfYear ?? day ?? 1, ...time));
  // A part that is missing makes no date, and one that is out of range rolls over into another.
  return fullYear >= 1000 && given.every(([part, value]) => partsOf(date)[part] === value) ? date : null;
}

/** @param {string} text @param {string} from @param {string} to */
export function convertDate(text, from, to) {
  const date = readDate(text, from);
  if (!date) throw new Error(`${JSON.stringify(text)} is not a date like ${from}`);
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
  return writeDate(date, format.trim());
}
