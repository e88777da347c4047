// The rendered tree: shadow roots, visibility and rows. The files of this folder share one isolated world.

/** @type {WeakMap<Element, ShadowRoot>} */
const closedRoots = new WeakMap();
/** Elements with a pointer listener. @type {WeakSet<Element>} */
const listening = new WeakSet();
/** The protocol's id of each frame element. @type {WeakMap<Element, string>} */
const frameIds = new WeakMap();

/** @param {...Node} nodes closed shadow roots, and elements with listeners, which only the protocol can see */
function reveal(...nodes) {
  for (const node of nodes) {
    if (node instanceof ShadowRoot) closedRoots.set(node.host, node);
    else if (node instanceof Element) listening.add(node);
  }
}

/** @param {Element} element @param {string} id */
function adoptFrame(element, id) {
  frameIds.set(element, id);
}

/** @param {Element} element */
function shadowOf(element) {
  return element.shadowRoot ?? closedRoots.get(element);
}

/** The children as they are rendered. @param {Element} element @returns {Node[]} */
function childrenOf(element) {
  const assigned = element.localName === "slot" && element instanceof HTMLSlotElement && element.assignedNodes();
  if (assigned && assigned.length) return assigned;
  const children = [];
  for (let child = (shadowOf(element) ?? element).firstChild; child; child = child.nextSibling) children.push(child);
  return children;
}

/** @param {Element} element @returns {Element | null} */
function parentOf(element) {
  const parent = element.assignedSlot ?? element.parentNode;
  return parent instanceof ShadowRoot ? parent.host : parent instanceof Element ? parent : null;
}

/** The element or its nearest ancestor that passes. @param {Element | null} element @param {(e: Element) => unknown} test */
function climb(element, test) {
  while (element && !test(element)) element = parentOf(element);
  return element;
}

/** @param {Element} outer @param {Element | null} inner */
function holds(outer, inner) {
  return !!climb(inner, (element) => element === outer);
}

/** The scope and every shadow root below it. @param {Document | Element} scope */
function rootsIn(scope) {
  /** @type {(Document | Element | ShadowRoot)[]} */
  const roots = [scope];
  const own = scope instanceof Element && shadowOf(scope);
  if (own) roots.push(own);
  for (const root of roots) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT);
    while (walker.nextNode()) {
      const shadow = shadowOf(/** @type {Element} */ (walker.currentNode));
      if (shadow) roots.push(shadow);
    }
  }
  return roots;
}

/** @param {string} selector @param {Document | Element} [scope] */
function queryAll(selector, scope = document) {
  return rootsIn(scope).flatMap((root) => [...root.querySelectorAll(selector)]);
}

/** @param {number} x @param {number} y */
function elementAt(x, y) {
  let element = document.elementFromPoint(x, y);
  for (let inner; element && (inner = shadowOf(element)?.elementFromPoint(x, y)) && inner !== element; ) element = inner;
  return element;
}

function focused() {
  let element = document.activeElement;
  for (let inner; element && (inner = shadowOf(element)?.activeElement); ) element = inner;
  return element;
}

