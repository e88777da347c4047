// The pointer and the keyboard, and text fields.

import { fold, keyOf, numberIn } from "./text.js";

/**
 * @typedef {import("./session.js").Session} Session
 * @typedef {import("./session.js").Handle} Handle
 */

/** @type {Record<string, string>} */
const SHORT_KEYS = {
  ctrl: "Control", cmd: "Meta", command: "Meta", option: "Alt", esc: "Escape", return: "Enter", del: "Delete",
  up: "ArrowUp", down: "ArrowDown", left: "ArrowLeft", right: "ArrowRight",
};

/** A key as Playwright spells it. @param {string} name */
function keyNamed(name) {
  const capitalized = name.replace(/^.|(?<=^(arrow|page))./gi, (letter) => letter.toUpperCase());
  return name.length === 1 ? name : (SHORT_KEYS[name.toLowerCase()] ?? capitalized);
}

/** @param {Session} session @param {string} chord such as `Enter` or `Control+A` */
export async function press(session, chord) {
  await session.unlessDialog(session.page.keyboard.press(chord.replace(/[^+]+/g, keyNamed)));
}

/** The page script finds a point that nothing covers, which may lie on the element's label. @param {Session} session @param {Handle} handle @param {boolean} mustBeEnabled */
async function surfaceOf(session, handle, mustBeEnabled) {
  const { ref, position, isSealed } = await session.ask(handle, "surfaceOf", handle.ref, mustBeEnabled);
  // Playwright cannot see what it hits in a closed shadow root.
  return { element: await session.elementOf({ ...handle, ref }), aim: { position, force: isSealed } };
}

/** @param {Session} session @param {Handle} handle @param {{right?: boolean, twice?: boolean, keys?: string[]}} [how] */
export async function click(session, handle, { right, twice, keys = [] } = {}) {
  const { element, aim } = await surfaceOf(session, handle, true);
  const modifiers = /** @type {("Alt" | "Control" | "Meta" | "Shift")[]} */ (keys.map(keyNamed));
  /** Only a click that is known not to have been made may be tried again. @param {Error} error */
  const judge = (error) => {
    if (/not attached to the DOM/.test(error.message)) throw error;
    if (page.isClosed() || handle.frame.isDetached()) return;
    throw new Error(`the click on ${handle.brief} ${error.name === "TimeoutError" ? "did not end in time" : "was cut short"}`);
  };
  const { page } = session;
  const clicked = element.click({ ...aim, modifiers, button: right ? "right" : "left", clickCount: twice ? 2 : 1 });
  await session.unlessDialog(clicked.catch(judge));
}

/** @param {Session} session @param {Handle} handle */
export async function hover(session, handle) {
  const { element, aim } = await surfaceOf(session, handle, false);
  await session.unlessDialog(element.hover(aim));
}

/** @param {Session} session @param {Handle} from @param {Handle} to */
export async function drag(session, from, to) {
  const { mouse } = session.page;
  const goal = await session.elementOf(to);
  await hover(session, from);
  await mouse.down();
  await goal.scrollIntoViewIfNeeded();
  const box = await goal.boundingBox();
  if (!box) throw new Error(`${to.brief} is hidden`);
  await mouse.move(box.x + box.width / 2, box.y + box.height / 2, { steps: 12 });
  await session.unlessDialog(mouse.up());
}

/** @param {Session} session @param {Handle} editor */
async function selectAll(session, editor) {
  await press(session, await session.ask(editor, "selectAllKeys"));
  await session.settle();
}

/** Returns how the field took it. @param {Session} session @param {Handle} field @param {string} text */
export async function replaceText(session, field, text) {
  const entry = await session.ask(field, "beginFill", field.ref, text);
  if (entry === "editor") await selectAll(session, field);
  if (entry === "set" || (entry === "editor" && text && (await session.ask(field, "pasteInto", field.ref, text)))) return entry;
  const { keyboard } = session.page;
  // Suggestions often listen for keys, so the last character is a keystroke.
  const [, start, last] = /** @type {string[]} */ (/^(.*?)([ -~]?)$/s.exec(text));
  if (start) await session.unlessDialog(keyboard.insertText(start));
  if (last || !start) await session.unlessDialog(last ? keyboard.type(last) : keyboard.press("Delete"));
  return entry;
}

/** In code every space counts, so no reformatting passes. @param {Session} session @param {Handle} editor @param {string} text */
async function isInEditor(session, editor, text) {
  await session.settle();
  await selectAll(session, editor);
  const held = (await session.ask(editor, "copyFrom", editor.ref)).replaceAll("\r\n", "\n");
  // The next key would replace a text that stayed selected.
  await press(session, "ArrowRight");
  // With nothing to select, editors copy the empty line.
  return held === text.replaceAll("\r\n", "\n") || (!text && held === "\n");
}

/** @param {Session} session @param {Handle} field @param {string} text */
export async function isInField(session, field, text) {
  const held = (await readBack(session, field))?.value;
  return held === undefined || isKept(text, held);
}

/** What a field holds once the page has reacted; null if it has left. @param {Session} session @param {Handle} field */
export async function readBack(session, field) {
  await session.settle();
  return session.unlessGone(() => session.ask(field, "fieldState", field.ref));
}

/** A mask may change spacing, case or punctuation, but not the meaning. @param {string} typed @param {string} held */
function isKept(typed, held) {
  if (fold(typed) === fold(held) || fold(typed) === fold(held.replace("T", " "))) return true;
  const [wanted, found] = [typed, held].map((text) => (/^[\s$€£%-]*[\d,. ]+[\s$€£%]*$/.test(text) ? numberIn(text.replaceAll(" ", "")) : null));
  if (wanted !== null && found !== null) return wanted === found && (keyOf(held).includes(keyOf(typed)) || typed.includes("."));
  const isGrouping = (/** @type {string} */ sign) => /[\s()./-]/.test(sign) && !/\p{L}/u.test(typed);
  return keyOf(typed) === keyOf(held) && [...typed].every((sign) => keyOf(sign) || held.includes(sign) || isGrouping(sign));
}

/** @param {Session} session @param {Handle} field @param {string} text */
export async function fill(session, field, text) {
  const holds = (await replaceText(session, field, text)) === "editor" ? isInEditor : isInField;
  if (!(await holds(session, field, text))) throw new Error(`${field.brief} does not hold what was typed: the page rewrote or refused it`);
}

/** `example.com`, or `*.example.com` for it and all hosts below it. With `:PORT`, only on that port. @param {string} pattern @param {string} address */
export function isOnHost(pattern, address) {
  if (!/^https?:/.test(address)) return false;
  const [, below, name, port] = /** @type {string[]} */ (/^(\*\.)?(.*?)(?::(\d+))?$/.exec(pattern));
  const url = new URL(address);
  const host = url.hostname.replace(/\.$/, "");
  const isOnPort = !port || port === (url.port || (url.protocol === "https:" ? "443" : "80"));
  return isOnPort && (host === name || (!!below && host.endsWith(`.${name}`)));
}

/** @param {Session} session @param {Handle} handle @param {string[]} files */
export async function upload(session, handle, files) {
  if (await session.ask(handle, "takesFiles", handle.ref, files.length)) {
    await session.unlessDialog((await session.elementOf(handle)).setInputFiles(files));
    return;
  }
  const [chooser] = await Promise.all([session.page.waitForEvent("filechooser"), click(session, handle)]);
  await chooser.setFiles(files);
}
