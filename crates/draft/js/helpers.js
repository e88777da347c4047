// Functions for translated skills. A program gets a copy of those that it uses; blank lines separate them.

/** Any text within a line or cell. */
export const ANY = /[^|\n]*?/;

/** Any number. */
export const NUMBER = /[0-9][0-9.,:]*/;

/** The value to read. */
export const VALUE = /([^|\n]+?)/;

/** @param {string} text */
export function oneLine(text) {
  return text.trim().replace(/\s+/g, " ");
}

/** The text as a part of a regular expression. @param {string} text */
export function literally(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** Matches a whole line that is made of these parts, in any case. @param {...(string | RegExp)} parts */
export function line(...parts) {
  return new RegExp(`^${parts.map((part) => (part instanceof RegExp ? part.source : literally(part))).join("")}$`, "im");
}

/** @param {...RegExp} lines */
export function either(...lines) {
  return new RegExp(lines.map((one) => one.source).join("|"), "im");
}

/**
 * Matches an address that has this path, and these values in its query. In the path, and in a route after `#`, `*` is
 * any segment.
 * @param {string} place @param {Record<string, string | (string | RegExp)[]>} query
 */
export function at(place, query = {}) {
  const segments = (/** @type {string} */ path) =>
    path.replace(/\/+$/, "").split("/").map((segment) => (segment === "*" ? "[^/?#]*" : literally(segment))).join("/");
  const spelled = (/** @type {string} */ c) => {
    if (/[a-z0-9]/i.test(c)) return c;
    if (/\s/.test(c)) return "(?:\\+|%20|%09|%0A|%0D)+";
    if (c < "\x80") return `(?:${literally(c)}|%${c.charCodeAt(0).toString(16).padStart(2, "0")})`;
    return `(?:${encodeURIComponent(c.toLowerCase())}|${encodeURIComponent(c.toUpperCase())})`;
  };
  const encoded = (/** @type {string | RegExp} */ part) => (part instanceof RegExp ? "[^&#]*" : [...part].map(spelled).join(""));
  const values = Object.entries(query).map(([name, value]) =>
    `(?=[^#]*[?&]${encoded(name)}=(?:\\+|%20)*${[value].flat().map(encoded).join("")}(?:\\+|%20)*(?:[&#]|$))`);
  const [path, route] = place.split("#");
  const ending = route ? `(?:\\?[^#]*)?#${segments(route)}/*(?:\\?|$)` : "(?:[?#]|$)";
  return new RegExp(`^${values.join("")}\\w+://[^/]+${segments(path)}/*${ending}`, "i");
}

/**
 * Whether an input has one of the values in `is`. A value in neither list is an error.
 * @param {string} name @param {string} value @param {string[]} is @param {string[]} isNot
 */
export function isAmong(name, value, is, isNot) {
  const folded = (/** @type {string} */ text) => oneLine(text).toLowerCase().replace(/[‘’]/g, "'").replace(/[“”]/g, '"');
  const has = (/** @type {string[]} */ values) => values.map(folded).includes(folded(value));
  if (!has(is) && !has(isNot)) throw new Error(`training never saw ${name} = "${value}"; it saw: ${[...is, ...isNot].join(", ")}`);
  return has(is);
}

/**
 * Whether the page comes to show the cue, rather than one of the signs that it has moved on.
 * @param {import("../../skill/skill").Page} page @param {...import("../../skill/skill").Condition} cueAndSigns
 */
export async function comesFirst(page, ...cueAndSigns) {
  const named = Object.fromEntries(cueAndSigns.map((condition, index) => [index ? `sign ${index}` : "cue", condition]));
  return (await page.which(named).catch(() => null)) === "cue";
}

/** The value that the pattern reads, provided that the text offers just one. @param {string} text @param {RegExp} pattern */
export function valueIn(text, pattern) {
  const values = new Set([...text.matchAll(new RegExp(pattern, "gim"))].map((match) => match[1].trim()));
  return values.size === 1 ? [...values][0] : null;
}

/**
 * The rows below a table's header, with their cells in the header's order. A column may have moved or been reworded.
 * @param {string} text @param {string} header
 */
export function rowsUnder(text, header) {
  const known = header.split(" | ");
  const rows = text.split("\n").map((row) => row.split(" | "));
  for (const [index, cells] of rows.entries()) {
    const isInPlace = cells.length === known.length &&
      known.every((name, column) => name === cells[column] || !(cells.includes(name) || known.includes(cells[column])));
    const columns = known.map((name, column) => (isInPlace ? column : cells.indexOf(name)));
    if (columns.includes(-1) || !cells.some((cell) => known.includes(cell))) continue;
    const whole = rows.slice(index + 1).filter((row) => columns.every((column) => column < row.length));
    return whole.map((row) => columns.map((column) => row[column]).join(" | ")).join("\n");
  }
  return "";
}

/**
 * The one value that the pattern reads on the page.
 * @param {import("../../skill/skill").Page} page @param {RegExp} pattern @param {(text: string) => string} narrowed
 */
export async function readLine(page, pattern, narrowed = (text) => text) {
  const read = async () => valueIn(narrowed(await page.text("html")), pattern);
  const value = (await read()) ?? (await page.wait({ text: pattern }).then(read));
  if (value === null) throw new Error(`the page does not show one value for ${pattern}`);
  return value;
}

/**
 * The value that the pattern reads in an element's text.
 * @param {import("../../skill/skill").Page} page @param {import("../../skill/skill").Target} target
 */
export async function readElement(page, target, pattern = /^([^|]+)$/) {
  const text = oneLine(await page.text(target));
  const value = valueIn(text, pattern);
  if (value === null) throw new Error(`"${text}" does not match ${pattern}`);
  return value;
}

/**
 * The number of rows that the page states, if it does.
 * @param {import("../../skill/skill").Page} page @param {RegExp} pattern
 */
export async function statedTotal(page, pattern) {
  const numbers = valueIn(await page.text("html"), pattern)?.match(/\d+(?:[.,\s]\d{3})*/g);
  return numbers?.length === 1 ? Number(numbers[0].replace(/\D/g, "")) : null;
}

/**
 * Holds when the page's main content says that there is nothing to list, or has the table's header and no rows.
 * @param {import("../../skill/skill").Page} page @param {string[]} headers
 */
export async function nothingListed(page, headers = []) {
  const signs = [
    /\bno\b.{0,40}\b(results?|match\w*|found|items?|records?|rows?|entries|data|yet)\b/,
    /\bnothing (was |is )?(found|match\w*|to (show|see|display)|here|yet)\b|\bfound nothing\b|\b(is|are) empty\b|^0 \w+/,
  ];
  if (headers.length > 1) signs.push(new RegExp(`^${literally(headers.join(" | "))}$(?!\\n.* \\| )`));
  // Footers and menus say all sorts of things.
  const within = (await page.count("main, [role=main]")) ? "main, [role=main]" : "body > :not(header, nav, aside, footer)";
  return { text: either(...signs), within };
}

/**
 * Throws if a list lacks a field in all its rows, or has not as many rows as the site states.
 * @param {import("../../skill/skill").Row[]} rows @param {string[]} required @param {number | null} total
 */
export function checkList(rows, required, total = null) {
  const lacking = required.find((name) => rows.every((row) => (row[name] ?? null) === null));
  if (rows.length && lacking) throw new Error(`no row has \`${lacking}\` any more`);
  if (total !== null && total !== rows.length) throw new Error(`the site counts ${total} rows, but ${rows.length} were read`);
}

/**
 * The rows that are on the open page, or none if none come.
 * @param {import("../../skill/skill").Page} page @param {string} css @param {Record<string, string>} fields
 */
export async function rowsShown(page, css, fields) {
  await page.wait({ shown: { css, nth: 0 } }).catch(() => {});
  return page.extract({ css }, fields, { onePage: true, empty: { gone: { css } } });
}

/** @param {import("../../skill/skill").Row[]} rows */
export function numbered(rows) {
  return rows.map((row, index) => ({ index, ...row }));
}

/** The values that the first row has. @param {import("../../skill/skill").Row[]} rows */
export function joined(rows) {
  return Object.values(rows[0] ?? {}).filter(Boolean).join(" | ");
}

/**
 * Scrolls the page, or a part of it, as far as it goes but at most `times`.
 * @param {import("../../skill/skill").Page} page @param {"up" | "down"} way @param {number} times
 * @param {Exclude<import("../../skill/skill").Target, string>} [target]
 */
export async function scroll(page, way, times, target) {
  if (target) await page.wait({ shown: target });
  const written = JSON.stringify(target, (_, part) => (part instanceof RegExp ? { pattern: part.source, flags: part.flags } : part));
  try {
    for (let done = 0; done < times; done++) await page.command(target ? `scroll ${written} ${way}` : `scroll ${way}`);
  } catch {
    // It is at the end.
  }
}

/** @param {string} text */
export function isSet(text) {
  return !["", "false"].includes(text.trim().toLowerCase());
}

/** What stands before and after the mark that splits an input in two. @param {string} text */
export function halves(text) {
  const mark = "<<<rt-space>>>";
  const [before, ...rest] = text.split(mark);
  return { before: before.trim(), after: rest.join(mark).trim() };
}
