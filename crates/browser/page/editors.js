// Code editors. They draw only the lines on screen, and indent and close brackets as keys arrive, so text goes in as a
// paste and comes out as a copy. Both events carry data of their own, and never touch the clipboard.

/** The box in which an editor draws the text that it takes through this unseen field. @param {Element} field */
function drawingOf(field) {
  if (!(field instanceof HTMLTextAreaElement || hasEditContext(field)) || field.matches("[aria-hidden=true], [tabindex='-1']")) return null;
  if (getComputedStyle(field).position !== "absolute" || !field.checkVisibility({ visibilityProperty: true })) return null;
  if (!hasEditContext(field) && !catchesKeys(field)) return null;
  const box = climb(parentOf(field), isVisible);
  if (!box || box.matches("html, body, form") || [...box.querySelectorAll("input, select, table")].some(isVisible)) return null;
  // A trap for robots is unseen too, but nothing around it draws text.
  const style = getComputedStyle(box);
  return style.position !== "static" && (style.overflow !== "visible" || style.cursor === "text") ? box : null;
}

/** Whether the element takes text through the EditContext API. @param {Element} element */
function hasEditContext(element) {
  return !!Reflect.get(element, "editContext");
}

/** Whether the field only collects keys for a terminal or an editor that draws its own text. @param {Element} field */
function catchesKeys(field) {
  return !isVisible(field) || field.getBoundingClientRect().width < 5;
}

/** @param {Element} field */
function isCodeEditor(field) {
  return !!drawingOf(field) || (isEditable(field) && field.matches("[contenteditable][spellcheck=false][autocorrect=off]"));
}

/** The unseen field of the one editor in `scope`. @param {Element} scope */
function editorFieldIn(scope) {
  const fields = [scope, ...scope.querySelectorAll("textarea, [role=textbox]")].filter(drawingOf);
  return fields.length === 1 ? fields[0] : null;
}

/** The keys with which editors select all their text. */
function selectAllKeys() {
  return /^(Mac|iP)/.test(navigator.platform) ? "Meta+a" : "Control+a";
}

/** @param {Element} field @param {"copy" | "paste"} type @param {DataTransfer} clipboardData @returns {boolean} whether the editor took it */
function sendClipboardEvent(field, type, clipboardData) {
  const event = new ClipboardEvent(type, { clipboardData, bubbles: true, cancelable: true, composed: true });
  watchTimers(() => field.dispatchEvent(event));
  return event.defaultPrevented;
}

/** Pastes over what is selected. @param {number} ref @param {string} text @returns {boolean} whether the editor took it */
function pasteInto(ref, text) {
  const data = new DataTransfer();
  data.setData("text/plain", text);
  return sendClipboardEvent(elementOf(ref), "paste", data);
}

/** The text of an editor in which all is selected. @param {number} ref */
function copyFrom(ref) {
  const field = elementOf(ref);
  const data = new DataTransfer();
  if (sendClipboardEvent(field, "copy", data)) return data.getData("text/plain");
  // An editor that leaves copying to the browser has put the selection into its field.
  const drawing = drawingOf(field);
  if (rawValue(field) || !drawing) return rawValue(field);
  const lines = [...drawing.querySelectorAll("pre")].filter(isVisible);
  return (lines.length ? lines : [drawing]).map(rawValue).join("\n");
}
