// The box that a custom list draws around its field, and the choices that it shows there.

/** The box that a person takes for the list. Its text field may be a sliver, or out of sight. @param {Element} list */
function shellOf(list) {
  if (!(list instanceof HTMLInputElement) || ownRole(list) !== "combobox") return list;
  const isOwn = (/** @type {Element} */ outer) => !outer.matches("body, form") && [...outer.querySelectorAll("input, select, textarea, label")].every((inner) => inner === list || !isShown(inner));
  /** @type {Element | null} */
  let outer = list;
  for (let depth = 0; outer && depth < 7 && isOwn(outer); outer = parentOf(outer), depth++) {
    // Some draw the outline with an empty fieldset, for the notch that its legend leaves.
    if (parseFloat(getComputedStyle(outer.querySelector(":scope > fieldset") ?? outer).borderBottomWidth)) return outer;
  }
  return list.parentElement && isOwn(list.parentElement) ? list.parentElement : list;
}

/** Whether the middle of one element lies within the other. @param {Element} element @param {Element} other */
function liesOver(element, other) {
  const [box, { left, right, top, bottom }] = [element.getBoundingClientRect(), other.getBoundingClientRect()];
  const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
  return x >= left && x <= right && y >= top && y <= bottom;
}

/** Whether the element is drawn in the list's own box, and is not of the options that open from it. @param {Element} element @param {Element} list */
function liesInShell(element, list) {
  const shell = shellOf(list);
  if (ownRole(list) !== "combobox" || !holds(shell, element) || !liesOver(element, shell)) return false;
  // Options may open in the flow of the box. They are chips only where a native list there says that they are chosen.
  const option = element.closest(`${OPTIONS}, [role=listbox]`);
  return !option || !shell.contains(option) || !!replacedBy(list);
}

/** The texts in the list's own box: its choice, its chips or its placeholder. @param {Element} list */
function textsShownBy(list) {
  const walker = document.createTreeWalker(shellOf(list), NodeFilter.SHOW_TEXT);
  /** @type {Text[]} */
  const texts = [];
  for (let node; (node = walker.nextNode()); ) {
    const parent = node.parentElement;
    if (!(node instanceof Text) || !parent || !/[\p{L}\p{N}]/u.test(node.data) || parent.closest("option, legend")) continue;
    if (isVisible(parent) && isLegible(parent, getComputedStyle(parent), "") && liesInShell(parent, list)) texts.push(node);
  }
  return texts;
}

/** The cross that takes a chip away. @param {Element} chip */
function removerOf(chip) {
  const parts = queryAll("*", chip).filter(isVisible);
  const isCross = (/** @type {Element} */ part) => !/[\p{L}\p{N}]/u.test(part.textContent) && getComputedStyle(part).cursor === "pointer" && !part.matches("img, svg *");
  return parts.findLast((part) => ownRole(part) === "button") ?? parts.findLast(isCross) ?? null;
}

/**
 * The chips of a list: the one that shows a text known to be chosen, and the siblings that are made like it.
 * @param {Element} list @param {(text: string) => boolean} isChoice
 */
function chipsOf(list, isChoice) {
  const texts = textsShownBy(list);
  const known = texts.find(({ data }) => isChoice(data));
  const textsIn = (/** @type {Element} */ element) => texts.filter((text) => element.contains(text)).map(({ data }) => squeeze(data));
  const isApart = (/** @type {Element} */ element) => !element.contains(list) && !element.querySelector("input, textarea");
  /** @type {Element[]} */
  let chips = [];
  for (let own = known?.parentElement; own?.parentElement && isApart(own); own = own.parentElement) {
    const { localName, classList } = own;
    const isLike = (/** @type {Element} */ other) => other.localName === localName && other.classList[0] === classList[0] && isApart(other) && textsIn(other).length;
    // Two bare spans are rather the parts of one choice.
    const like = classList.length || localName === "li" || removerOf(own) ? [...own.parentElement.children].filter(isLike) : [own];
    if (like.length > 1 || chips.length < 2) chips = like;
  }
  return chips.map((element) => ({ element, texts: textsIn(element) }));
}
