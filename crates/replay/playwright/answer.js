// Turns what a program returned into the answer that the task asks for.

import { fold, readNumber } from "./text.js";

/** @param {unknown} value */
function typeOf(value) {
  return value === null || value === undefined ? "null" : Array.isArray(value) ? "list" : typeof value;
}

/** Converts text to the types of the shape, or throws in doubt. @param {any} value @param {any} shape @param {string} language @returns {any} */
function convert(value, shape, language) {
  const [type, wanted] = [typeOf(value), typeOf(shape)];
  if (type === "string" && wanted === "number") return readNumber(value, language);
  if (type === "string" && wanted === "boolean") return /^(true|yes|false|no)$/.test(fold(value)) ? /^(true|yes)$/.test(fold(value)) : value;
  if (type === "list") return value.map((/** @type {unknown} */ item) => convert(item, wanted === "list" ? shape[0] : null, language));
  if (type !== "object") return value;
  const fields = Object.entries(value);
  if (fields.length === 1 && (wanted === "string" || wanted === "number")) return convert(fields[0][1], shape, language);
  return Object.fromEntries(fields.map(([name, field]) => [name, convert(field, wanted === "object" ? shape[name] : null, language)]));
}

/** Any field may be null. @param {any} value @param {any} shape @param {string} place */
function requireTypes(value, shape, place) {
  const [type, wanted] = [typeOf(value), typeOf(shape)];
  if (type === "null" || wanted === "null") return;
  if (type !== wanted) throw new Error(`${place} is ${JSON.stringify(value)}, which is no ${wanted}`);
  if (type === "list") value.forEach((/** @type {unknown} */ item, /** @type {number} */ index) => requireTypes(item, shape[0], `${place}[${index}]`));
  if (type === "object") Object.keys(shape).forEach((name) => requireTypes(value[name], shape[name], `${place}.${name}`));
}

/** @param {unknown} returned @param {any} shape @param {string} language the last page's */
export function answerFrom(returned, shape, language) {
  // JSON would turn these into null, which passes for an empty field.
  const json = JSON.stringify(returned ?? {}, (key, value) => {
    if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`the answer's ${key || "value"} is ${value}`);
    if (value instanceof Promise) throw new Error(`the answer's ${key || "value"} is a promise: an await is missing`);
    return value;
  });
  const answer = convert(JSON.parse(json), shape, language);
  requireTypes(answer, shape, "answer");
  if (answer.success === false) throw new Error(`the answer reports no success: ${json}`);
  const optional = Object.entries(shape ?? {}).filter(([name, example]) => example === null && !(name in answer));
  const whole = optional.length ? { ...answer, ...Object.fromEntries(optional) } : answer;
  return shape?.success === undefined ? whole : { success: true, ...whole };
}
