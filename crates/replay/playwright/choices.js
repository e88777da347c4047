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
  // Choosing may open a dialog before the reply is back.
  const native = await session.ask(list, "selectNative", list.ref, options).catch((error) => (session.dialog ? null : Promise.reject(error)));
  if (session.dialog) return;
  if (!native) {
    for (const wanted of options) await pick(session, list, wanted, options);
    return;
  }
  const { expected, namesakes } = native;
  const held = (await readBack(session, list))?.value;
  // A menu puts what was chosen on the page, and goes back to its blank option.
  const isMenu = held?.trim() === "" && namesakes !== null && (await session.count({ text: expected })) > namesakes;
  if (held !== undefined && held !== expected && !isMenu) throw new Error(`${list.brief} was set to "${expected}", but the page changed it to "${held}"`);
}

/** The option in an open list, searched for if the list has a field for that. @param {Session} session @param {Handle} list @param {string} wanted */
async function optionIn(session, list, wanted) {
  const look = () => session.ask(list, "findOption", list.ref, wanted);
  try {
    return await look();
  } catch (error) {
    if (!(error instanceof NotYet && error.kind === "no_option")) throw error;
  }
  const ref = await session.ask(list, "searchField", list.ref);
  if (ref !== null) await replaceText(session, { ...list, ref }, wanted);
  await session.settle();
  return patiently(look);
}

/**
 * Opens a custom list, clicks the option and reads the choice back. Where several can be chosen, only `all` stay so.
 * @param {Session} session @param {Handle} list @param {string} wanted @param {string[]} all
 */
async function pick(session, list, wanted, all) {
  const use = async (/** @type {number} */ ref) => {
    await patiently(() => click(session, { ...list, ref }));
    await session.settle();
  };
  const { isOpen } = await session.ask(list, "beginSelect", list.ref, wanted);
  if (!isOpen) await use(list.ref);
  const { ref, label, isChosen } = await optionIn(session, list, wanted);
  if (!isChosen) {
    await use(ref);
    const isShown = await session.unlessGone(() => session.ask(list, "showsChoice", list.ref, ref, [label, wanted]));
    if (isShown === false) throw new Error(`"${label}" was clicked, but ${list.brief} does not show it as chosen`);
  }
  for (const other of (await session.unlessGone(() => session.ask(list, "otherChoices", list.ref, [...all, label]))) ?? []) await use(other);
  // Escape with no list open would close a dialog around the control.
  if (!isOpen && (await session.unlessGone(() => session.ask(list, "isListOpen", list.ref, wanted)))) await press(session, "Escape");
}
