// One walk over the rendered page: its visible text in reading order, with each control marked.

const UNRENDERED = new Set(["script", "style", "template", "noscript", "head", "title", "datalist", "defs", "desc"]);
const LISTS = new Set(["ul", "ol", "table", "tbody", "body", "html"]);
const HOSTS = new Set(["div", "span", "section", "article", "aside", "main", "nav", "header", "footer", "p", "body"]);
/** A line that stands for a frame begins with this. */
const FRAME_MARK = "\u0001";

/** The spaces before and after a control's mark, which punctuation next to it does without. */
const [BEFORE, AFTER] = ["\u0002", "\u0003"];

/** Elements that may hide a closed shadow root, to be asked about once. @type {Element[]} */
let possibleHosts = [];
/** @type {WeakSet<Element>} */
const askedHosts = new WeakSet();

function takePossibleHosts() {
  return possibleHosts.splice(0);
}

/** @typedef {{muted: boolean, pointer: boolean}} Context */
/** What was read of an element already. @typedef {{tag: string, role: string, style: CSSStyleDeclaration, display: string, clips: boolean}} Box */

class Walk {
  /** @type {string[]} */
  lines = [];
  /** An element on each line, to tell later which lines are on screen. @type {Element[]} */
  anchors = [];
  line = "";
  /** @type {Element} */
  anchor = document.documentElement;
  controls = 0;
  /** @type {Element | null} */
  lastControl = null;
  usualColor = getComputedStyle(document.body ?? document.documentElement).color;

  /** @param {Element} root */
  constructor(root) {
    this.root = root;
    this.visit(root, { muted: false, pointer: false });
    this.flush();
  }

  /** @param {string} text @param {Element} element */
  add(text, element) {
    if (!this.line) this.anchor = element;
    if (this.line || /\S/.test(text)) this.line += text;
  }

