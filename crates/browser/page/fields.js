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
  return labelled?.matches(selector) ? labelled : inside.length === 1 ? inside[0] : element;
}

/** @param {Element} element @returns {element is HTMLInputElement | HTMLTextAreaElement} */
function isTextField(element) {
  return element instanceof HTMLTextAreaElement || (element instanceof HTMLInputElement && !/^(button|checkbox|radio|file|)$/.test(INPUT_ROLES[element.type] ?? "text"));
}

/** @param {Element} element */
function isEditable(element) {
  return isTextField(element) || (element instanceof HTMLElement && element.isContentEditable);
}

/** Fails if something other than the field's own decoration lies over it. @param {Element} field */
function requireUncovered(field) {
  try {
    clearPoint(field);
  } catch (error) {
    const box = field.getBoundingClientRect();
    const cover = elementAt(box.left + box.width / 2, box.top + box.height / 2);
    const wrapper = field.parentElement?.parentElement;
    const isDecoration = cover && wrapper?.contains(cover) && wrapper.clientHeight < 2 * box.height + 20 && cover.clientHeight <= wrapper.clientHeight;
    if (!isDecoration) throw error;
  }
}

/** @param {Element} element */
function requireEditable(element) {
  requireUsable(element);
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

/** Readies a field for new text. A field with a picker is set outright. @param {number} ref @param {string} text @returns {"set" | "selected"} */
function beginFill(ref, text) {
  const field = /** @type {HTMLElement} */ (unchangedElement(ref));
  requireEditable(field);
  requireUncovered(field);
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
  field.focus();
  if (isTextField(field)) field.select();
  else getSelection()?.selectAllChildren(field);
  const active = focused();
  if (!active || !holds(active, field) || !isEditable(active)) throw new Obstacle("focus");
  return "selected";
}

/** Focus and insertion happen in one task, so that the page cannot move the focus in between. @param {number} ref @param {string} value */
function insertSecret(ref, value) {
  const field = elementOf(ref);
  passwords.add(field);
  // Keeps a secret in a plain field out of screenshots.
  if (field instanceof HTMLElement && !field.matches("[type=password]")) field.style.setProperty("-webkit-text-security", "disc");
  if (beginFill(ref, value) === "selected") document.execCommand("insertText", false, value);
}

/** What a field holds now. @param {number} ref */
function fieldState(ref) {
  const element = elementOf(ref);
  return {
    value: rawValue(element),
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
  return rawValue(element);
}

/** Whether the field only collects keys for a terminal or an editor that draws its own text. @param {number} ref */
function isKeyCatcher(ref) {
  const field = elementOf(ref);
  return !isVisible(field) || field.getBoundingClientRect().width < 5;
}

/** @param {string[]} labels */
function listing(labels) {
  return labels.slice(0, 30).map((label) => JSON.stringify(label)).join(", ") + (labels.length > 30 ? `, and ${labels.length - 30} more` : "");
}

/** An option's label without the signs that indent it in a tree, such as "↳ Minutes". @param {string} label */
function undecorated(label) {
  return folded(label.replace(/^[\s\p{So}»›·—–-]+(?=\s)/u, ""));
}

/**
 * The one item that `wanted` names: by its exact label, then its value, then its label in any case.
 * @template T @param {T[]} items @param {string} wanted @param {(item: T) => string} labelOf @param {(item: T) => string | null} valueOf
 */
function theOne(items, wanted, labelOf, valueOf) {
  /** @type {((item: T) => boolean)[]} */
  const tests = [(item) => labelOf(item) === squeeze(wanted), (item) => valueOf(item) === wanted, (item) => folded(labelOf(item)) === folded(wanted), (item) => undecorated(labelOf(item)) === folded(wanted)];
  const fitting = tests.map((test) => items.filter(test)).find((found) => found.length) ?? [];
  if (fitting.length > 1) throw new Obstacle("options", listing(fitting.map((item) => `${labelOf(item)} (value ${valueOf(item)})`)));
  if (!fitting.length) throw new Obstacle("no_option", listing(items.map(labelOf)));
  return fitting[0];
}

/** @param {number} ref @param {string[]} wanted @returns {{expected: string, namesakes: number | null} | null} what it should now hold, and how often the page showed that text before; null if it is not a native list */
function selectNative(ref, wanted) {
  const list = unchangedElement(ref);
  if (!(list instanceof HTMLSelectElement)) return null;
  requireUsable(list);
  if (isVisible(list)) requireUncovered(list);
  const pick = (/** @type {string} */ text) => theOne([...list.options], text, (option) => squeeze(option.label), (option) => option.value);
  const isPhrase = !list.multiple || [...list.options].some((option) => folded(option.label) === folded(wanted.join(" ")));
  const chosen = (isPhrase ? [wanted.join(" ")] : wanted).map(pick);
  const locked = chosen.find((option) => option.matches(":disabled"));
  if (locked) throw new Obstacle("option_disabled", squeeze(locked.label));
  list.focus();
  if (list.multiple) for (const option of list.options) option.selected = chosen.includes(option);
  else list.selectedIndex = chosen[0].index;
  const expected = rawValue(list);
    const namesakes = list.options[0].value ? null : withText(expected, document, true).filter(isVisible).length;
  announceChange(list);
  return { expected, namesakes };
}

/** What was on screen before a list was opened. @type {Set<Element>} */
let shownBefore = new Set();

/** @param {Element} list @param {string} wanted */
function offered(list, wanted) {
  const root = /** @type {Document | ShadowRoot} */ (list.getRootNode());
  const ids = `${list.getAttribute("aria-controls")} ${list.getAttribute("aria-owns")}`.split(" ");
  const items = "[role=option], [role=menuitem], [role=menuitemradio], [role=treeitem]";
  const own = [list, ...ids.flatMap((id) => root.getElementById(id) ?? [])].flatMap((scope) => queryAll(items, scope)).filter(isVisible);
  if (own.length) return own;
  const isNew = (/** @type {Element} */ element) => !shownBefore.has(element) && isVisible(element);
  const lists = [() => queryAll(items), () => withText(wanted, document, true), () => queryAll("li")];
  return lists.values().map((find) => find().filter(isNew)).find((found) => found.length) ?? [];
}

/** Notes what is shown before a list opens. @param {number} ref @param {string} wanted */
function beginSelect(ref, wanted) {
  const list = unchangedElement(ref);
  requireUsable(list);
  const isPlainButton = list.matches("a[href], [type=submit], form button:not([type])") && !list.matches("[role=combobox], [aria-haspopup], [aria-expanded]");
  if (isPlainButton || checkedState(list) !== null) throw new Obstacle("not_list", roleOf(list));
  shownBefore = new Set([...queryAll("li, [role], input"), ...withText(wanted, document, true)].filter(isVisible));
  const isOpen = offered(list, wanted).length > 0;
  return { isOpen, text: rawValue(list) };
}

/** The field in which an open list is searched: the control itself, or one that it has just focused. @param {number} ref */
function searchField(ref) {
  const field = [elementOf(ref), focused()].find((element) => element && isTextField(element) && !element.readOnly && (element === elementOf(ref) || !shownBefore.has(element)));
  return field ? refFor(field) : null;
}

/** The chosen options of an open list for several, other than those wanted. @param {number} ref @param {string[]} wanted */
function otherChoices(ref, wanted) {
  const chosen = offered(elementOf(ref), wanted[0]).filter((option) => option.matches("[aria-multiselectable=true] [aria-selected=true]"));
  return chosen.filter((option) => !wanted.map(folded).includes(folded(nameOf(option)))).map((option) => refFor(option));
}

/** @param {number} ref @param {string} wanted */
function isListOpen(ref, wanted) {
  return offered(elementOf(ref), wanted).some((option) => /^(option|menuitem)/.test(ownRole(option))) || elementOf(ref).getAttribute("aria-expanded") === "true";
}

/** @param {number} ref @param {string} wanted */
function findOption(ref, wanted) {
  const options = offered(elementOf(ref), wanted);
  // A suggestion often adds detail after a comma, or its code in brackets.
  const head = (/** @type {Element} */ option) => folded(nameOf(option).split(/, | \(| [-–—] /)[0]) === folded(wanted) || folded(nameOf(option)).endsWith(` (${folded(wanted)})`);
  const isExact = options.some((option) => folded(nameOf(option)) === folded(wanted));
  const option = theOne(options, wanted, (item) => nameOf(item), (item) => (!isExact && head(item) ? wanted : item.getAttribute("data-value")));
  return { ref: refFor(option), label: nameOf(option), isChosen: option.closest("[aria-multiselectable=true]") !== null && option.matches("[aria-selected=true]") };
}

/** Whether a custom list now shows the option as its choice. @param {number} ref @param {number} optionRef @param {string[]} labels */
function showsChoice(ref, optionRef, labels) {
  const list = elementOf(ref);
  const option = refs.get(optionRef)?.element.deref();
  if (option?.isConnected && isVisible(option)) return option.matches("[aria-selected=true], [aria-checked=true]");
  const hasLabel = (/** @type {string} */ text) => labels.some((label) => folded(text).includes(folded(label)));
  const wrappers = [list.parentElement, list.parentElement?.parentElement, list.parentElement?.parentElement?.parentElement];
  return hasLabel(rawValue(list)) || wrappers.some((wrapper) => wrapper && wrapper !== document.body && hasLabel(wrapper.innerText));
}

/** @param {number} ref @param {number} count @returns {boolean} whether it is a file input itself */
function takesFiles(ref, count) {
  const element = elementOf(ref);
  if (!(element instanceof HTMLInputElement && element.type === "file")) return false;
  if (isDisabled(element)) throw new Obstacle("disabled");
  if (count > 1 && !element.multiple) throw new Obstacle("invalid", "it takes one file");
  return true;
}