/** Soft hyphens and direction marks, which a reader does not see. */
const INVISIBLE = /[\u00ad\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;

/** @param {string | null | undefined} text */
function squeeze(text) {
  return text ? text.replace(INVISIBLE, "").replace(/[\s\u200b]+/g, " ").trim() : "";
}

/** The form in which names compare. @param {string} text */
function folded(text) {
  return squeeze(text).toLowerCase().replace(/[‘’]/g, "'").replace(/[“”]/g, '"').replace(/[\s:*]+$/, "") || squeeze(text);
}

/** Whether the element takes room and is not made invisible. @param {Element} element */
function isShown(element) {
  const box = element.getBoundingClientRect();
  if (box.width > 0 && box.height > 0) return element.checkVisibility({ visibilityProperty: true });
  const display = getComputedStyle(element).display;
  const spills = display === "contents" || (display !== "none" && getComputedStyle(element).overflow === "visible");
  return spills && [...element.children].some(isShown);
}

/** Each read of a computed style costs, so what a kind of box cannot have is not read. @param {string} display */
function canFloat(display) {
  return !display.startsWith("inline") && !display.startsWith("table-");
}

/** Whether the box cuts off what does not fit. @param {CSSStyleDeclaration} style @param {string} display */
function clipsContent(style, display) {
  return display !== "inline" && display !== "contents" && style.overflow !== "visible";
}

/** Whether a style hides the element and all in it from the eye. @param {Element} element @param {CSSStyleDeclaration} style */
function isConcealed(element, style, display = style.display, clips = clipsContent(style, display)) {
  if (style.opacity === "0") return true;
  const position = canFloat(display) ? style.position : "static";
  const floats = position === "absolute" || position === "fixed";
  if ((!floats && !clips) || element === document.body || element === document.documentElement) return false;
  const box = element.getBoundingClientRect();
  if ((clips || style.clip !== "auto") && (box.width <= 1 || box.height <= 1)) return true;
  if (!floats || !box.width || !box.height) return false;
  if (style.clip === "rect(0px, 0px, 0px, 0px)") return true;
  if (position === "fixed") return box.right <= 0 || box.bottom <= 0 || box.left >= innerWidth || box.top >= innerHeight;
  const isOutside = box.right + scrollX <= 0 || box.bottom + scrollY <= 0;
  return isOutside && !climb(parentOf(element), (pane) => pane !== document.scrollingElement && (pane.scrollTop || pane.scrollLeft));
}

/** Whether a person can see the element. @param {Element} element */
function isVisible(element) {
  return isShown(element) && !climb(element, (outer) => isConcealed(outer, getComputedStyle(outer)));
}

/** @param {CSSStyleDeclaration} style */
function isPushedAside(style) {
  return parseFloat(style.textIndent) < -999;
}

/** Whether the element's own text is readable. @param {Element} element @param {CSSStyleDeclaration} style @param {string} usualColor */
function isLegible(element, style, usualColor, isIndented = isPushedAside(style)) {
  if (style.visibility !== "visible" || parseFloat(style.fontSize) < 3 || isIndented) return false;
  const color = style.color;
  if (color === usualColor) return true;
  if (color.endsWith(", 0)") && color.startsWith("rgba")) return element instanceof SVGElement || style.backgroundClip === "text";
  return color !== backdropOf(element, style) || element instanceof SVGElement || mayLieOnPicture(element);
}

/** Holds for one call from outside. @type {string | null} */
let bodyColor = null;

/** The colour of the page's text, which is legible wherever it stands. */
function usualColor() {
  if (bodyColor === null) queueMicrotask(() => (bodyColor = null));
  return (bodyColor ??= getComputedStyle(document.body ?? document.documentElement).color);
}

const CLEAR = "rgba(0, 0, 0, 0)";
/** Holds for one call from outside, since styles may change between two. @type {Map<Element, string> | null} */
let backdrops = null;

/** The nearest background colour. @param {Element} element @param {CSSStyleDeclaration} style @returns {string} */
function backdropOf(element, style) {
  const own = style.backgroundColor;
  if (own !== CLEAR) return own;
  const parent = parentOf(element);
  if (!parent) return matchMedia("(prefers-color-scheme: dark)").matches ? "" : "rgb(255, 255, 255)";
  if (!backdrops) queueMicrotask(() => (backdrops = null));
  const behind = (backdrops ??= new Map()).get(parent) ?? backdropOf(parent, styleOf(parent));
  backdrops.set(parent, behind);
  return behind;
}

/** Whether a picture may come between the element and its backdrop. @param {Element | null} element @returns {boolean} */
function mayLieOnPicture(element) {
  if (!element) return false;
  const style = getComputedStyle(element);
  // Positioned text may lie over a picture that is no ancestor of it.
  return style.backgroundImage !== "none" || (style.backgroundColor === CLEAR && (style.position !== "static" || mayLieOnPicture(parentOf(element))));
}

/** @param {Element} element */
function isDisabled(element) {
  return !!climb(element, (outer) => outer.matches(":disabled:not(fieldset), [aria-disabled=true], [inert]"));
}

/** @param {Element} element */
function scrolls(element) {
  return /auto|scroll/.test(getComputedStyle(element).overflowY) && element.clientHeight > 20 && element.scrollHeight > element.clientHeight + 4;
}

/** Whether a neighbour was made from the same template. @param {Element} element */
function hasLikeSibling(element) {
  const pattern = (/** @type {Element} */ item) =>
    [item.getAttribute("class")?.match(/\S+/), item.firstElementChild?.localName, item.getAttribute("id")?.replace(/\d+/g, "").slice(0, 3)].join();
  const isLike = (/** @type {Element | null} */ other) => other?.localName === element.localName && pattern(other) === pattern(element);
  return isLike(element.previousElementSibling) || isLike(element.nextElementSibling);
}

/** The table row, list item or repeated card around an element. @param {Element} element */
function rowOf(element) {
  const marked = element.closest("tr, li, [role=row], [role=listitem], [role=option], [role=treeitem]");
  if (marked) return marked;
  let card = null;
  let outer = /** @type {Element | null} */ (element);
  for (let depth = 0; outer && outer !== document.body && depth < 6; outer = parentOf(outer), depth++) {
    if (!hasLikeSibling(outer)) continue;
    // Like buttons stand side by side within a row, so the row is the nearest repeat that has other text too.
    if (outer !== element && cellsOf(outer, element, 1).length) return outer;
    if (depth === 0 && !element.matches("button, input, select, textarea")) card = outer;
  }
  return card;
}

/** Whether the element stresses a part of the words around it. @param {Element | null} element */
function isHighlight(element) {
  if (!element || !/^(mark|b|strong|em)$/.test(element.localName)) return false;
  return element.localName === "mark" || [element.previousSibling, element.nextSibling].some((node) => node instanceof Text && /\p{L}/u.test(node.data));
}

/** The separate texts of a row, outside `except` and any button. @param {Element} row @param {Element | null} except @param {number} most */
function cellsOf(row, except, most) {
  /** @type {string[]} */
  const cells = [];
  const collect = (/** @type {Element} */ element) => {
    if (element === except || /^(script|style|select|textarea|button)$/.test(element.localName)) return;
    // A search highlights part of a word; the cell is still one text.
    const isWhole = isHighlight(element.firstElementChild) && !element.contains(except);
    for (const node of isWhole ? [new Text(element.textContent)] : childrenOf(element)) {
      if (cells.length >= most) return;
      if (node instanceof Element) collect(node);
      else if (node instanceof Text && /\S/.test(node.data)) cells.push(squeeze(node.wholeText));
    }
  };
  collect(row);
  return cells;
}

/** Menus, toolbars and the page's own header and footer. Their items are controls, not records. */
const FURNITURE = "nav, aside, [role=navigation], [role=menu], [role=menubar], [role=tablist], [role=toolbar], body > header, body > footer";

/** The elements in the order on screen, where styles place them in another than that of the markup. @param {Element[]} elements */
function inScreenOrder(elements) {
  const isPlaced = (/** @type {Element} */ element) => {
    const { position, order } = getComputedStyle(element);
    return position === "absolute" || order !== "0" || /reverse/.test(getComputedStyle(parentOf(element) ?? element).flexDirection);
  };
  const ends = elements.length > 1 ? [elements[0], elements[elements.length - 1]] : [];
  if (!ends.some((end) => isPlaced(end) || isPlaced(end.closest("[role=row]") ?? end))) return elements;
  const leftward = getComputedStyle(elements[0]).direction === "rtl" ? -1 : 1;
  const boxes = elements.map((element) => ({ element, box: element.getBoundingClientRect() }));
  boxes.sort((a, b) => (Math.abs(a.box.top - b.box.top) > 4 ? a.box.top - b.box.top : leftward * (a.box.left - b.box.left)));
  return boxes.map(({ element }) => element);
}

/** The children in the order on screen. @param {Element} element @param {CSSStyleDeclaration} style @param {string} display @returns {Node[]} */
function childrenOnScreen(element, style, display) {
  const children = childrenOf(element);
  const [first, last] = children.length > 1 && display !== "inline" ? [element.firstElementChild, element.lastElementChild] : [];
  if (!first || !last || first === last) return children;
  // A virtual list says in each item's own style where that stands.
  const isPlaced = (/** @type {Element} */ item) => /\b(top|transform):/.test(item.getAttribute("style") ?? "");
  const isArranged = display.endsWith("flex") || display.endsWith("grid");
  if (!isArranged && !(isPlaced(first) && isPlaced(last) && hasLikeSibling(first))) return children;
  if (children.some((node) => node instanceof Text && /\S/.test(node.data))) return children;
  const items = children.filter((node) => node instanceof Element);
  if (!isArranged) return inScreenOrder(items);
  const ordered = items.map((item) => ({ item, order: Number(getComputedStyle(item).order) })).sort((a, b) => a.order - b.order).map(({ item }) => item);
  return display.endsWith("flex") && style.flexDirection.endsWith("reverse") ? ordered.reverse() : ordered;
}

/** The row around the element, if it is one of several like records, and has data beside the element. @param {Element} element */
function recordOf(element) {
  const inner = rowOf(element);
  const row = inner && !cellsOf(inner, element.closest("label") ?? element, 1).length ? element.closest("tr, [role=row]") : inner;
  if (!row || row.localName === "fieldset" || row.closest(FURNITURE) || !cellsOf(row, element.closest("label") ?? element, 1).length) return null;
  const isTwin = (/** @type {Element | null} */ other) => other?.localName === row.localName && !!(element === row || other.querySelector(element.localName));
  return isTwin(row.previousElementSibling) || isTwin(row.nextElementSibling) ? row : null;
}

/** Whether the element lies in a dialog or a banner, over the page. @param {Element} element */
function isInLayer(element) {
  return !element.closest(FURNITURE) && !!climb(element, (outer) => /dialog/.test(ownRole(outer)) || getComputedStyle(outer).position === "fixed");
}
