// Modal dialogs, and what they leave within reach.

/** Whether a backdrop keeps the pointer from all the page around the dialog. @param {Element} dialog */
function hasBackdrop(dialog) {
  const { clientWidth, clientHeight } = document.documentElement;
  const [width, height] = [Math.min(clientWidth, innerWidth), Math.min(clientHeight, innerHeight)];
  const isBackdrop = (/** @type {Element} */ layer) => {
    const box = layer.getBoundingClientRect();
    const hasOwnText = squeeze(layer.textContent) !== (holds(layer, dialog) ? squeeze(dialog.textContent) : "");
    return box.width >= width - 20 && box.height >= height - 20 && /fixed|absolute/.test(getComputedStyle(layer).position) && !hasOwnText;
  };
  const hits = [[2, 2], [width - 22, 2], [2, height - 22], [width - 22, height - 22]].map(([x, y]) => elementAt(x, y));
  const isCovered = (/** @type {Element | null} */ hit) => !!hit && (isBackdrop(hit) || !!climb(hit, (outer) => holds(outer, dialog) && isBackdrop(outer)));
  // A toast may lie over one corner.
  return hits.filter(isCovered).length >= 3;
}

/** The open modal dialog that lies on top. */
function openModal() {
  const isModal = (/** @type {Element} */ dialog) => isVisible(dialog) && (dialog.matches(":modal, [aria-modal=true]") || hasBackdrop(dialog));
  const modals = [...document.querySelectorAll("dialog[open], [aria-modal=true], [role=dialog], [role=alertdialog]")].filter(isModal);
  return modals.findLast(isOnTop) ?? modals.at(-1) ?? null;
}

/** @param {Element} element */
function isOnTop(element) {
  const box = element.getBoundingClientRect();
  return holds(element, elementAt(box.left + box.width / 2, box.top + box.height / 2));
}

/** Whether an open modal dialog leaves the element usable: it is inside, or in a list that opened over it. @param {Element} element @param {Element | null} modal */
function isInFront(element, modal) {
  return !modal || holds(modal, element) || holds(element, modal) || isOnTop(element);
}

/** Whether the element is the dialog, a message, or a layer over the dialog. @param {Element} element @param {string} role @param {CSSStyleDeclaration} style @param {Element} modal */
function standsOut(element, role, style, modal) {
  if (element === modal || role === "alert" || role === "status") return true;
  return /fixed|absolute/.test(style.position) && !holds(element, modal) && isOnTop(element);
}
