// Checkboxes and lists of options, native or not.

import { click, press, readBack, replaceText } from "./input.js";
import { NotYet, patiently } from "./session.js";

/**
 * @typedef {import("./session.js").Session} Session
 * @typedef {import("./session.js").Handle} Handle
 */

/** @param {Session} session @param {Handle} box @param {boolean} on */
export async function check(session, box, on) {
  const { checked, isRadio } = await session.ask(box, "fieldState", box.ref);
  if (checked === on) return;
  if (checked === null) throw new Error(`${box.brief} is not a checkbox, radio button or switch`);
  if (isRadio && !on) throw new Error(`${box.brief} cannot be unchecked. Check another of its group`);
  await click(session, box);
  const after = await readBack(session, box);
  if (after && after.checked !== on) throw new Error(`${box.brief} was clicked, but the page undid or ignored it`);
}

/** @param {Session} session @param {Handle} list @param {string[]} options */
export async function select(session, list, options) {
  const earlierWrites = session.traffic.writes.length;
  // Choosing may open a dialog before the reply is back.
  const native = await session.ask(list, "selectNative", list.ref, options).catch((error) => (session.dialog ? null : Promise.reject(error)));
  if (session.dialog) return;
  if (!native) return selectCustom(session, list, options);
  const { expected, prompt } = native;
  const held = (await readBack(session, list))?.value;
  // A menu sends what was chosen or puts it on the page, and goes back to its prompt.
  const isMenu = prompt && held === prompt.label && (session.traffic.writes.length > earlierWrites || (await session.count({ text: expected })) > prompt.namesakes);
  if (held !== undefined && held !== expected && !isMenu) throw new Error(`${list.brief} was set to "${expected}", but the page changed it to "${held}"`);
}

/** The option in an open list, searched for if the list has a field for that. @param {Session} session @param {Handle} list @param {string} wanted */
async function optionIn(session, list, wanted) {
  try {
    return await session.ask(list, "findOption", list.ref, wanted, false);
  } catch (error) {
    if (!(error instanceof NotYet && error.kind === "no_option")) throw error;
  }
  const ref = await session.ask(list, "searchField", list.ref);
  if (ref !== null) await replaceText(session, { ...list, ref }, wanted);
  await session.settle();
  return patiently(() => session.ask(list, "findOption", list.ref, wanted, ref !== null));
}

/** Clicks a part of a list. @param {Session} session @param {Handle} list @param {number} ref */
async function use(session, list, ref) {
  await patiently(() => click(session, { ...list, ref }));
  await session.settle();
}

/** Opens a custom list, clicks the option and reads the choice back. Returns the option's names. @param {Session} session @param {Handle} list @param {string} wanted */
async function pick(session, list, wanted) {
  const { isOpen, opener } = await session.ask(list, "listState", list.ref, wanted);
  if (!isOpen) await use(session, list, opener);
  const { ref, label } = await optionIn(session, list, wanted);
  if (ref !== null) {
    await use(session, list, ref);
    const isShown = await session.unlessGone(() => session.ask(list, "showsChoice", list.ref, ref, [label, wanted]));
    if (isShown === false) throw new Error(`"${label}" was clicked, but ${list.brief} does not show it as chosen`);
  }
  return [wanted, label];
}

/** Chips with no cross go by Backspace, from the last. Returns whether the list has a field for that. @param {Session} session @param {Handle} list @param {number} count */
async function eraseChips(session, list, count) {
  const ref = await session.ask(list, "searchField", list.ref);
  if (ref === null) return false;
  await replaceText(session, { ...list, ref }, "");
  // In some lists the first press only marks a chip.
  for (let presses = 0; presses < 2 * count; presses++) await press(session, "Backspace").then(() => session.settle());
  return true;
}

/** Picks the options, and takes back all others. @param {Session} session @param {Handle} list @param {string[]} options */
async function selectCustom(session, list, options) {
  const { isOpen } = await session.ask(list, "beginSelect", list.ref, options);
  /** @type {string[][]} */
  const picked = [];
  for (const wanted of options) picked.push(await pick(session, list, wanted));
  const compare = async () => (await session.unlessGone(() => session.ask(list, "differences", list.ref, picked))) ?? { missing: [], surplus: [], remover: null };
  let left = await compare();
  for (let tries = left.surplus.length; tries && left.remover !== null; tries--) left = await use(session, list, left.remover).then(compare);
  if (left.surplus.length && (await eraseChips(session, list, left.surplus.length + picked.length))) {
    for (const wanted of options) await pick(session, list, wanted);
    left = await compare();
  }
  if (left.surplus.length) throw new Error(`${list.brief} also holds "${left.surplus[0]}", which could not be taken back`);
  if (left.missing.length) throw new Error(`${list.brief} did not keep "${left.missing[0]}"`);
  // Escape with no list open would close a dialog around the control.
  if (!isOpen && (await session.unlessGone(() => session.ask(list, "isListOpen", list.ref, options[0])))) await press(session, "Escape");
}