  flush() {
    if (!this.line) return;
    const joined = this.line.includes(BEFORE) ? this.line.replace(/\u0002(?<=[“‘(["'].)|\u0003(?=[”’)\]"'.,;:!?])/g, "") : this.line;
    const line = joined.replace(INVISIBLE, "").replace(/[\s\u0001-\u0003]{2,}|[^\S ]|[\u0001-\u0003]/g, " ").trim();
    this.line = "";
    if (line) this.push(line, this.anchor);
  }

  /** @param {string} line @param {Element} element */
  push(line, element) {
    this.lines.push(line);
    this.anchors.push(element);
  }

  /** Takes back the lines from `start` on. @param {number} start */
  takeFrom(start) {
    this.flush();
    this.anchors.length = start;
    return this.lines.splice(start);
  }

  /** @param {Element} element @param {string} role @param {string} [name] */
  mark(element, role, name = nameOf(element, role)) {
    this.controls++;
    this.lastControl = element;
    return `${role}${name && ` "${name}"`} @e${refFor(element, name)}${stateOf(element, role, element === this.root)}`;
  }

  /** @param {Element} element @param {Context} context */
  visit(element, context) {
    const tag = element.localName;
    if (UNRENDERED.has(tag)) return;
    const style = getComputedStyle(element);
    const display = style.display;
    if (display === "none") return;
    if (tag === "br") return this.flush();
    const role = ownRole(element);
    // A transparent checkbox or file input often lies over its own picture.
    const isOverlay = (tag === "input" || tag === "select") && !standInFor(element) && isShown(element) && !labelsOf(element).some(isVisible);
    const clips = clipsContent(style, display);
    if (isConcealed(element, style, display, clips) && !(isOverlay && style.opacity === "0" && role !== "textbox")) return;
    const isBlock = !display.startsWith("inline") && display !== "contents";
    if (isBlock) this.flush();
    else if (display !== "inline") this.add(" ", element);

    if (tag === "iframe" || tag === "frame") this.frame(element);
    else if (WIDGETS.has(role) && (role !== "listbox" || tag === "select")) this.control(element, role, style, context);
    else if (role === "canvas" && isShown(element)) this.add(` ${this.mark(element, role)} `, element);
    else if (tag === "label" && element instanceof HTMLLabelElement && element.control) this.label(element, element.control, style, context);
    else this.container(element, { tag, role, style, display, clips }, context);

    if (isBlock) this.flush();
    else if (display !== "inline") this.add(" ", element);
  }

  /** @param {Element} element */
  frame(element) {
    this.flush();
    if (isShown(element) && frameIds.has(element)) this.push(FRAME_MARK + frameIds.get(element), element);
    this.controls++;
  }

  /** @param {Element} element @param {string} role @param {CSSStyleDeclaration} style @param {Context} context */
  control(element, role, style, context) {
    if (style.visibility !== "visible" || (role !== "link" && !isShown(element))) return;
    // A link that is all of its tab or menu item is not a second control.
    const outer = context.muted && role === "link" ? this.lastControl : null;
    if (outer?.contains(element) && squeeze(contentOf(outer)) === squeeze(contentOf(element))) return;
    const isField = FIELDS.has(role) || /^(checkbox|radio|switch)$/.test(role);
    if (isField) this.flush();
    this.add(BEFORE + this.mark(element, role) + AFTER, element);
    if (isField) this.flush();
    if (!element.firstChild || /^(select|textarea)$/.test(element.localName) || role === "textbox") return;
    // The content is the name, unless a label stands in its place.
    const isNamedOtherwise = !FIELDS.has(role) && element.hasAttribute("aria-label") && !folded(nameOf(element)).includes(folded(contentOf(element)));
    if (isNamedOtherwise || element.firstElementChild) this.children(element, style, { muted: context.muted || !isNamedOtherwise, pointer: true });
  }

  /** @param {Element} element @param {Box} box @param {Context} context */
  container(element, { tag, role, style, display, clips }, context) {
    const cursor = style.cursor;
    const grabs = cursor === "move" || cursor === "grab";
    const pointer = cursor === "pointer" && !LISTS.has(tag);
    const isMarked = element.hasAttributes();
    const isDraggable = (isMarked && element.getAttribute("draggable") === "true") || (grabs && !context.pointer);
    const isInviting = isDraggable || (pointer && !context.pointer);
    const mayClick = isInviting || ((listening.has(element) || (isMarked && element.getAttribute("tabindex") === "0" && !element.firstChild)) && !LISTS.has(tag) && !context.muted);
    const inner = { muted: context.muted, pointer: pointer || grabs };
    const level = role === "heading" ? Number(element.getAttribute("aria-level") ?? tag[1]) || 2 : 0;
    const announcement = level ? "#".repeat(Math.min(level, 6)) : /^(alert|dialog|alertdialog)$/.test(role) ? `${role}:` : "";
    if (announcement) this.flush();
    const before = { lines: this.lines.length, line: this.line, controls: this.controls };

    if (role === "img" && !context.muted && !mayClick) this.picture(element);
    if (clips && element !== document.documentElement && scrolls(element)) this.pane(element);

    if (role === "row") this.row(element, inner);
    else if (display === "inline" || style.contentVisibility !== "hidden") this.children(element, style, inner);
    if (mayClick && style.visibility === "visible" && !announcement.endsWith(":")) this.clickable(element, isDraggable ? "draggable" : "clickable", isInviting, before);
    if (announcement) this.prefix(before.lines, announcement);
  }

  /** @param {Element} element */
  picture(element) {
    const name = squeeze(element.getAttribute("alt") ?? element.getAttribute("aria-label"));
    if (name && isShown(element)) this.add(` img "${name}" `, element);
  }

  /** @param {Element} element */
  pane(element) {
    const share = Math.round((100 * element.scrollTop) / (element.scrollHeight - element.clientHeight));
    if (!ownRole(element)) givenRoles.set(element, "pane");
    this.flush();
    this.push(`${this.mark(element, "pane", nameOf(element))} scrolled ${share}%`, element);
  }

  /** @param {HTMLLabelElement} label @param {HTMLElement} control @param {CSSStyleDeclaration} style @param {Context} context */
  label(label, control, style, context) {
    const role = ownRole(control);
    const isDrawn = isVisible(control);
    const standsIn = !isDrawn && /^(checkbox|radio|switch|file|combobox)$/.test(role) && labelsOf(control).find(isVisible) === label && !standInFor(control);
    if (standsIn && (role !== "combobox" || isShown(control))) {
      this.flush();
      this.push(this.mark(control, role), label);
    }
    const isName = (isDrawn || (standsIn && role !== "combobox")) && WIDGETS.has(role) && nameOf(control).includes(squeeze(contentOf(label)));
    this.children(label, style, { muted: context.muted || isName, pointer: true });
  }

  /** @param {Element} element @param {CSSStyleDeclaration} style @param {Context} context */
  children(element, style, context) {
    const shadow = shadowOf(element);
    if (shadow) watchChanges(shadow);
    else if (mayHideRoot(element)) {
      askedHosts.add(element);
      possibleHosts.push(element);
    }
    const isClosed = element.localName === "details" && !element.hasAttribute("open");
    /** @type {boolean | undefined} */
    let legible;
    for (const child of childrenOf(element)) {
      if (child.nodeType === Node.ELEMENT_NODE) {
        const inner = /** @type {Element} */ (child);
        if (!isClosed || inner.localName === "summary") this.visit(inner, context);
      } else if (child.nodeType === Node.TEXT_NODE && !context.muted && !isClosed) {
        const text = /** @type {Text} */ (child).data;
        if (!this.line && !/\S/.test(text)) continue;
        if (!(legible ??= isLegible(element, style, this.usualColor))) continue;
        if (!text.includes("\n") || style.whiteSpaceCollapse === "collapse") this.add(text, element);
        else text.split("\n").forEach((part, index) => (index && this.flush(), this.add(part, element)));
      }
    }
  }

  /** One line for a row of data; a row that only lays out the page keeps its lines. @param {Element} element @param {Context} context */
  row(element, context) {
    this.flush();
    const start = this.lines.length;
    /** @type {number[]} */
    const ends = [];
    for (const cell of childrenOf(element)) {
      if (!(cell instanceof Element)) continue;
      this.visit(cell, context);
      this.flush();
      if (this.lines.length > (ends.at(-1) ?? start) || cell.checkVisibility()) ends.push(this.lines.length);
    }
    const cells = ends.map((end, index) => this.lines.slice(ends[index - 1] ?? start, end));
    const isLayout = cells.some((cell) => cell.length > 4 || cell.some((line) => line[0] === FRAME_MARK || (cell.length > 1 && line.includes(this.cellBreak))));
    if (isLayout || !this.takeFrom(start).length) return;
    this.push(cells.map((cell) => cell.join(" ")).join(this.cellBreak).trim(), element);
  }

  get cellBreak() {
    return " | ";
  }

  /**
   * Gives a ref to an element that acts like a control without being one.
   * @param {Element} element @param {string} role @param {boolean} isInviting it shows that it can be used
   * @param {{lines: number, line: string, controls: number}} before
   */
  clickable(element, role, isInviting, before) {
    const endedEarlierLine = !!before.line && this.lines.length > before.lines;
    const added = this.lines.length - before.lines + Number(!!this.line) - Number(endedEarlierLine);
    const isPlain = this.controls === before.controls;
    const isSmall = isPlain && element.textContent.length < 300 && added <= (isInviting ? 3 : 1) + (element.querySelector("img") ? 1 : 0);
    const isBackdrop = !/\S/.test(element.textContent) && element.clientWidth * element.clientHeight > (innerWidth * innerHeight) / 2;
    // A listener on something large or busy serves its descendants.
    if ((!isSmall && !isInviting) || isBackdrop || !isShown(element)) return;
    const onlyWraps = role === "clickable" && this.controls === before.controls + 1 && this.lastControl && squeeze(contentOf(this.lastControl)) === squeeze(contentOf(element));
    if (onlyWraps) return;
    givenRoles.set(element, role);
    if (isSmall && ownRole(element) !== "row") {
      this.line = "";
      this.takeFrom(before.lines);
      this.line = before.line;
      this.add(` ${this.mark(element, role)} `, element);
    } else {
      const mark = `${role} @e${refFor(element)}`;
      this.controls++;
      if (!this.prefix(before.lines, mark)) this.push(mark, element);
    }
  }

  /** Puts a mark before a line of text, and returns whether there is one. @param {number} index @param {string} mark */
  prefix(index, mark) {
    this.flush();
    const isText = !!this.lines[index] && this.lines[index][0] !== FRAME_MARK;
    if (isText) this.lines[index] = `${mark} ${this.lines[index]}`;
    return isText;
  }
}

/** A custom element, or one that takes room with nothing in it. @param {Element} element */
function mayHideRoot(element) {
  const tag = element.localName;
  if (tag.includes("-")) return !askedHosts.has(element) && element.matches(":defined");
  if (!HOSTS.has(tag) || askedHosts.has(element)) return false;
  const first = element.firstElementChild;
  const isBare = first ? first === element.lastElementChild && first.localName !== "script" && !first.checkVisibility() : !/\S/.test(element.textContent);
  return (isBare || element.hasAttribute("id")) && element.getBoundingClientRect().height > 0;
}

/**
 * @param {number | null} ref the element to start from, or null for the whole document
 * @param {number | null} cap above this many characters, the lines on screen are listed too
 */
function snapshot(ref, cap) {
  const root = ref === null ? document.documentElement : elementOf(ref);
  if (ref === null) walkedAt = changeCount;
  const { lines, anchors } = root ? new Walk(root) : { lines: [], anchors: [] };
  const text = lines.join("\n");
  const isOnScreen = (/** @type {Element} */ anchor) => {
    const box = anchor.getBoundingClientRect();
    return box.bottom > 0 && box.top < innerHeight && box.height < 3 * innerHeight;
  };
  const onScreen = cap !== null && text.length > cap ? anchors.flatMap((anchor, index) => (isOnScreen(anchor) ? [index] : [])) : null;
  return { text, onScreen, title: document.title, mayHaveClosedRoots: possibleHosts.length > 0 };
}
