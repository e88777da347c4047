// Entering values, and reading them back.

const PICKED_TYPES = new Map(Object.entries({
  date: "2027-01-31", time: "14:30", "datetime-local": "2027-01-31T14:30", month: "2027-01", week: "2027-W05",
  color: "#336699", range: "a number within its range and steps",
}));

/** The field that a target stands for: itself, its label's, or the only one inside it. @param {Element} element @param {string} selector */
function fieldOf(element, selector) {
  const standIn = standInFor(element);
  if (standIn?.matches(selector)) return standIn;
  if (element.matches(selector)) return element;
  const labelled = element.closest("label")?.control;
  const inside = queryAll(selector, element);
  if (labelled?.matches(selector)) return labelled;
  if (inside.length === 1 || (inside.length && boxesFrom(inside[0]).length === inside.length)) return inside[0];
  // A widget keeps hidden fields beside the one that is used.
  const used = [editorFieldIn(element), ...inside.map(standInFor)].find((field) => field?.matches(selector));
  const others = inside.filter((field) => field !== used && isVisible(field) && field.ariaHidden !== "true" && !used?.contains(field));
  return used && !others.length ? used : element;
}

/** @param {Element} element @returns {element is HTMLInputElement | HTMLTextAreaElement} */
function isTextField(element) {
  return element instanceof HTMLTextAreaElement || (element instanceof HTMLInputElement && !/^(button|checkbox|radio|file|)$/.test(INPUT_ROLES[element.type] ?? "text"));
}

/** @param {Element} element */
function isEditable(element) {
  return isTextField(element) || hasEditContext(element) || (element instanceof HTMLElement && element.isContentEditable);
}

/** Whether the element lies in a calendar or list that hangs from the field which has the focus. @param {Element | null} element */
function hangsFromFocus(element) {
  const owner = focused();
  if (!owner || !isTextField(owner)) return false;
  const anchor = owner.getBoundingClientRect();
  return !!climb(element, (outer) => {
    const { top, bottom, left, right } = outer.getBoundingClientRect();
    const gap = Math.min(Math.abs(top - anchor.bottom), Math.abs(bottom - anchor.top));
    return gap < 20 && left < anchor.right && right > anchor.left && /absolute|fixed/.test(getComputedStyle(outer).position) && !holds(outer, owner) && !outer.matches(":modal, [aria-modal=true]");
  });
}

/** Fails if something lies over the field, other than its own decoration or a popup that moving the focus ends. @param {Element} field */
function requireUncovered(field) {
  try {
    clearPoint(field);
  } catch (error) {
    const box = field.getBoundingClientRect();
    const cover = elementAt(box.left + box.width / 2, box.top + box.height / 2);
    const wrapper = field.parentElement?.parentElement;
    const isDecoration = cover && wrapper?.contains(cover) && wrapper.clientHeight < 2 * box.height + 20 && cover.clientHeight <= wrapper.clientHeight;
    if (!isDecoration && !hangsFromFocus(cover)) throw error;
  }
}

/** @param {Element} element */
function requireEditable(element) {
  requireUsable(drawingOf(element) ?? element);
  if (isDisabled(element)) throw new Obstacle("disabled");
  if (!isEditable(element)) throw new Obstacle("not_editable", roleOf(element));
  if (element.matches("[readonly], [aria-readonly=true]")) throw new Obstacle("read_only");
}

/** @param {Element} element */
function announceChange(element) {
  watchTimers(() => {
    element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
    element.dispatchEvent(new Event("change", { bubbles: true }));
  });
}

/** @param {HTMLElement} field */
function requireFocus(field) {
  const active = focused();
  if (!active || !holds(active, field) || !isEditable(active)) throw new Obstacle("focus");
}

/** Gives the field the focus, with all its text selected. @param {HTMLElement} field */
function selectContent(field) {
  field.focus();
  if (isTextField(field)) field.select();
  else getSelection()?.selectAllChildren(field);
  requireFocus(field);
}

/** Readies a field for new text. @param {number} ref @param {string} text @returns {ReturnType<typeof beginPlainFill> | "editor"} */
function beginFill(ref, text) {
  const field = /** @type {HTMLElement} */ (unchangedElement(ref));
  if (!isCodeEditor(field)) return beginPlainFill(field, text);
  requireEditable(field);
  requireUncovered(drawingOf(field) ?? field);
  field.focus();
  requireFocus(field);
  return "editor";
}

/** A field with a picker, or a row of boxes, is set outright. @param {HTMLElement} field @param {string} text @returns {"set" | "selected" | Promise<"set">} */
function beginPlainFill(field, text) {
  requireEditable(field);
  requireUncovered(field);
  const boxes = [...text].length > 1 ? boxesFrom(field) : [];
  spreadOver.delete(field);
  if (boxes.length) return spread(boxes, text);
  if (field instanceof HTMLInputElement && (PICKED_TYPES.has(field.type) || field.type === "number")) {
    const trial = /** @type {HTMLInputElement} */ (field.cloneNode());
    trial.value = text;
    const isSame = field.type === "range" ? Number(trial.value) === Number(text) : trial.value.replace("T", " ") === text.replace("T", " ") || trial.value === text.toLowerCase();
    if (!isSame) throw new Obstacle("invalid", `write it like ${PICKED_TYPES.get(field.type) ?? "12.5"}`);
    if (field.type !== "number") {
      if (text && !trial.validity.valid) throw new Obstacle("invalid", trial.validationMessage);
      field.focus();
      field.value = text;
      announceChange(field);
      return "set";
    }
  }
  selectContent(field);
  return "selected";
}

/** Focus and insertion happen in one task, so that the page cannot move the focus in between. @param {number} ref @param {string} value */
async function insertSecret(ref, value) {
  const field = /** @type {HTMLElement} */ (unchangedElement(ref));
  for (const holder of [field, ...boxesFrom(field)]) {
    passwords.add(holder);
    // Keeps a secret in a plain field out of screenshots.
    if (!holder.matches("[type=password]")) holder.style.setProperty("-webkit-text-security", "disc");
  }
  const begun = beginPlainFill(field, value);
  if (begun === "selected") document.execCommand("insertText", false, value);
  await begun;
}

/** What a field holds now. @param {number} ref */
function fieldState(ref) {
  const element = elementOf(ref);
  return {
    value: (spreadOver.get(element) ?? [element]).map(rawValue).join(""),
    sent: element instanceof HTMLSelectElement ? element.value : null,
    checked: checkedState(element),
    isRadio: /radio/.test(ownRole(element)),
    offersChoices: element.matches("[role=combobox][aria-expanded=true]"),
  };
}

/** @param {number} ref @returns {string | null} what the focused field holds; null if it takes keys but no text */
function beginTyping(ref) {
  const element = elementOf(ref);
  if (!isEditable(element)) return null;
  requireEditable(element);
  spreadOver.delete(element);
  return rawValue(element);
}

/** @param {number} ref */
function isKeyCatcher(ref) {
  return catchesKeys(elementOf(ref)) || hasEditContext(elementOf(ref));
}

/** @param {number} ref @param {number} count @returns {boolean} whether it is a file input itself */
function takesFiles(ref, count) {
  const element = elementOf(ref);
  if (!(element instanceof HTMLInputElement && element.type === "file")) return false;
  if (isDisabled(element)) throw new Obstacle("disabled");
  if (count > 1 && !element.multiple) throw new Obstacle("invalid", "it takes one file");
  return true;
}
