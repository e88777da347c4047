// A code that is entered in a row of boxes, one character in each.

/** The boxes over which each first box's text was spread. @type {WeakMap<Element, HTMLInputElement[]>} */
const spreadOver = new WeakMap();

/** @param {Element} element @returns {element is HTMLInputElement} */
function isCharacterBox(element) {
  return element instanceof HTMLInputElement && isTextField(element) && element.matches("[maxlength='1'], [size='1']:not([role=combobox])");
}

/** The row of boxes that begins with this one; empty if there is none. @param {Element} first */
function boxesFrom(first) {
  const inputsIn = (/** @type {Element} */ outer) => queryAll("input", outer).filter(isShown);
  const row = isCharacterBox(first) ? climb(first, (outer) => inputsIn(outer).length > 1) : null;
  // A long code is drawn in several groups.
  const whole = row && (climb(row, (outer) => !inputsIn(parentOf(outer) ?? outer).every(isCharacterBox) || outer.matches("form, body")) ?? row);
  const boxes = whole ? inputsIn(whole).filter(isCharacterBox) : [];
  return boxes.length > 2 && boxes[0] === first ? boxes : [];
}

/** @param {HTMLInputElement[]} boxes @param {string} text @returns {Promise<"set">} */
async function spread(boxes, text) {
  const characters = [...text].length === boxes.length ? [...text] : [...text.replace(/[\s-]/g, "")];
  if (characters.length !== boxes.length) throw new Obstacle("invalid", `it takes ${boxes.length} characters, one in each box`);
  spreadOver.set(boxes[0], boxes);
  for (const [index, box] of boxes.entries()) {
    // The page enables or redraws the next box once it has seen the last.
    if (index) await hop();
    selectContent(box);
    document.execCommand("insertText", false, characters[index]);
  }
  return "set";
}
