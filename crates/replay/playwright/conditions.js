// What a program waits for, and the checks of the task.

import { NotYet, patiently } from "./session.js";
import { spelled } from "./targets.js";
import { mentions, oneLine } from "./text.js";

/**
 * @typedef {import("./session.js").Session} Session
 * @typedef {{text?: Words, within?: Query, url?: Words, shown?: Query, gone?: Query}} Condition
 */

/** @param {string} text @param {Words} words */
export function showsWords(text, words) {
  const flat = (/** @type {string} */ cells) => cells.replaceAll(" | ", " ");
  if (typeof words === "string") return mentions(flat(text), flat(words));
  return [text, oneLine(flat(text))].some((form) => new RegExp(words.pattern, words.flags).test(form));
}

/** @param {Session} session @param {Condition} condition */
export async function holds(session, { text, within, url, shown, gone }) {
  const address = session.page.url();
  if (url !== undefined && !(typeof url === "string" ? address.includes(url) : new RegExp(url.pattern, url.flags).test(address))) return false;
  if ((shown && !(await session.count(shown))) || (gone && (await session.count(gone)))) return false;
  return text === undefined || showsWords((await session.inFrames((frame) => session.ask(frame, "visibleText", within ?? null))).join("\n"), text);
}

/** The error for what did not come, with what the page says instead. @param {Session} session @param {string} what */
export async function missing(session, what) {
  const messages = await session.ask({ frame: session.page.mainFrame() }, "announcements");
  const said = messages.length ? `, and says ${messages.map((message) => JSON.stringify(message)).join(", ")}` : "";
  return new NotYet(`${what}. The page is ${session.page.url()}${said}${session.traffic.failedRead ? `; ${session.traffic.failedRead}` : ""}`);
}

/** The key of the first condition that holds, once one does. @param {Session} session @param {Record<string, Condition>} conditions */
export function which(session, conditions) {
  return patiently(async () => {
    await session.settle();
    for (const [key, condition] of Object.entries(conditions)) if (await holds(session, condition)) return key;
    throw await missing(session, `${Object.values(conditions).map(spelled).join(" or ")} did not come`);
  });
}

/** Waits for the sign of an action, which may be a message that is gone already. @param {Session} session @param {Condition} condition */
export async function confirmed(session, condition) {
  const { text, ...rest } = condition;
  const wasSaid = text !== undefined && !rest.within && session.vanished.some((message) => showsWords(message, text));
  await which(session, { condition: wasSaid ? rest : condition });
}

/** The one value that stands between the label's words. @param {Session} session @param {Partial<Label>} label */
export async function valueAt(session, { after = "", before = "" }) {
  const values = new Set((await session.inFrames((frame) => session.ask(frame, "valuesAt", { after, before }))).flat());
  if (values.size === 1) return [...values][0];
  const label = JSON.stringify(`${after} … ${before}`.trim());
  throw values.size ? new NotYet(`several values stand at ${label}: ${[...values].join(", ")}`) : new NotYet(`the page does not show ${label}`, "absent");
}

/** @param {Session} session @param {import("./values.js").Skill["checks"]} checks @param {import("./values.js").Values} values @param {unknown} answer */
export async function requireChecks(session, checks, values, answer) {
  /** @param {(typeof checks)[number]} check */
  const isMet = async ({ url, text, js = "" }) => {
    if (url !== undefined) return [values.fill(url), values.fillUrl(url)].some((part) => session.page.url().includes(part));
    if (text !== undefined) return holds(session, { text: values.fill(text) });
    const test = `async (inputs, answer) => (await (\n${js.trim().replace(/;+$/, "")}\n)) === true`;
    return session.unlessDialog(session.page.evaluate(`(${test})(${JSON.stringify(values.inputs)}, ${JSON.stringify(answer)})`));
  };
  for (const check of checks) {
    await patiently(async () => {
      if (!(await isMet(check))) throw await missing(session, `the task's check ${JSON.stringify(check)} does not hold`);
    });
  }
}
