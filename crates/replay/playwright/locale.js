// How a language writes numbers and dates, from `Intl`. It follows `locale` of the core crate.

const isDigit = (/** @type {number} */ code) => /\p{Nd}/u.test(String.fromCodePoint(code));
const tidy = (/** @type {string} */ text) => text.trim().replace(/\s+/g, " ");

/** The text with 0 to 9 for the digits of every script. @param {string} text */
export function withAsciiDigits(text) {
  return text.replace(/(?![0-9])\p{Nd}/gu, (digit) => {
    // Unicode keeps each script's digits together, in order from zero.
    let below = 0;
    while (isDigit(Number(digit.codePointAt(0)) - below - 1)) below++;
    return String(below % 10);
  });
}

/** Null if the tag is empty or malformed, or `Intl` does not have it. @param {string} tag */
function localeOf(tag) {
  try {
    const { baseName } = new Intl.Locale(tag.trim().replaceAll("_", "-"));
    return Intl.NumberFormat.supportedLocalesOf(baseName).length ? new Intl.Locale(baseName, { numberingSystem: "latn", calendar: "gregory" }) : null;
  } catch {
    return null;
  }
}

/** @param {string} tag */
function marksOf(tag) {
  const parts = new Intl.NumberFormat(tag, { numberingSystem: "latn" }).formatToParts(1234567.8);
  const [decimal, group] = ["decimal", "group"].map((type) => parts.find((part) => part.type === type)?.value);
  return { decimal, group };
}

/** The words for thousands, millions and so on, and whether each stands before the number. @param {Intl.Locale} locale */
function scaleWordsOf(locale) {
  // 1, 1.5, 2 and 5 of each power bring out the plural forms.
  const samples = Array.from({ length: 12 }, (_, at) => [10, 15, 20, 50].map((tenths) => tenths * 10 ** (at + 2))).flat();
  const written = /** @type {const} */ (["short", "long"]).flatMap((compactDisplay) => samples.map(new Intl.NumberFormat(locale, { notation: "compact", compactDisplay }).format));
  const sides = written.filter((sample) => /\d/.test(sample)).flatMap((sample) => [sample.replace(/\d.*/, "#"), sample.replace(/.*\d/, "#")]);
  const words = [...new Set(sides)].map((side) => ({ word: tidy(side.replace(/^[#.\s\p{Cf}]+|[#.\s\p{Cf}]+$/gu, "")), leads: !side.startsWith("#") }));
  return words.filter(({ word }) => word);
}

/** Many languages inflect a name that stands in a date. @param {Intl.Locale} locale @param {"month" | "weekday"} part @param {number[]} days */
function namesOf(locale, part, days) {
  const formsOf = (/** @type {"long" | "short"} */ length) => {
    const alone = new Intl.DateTimeFormat(locale, { timeZone: "UTC", [part]: length });
    const inDate = new Intl.DateTimeFormat(locale, { timeZone: "UTC", year: "numeric", month: "long", day: "numeric", [part]: length });
    // Where a date has its month as a number, the name is the one that stands alone.
    const inflected = (/** @type {number} */ day) => inDate.formatToParts(day).find(({ type, value }) => type === part && /\D/.test(value))?.value;
    return [days.map((day) => tidy(inflected(day) ?? alone.format(day))), days.map((day) => tidy(alone.format(day)))];
  };
  const [[long, longAlone], [short, shortAlone]] = [formsOf("long"), formsOf("short")];
  return { long, short, longAlone, shortAlone };
}

/** @param {Intl.Locale} locale */
function calendarOf(locale) {
  const months = Array.from({ length: 12 }, (_, month) => Date.UTC(2023, month, 1));
  // 2023 began on a Sunday.
  const weekdays = Array.from({ length: 7 }, (_, day) => Date.UTC(2023, 0, day + 1));
  return { months: namesOf(locale, "month", months), weekdays: namesOf(locale, "weekday", weekdays) };
}

/** A language, whose data is loaded as it is asked for. */
class Language {
  /** @type {ReturnType<typeof scaleWordsOf> | undefined} */
  #scaleWords;
  /** @type {ReturnType<typeof calendarOf> | null | undefined} */
  #names;

  /** @param {string} tag */
  constructor(tag) {
    this.locale = localeOf(tag);
    /** Its own marks, and those of its language apart from any region. */
    this.marks = this.locale && [this.locale.baseName, this.locale.language].map(marksOf);
  }

  /** Whether it is that language, or unknown. @param {string} primary */
  mayBe(primary) {
    return !this.locale || this.locale.language === primary;
  }

  get scaleWords() {
    return (this.#scaleWords ??= this.locale ? scaleWordsOf(this.locale) : []);
  }

  get names() {
    return (this.#names ??= this.locale && calendarOf(this.locale));
  }
}

/** @type {Map<string, Language>} */
const loaded = new Map();

/** @param {string} tag a page's `lang`, which may be empty */
export function languageOf(tag) {
  const language = loaded.get(tag) ?? new Language(tag);
  loaded.set(tag, language);
  return language;
}
