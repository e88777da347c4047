// One walk over the rendered page, which gives its tree: the visible text in the order on screen, and its controls.

const UNRENDERED = new Set(["script", "style", "template", "noscript", "head", "title", "datalist", "defs", "desc"]);
const LISTS = new Set(["ul", "ol", "table", "tbody", "body", "html"]);
/** @type {Map<string, GroupKind>} */
const GROUPS_OF_ROLES = new Map(Object.entries(/** @type {const} */ ({
  table: "table", grid: "table", treegrid: "table", list: "list", listitem: "item", alert: "alert", dialog: "dialog", alertdialog: "alertdialog",
})));
/** @type {Map<string, "strong" | "em" | "code">} */
const STYLES_OF_TAGS = new Map(Object.entries(/** @type {const} */ ({ b: "strong", strong: "strong", i: "em", em: "em", code: "code" })));
const PAGE_FURNITURE = "nav, aside, dialog, [role=navigation], [role=banner], [role=contentinfo], [role=search], [role=dialog], header:not(article *, main *), footer:not(article *)";

/**
 * What the tree is for. "controls" marks each control. "text" has only the words that a person sees. "prose" adds
 * their styles, links and pictures, and leaves out menus.
 * @typedef {"controls" | "text" | "prose"} Purpose
 */
/** `look` is how the text is drawn, if not plainly. @typedef {{pointer: boolean, look: Omit<Styled, "text"> | null, isBehind: boolean, inButton?: boolean}} Context */
/** What was read of an element already. @typedef {{tag: string, role: string, style: CSSStyleDeclaration, display: string, clips: boolean}} Box */

/** A computed style is live, and making one is a tenth of a walk, which every action repeats. @type {WeakMap<Element, CSSStyleDeclaration>} */
const styles = new WeakMap();

/** @param {Element} element */
function styleOf(element) {
  let style = styles.get(element);
  if (!style) styles.set(element, (style = getComputedStyle(element)));
  return style;
}

/** @param {Context} context @param {Omit<Styled, "text">} look @returns {Context} */
function withLook(context, look) {
  return { ...context, look: { ...context.look, ...look } };
}

class Walk extends TreeBuilder {
  controls = 0;
  /** @type {Element | null} */
  lastControl = null;
  /** The element whose text ended the line so far with a digit. @type {Element | null} */
  digitsOf = null;
  /** How many frames and rows of several cells there have been. */
  spreads = 0;
  /** The parts of each row of a grid that places its rows by index; null once the row is in the tree. @type {Map<Element, Element[] | null>} */
  placedRows = new Map();
  /** The cells by column, within a table that merges some. @type {Map<Element, Element[]> | null} */
  layout = null;
  /** The box in whose lines inline text stands. @type {{style: CSSStyleDeclaration, isIndented?: boolean} | null} */
  block = null;

  /** @param {Element} root @param {Purpose} purpose */
  constructor(root, purpose) {
    super();
    this.root = root;
    this.purpose = purpose;
    this.marksControls = purpose === "controls";
    this.usualColor = usualColor();
    this.modal = this.marksControls && root === document.documentElement ? openModal() : null;
    const walk = () => this.visit(root, { pointer: false, look: null, isBehind: !!this.modal });
    if (this.modal) this.group("behind", walk);
    else walk();
    this.flush();
  }

  /** @param {Element} element @param {string} role @param {string} [name] */
  mark(element, role, name = nameOf(element, role)) {
    this.controls++;
    this.lastControl = element;
    return controlOf(element, role, name, element === this.root);
  }

  /** @param {Element} element @param {Context} context */
  visit(element, context) {
    const tag = element.localName;
    if (UNRENDERED.has(tag)) return;
    const style = styleOf(element);
    const display = style.display;
    if (display === "none") return;
    if (tag === "br") return this.flush();
    const role = ownRole(element);
    if (role === "row" && tag !== "tr" && element !== this.root && this.takesOtherTurn(element, context)) return;
    if (!this.marksControls && element !== this.root && this.isBesideTheText(element, role, context)) return;
    // A transparent checkbox or file input often lies over its own picture.
    const isOverlay = (tag === "input" || tag === "select") && !standInFor(element) && isShown(element) && !labelsOf(element).some(isVisible);
    const clips = clipsContent(style, display);
    if (isConcealed(element, style, display, clips) && !(isOverlay && style.opacity === "0" && role !== "textbox")) return this.editorField(element);
    const box = { tag, role, style, display, clips };
    if (this.modal && context.isBehind && standsOut(element, role, style, this.modal)) this.group("front", () => this.box(element, box, { ...context, isBehind: false }));
    else this.box(element, box, context);
  }

  /** Whether the element is an icon, or in prose a menu. @param {Element} element @param {string} role @param {Context} context */
  isBesideTheText(element, role, context) {
    if (context.inButton && element.getAttribute("aria-hidden") === "true") return true;
    if (role === "button" && element.localName !== "input" && !/[\p{L}\p{N}]/u.test(element.textContent) && !element.querySelector("slot") && !shadowOf(element)) return true;
    return this.purpose === "prose" && (element.localName === "svg" || element.matches(PAGE_FURNITURE));
  }

  /** @param {Element} element @param {Box} box @param {Context} context */
  box(element, box, context) {
    const { tag, role, style, display } = box;
    const isBlock = !display.startsWith("inline") && display !== "contents";
    if (isBlock) this.flush();
    else if (display !== "inline") this.add(" ", element);
    const outer = this.block;
    if (display !== "inline") this.block = { style };

    if (tag === "iframe" || tag === "frame") this.frame(element);
    else if (WIDGETS.has(role) && (role !== "listbox" || tag === "select")) this.control(element, role, style, context);
    else if (role === "canvas" && this.marksControls && isShown(element)) this.add({ control: this.mark(element, role) }, element);
    else if (tag === "label" && this.marksControls && element instanceof HTMLLabelElement && element.control) this.label(element, element.control, style, context);
    else this.container(element, box, isBlock, context);

    this.block = outer;
    if (isBlock) this.flush();
    else if (display !== "inline") this.add(" ", element);
  }

  /** An editor's field is listed although it is concealed, by its own style or its wrapper's. @param {Element} concealed */
  editorField(concealed) {
    const field = concealed.firstElementChild ?? concealed;
    if (!this.marksControls || !drawingOf(field)) return;
    this.flush();
    this.push([{ control: this.mark(field, "textbox") }], field);
  }

  /** @param {Element} element */
  frame(element) {
    this.flush();
    const id = frameIds.get(element);
    if (id && isShown(element)) this.push({ frame: { id } }, element);
    this.controls++;
    this.spreads++;
  }

  /** @param {Element} element @param {string} role @param {CSSStyleDeclaration} style @param {Context} context */
  control(element, role, style, context) {
    if (style.visibility !== "visible" || (role !== "link" && !isShown(element))) return;
    const isField = FIELDS.has(role) || /^(checkbox|radio|switch)$/.test(role);
    const hasContent = (!!element.firstChild || !!shadowOf(element)) && !/^(select|textarea)$/.test(element.localName) && role !== "textbox";
    const isPushButton = role === "button" && element.localName === "input";
    if (!this.marksControls) {
      if (isPushButton) this.add(` ${element.getAttribute("value") ?? ""} `, element);
      // What a closed list shows is its value, and choosing a value does not make the page say it.
      if (hasContent && !FIELDS.has(role)) this.children(element, style, this.inControl(element, role, context));
      return;
    }
    // A link that is all of its tab or menu item is not a second control.
    const outer = context.look?.muted && role === "link" ? this.lastControl : null;
    if (outer?.contains(element) && squeeze(contentOf(outer)) === squeeze(contentOf(element))) return this.children(element, style, context);
    if (isField) this.flush();
    const control = this.mark(element, role);
    const isPlain = hasContent && !isField && squeeze(soleTextOf(element)) === control.name && control.name !== "";
    if (isPlain || isPushButton) control.shows = true;
    this.add({ control: isPlain && !control.states ? [role, control.name, control.ref, true] : control }, element);
    if (isField) this.flush();
    if (isPlain || !hasContent) return;
    // The content is the name, unless a label stands in its place.
    const isNamedOtherwise = !FIELDS.has(role) && element.hasAttribute("aria-label") && !folded(control.name).includes(folded(contentOf(element)));
    this.children(element, style, { ...(isNamedOtherwise ? context : withLook(context, { muted: true })), pointer: true });
  }

  /** @param {Element} element @param {string} role @param {Context} context @returns {Context} */
  inControl(element, role, context) {
    if (this.purpose === "prose" && element instanceof HTMLAnchorElement && element.href) return withLook(context, { href: element.href });
    return role === "button" ? { ...context, inButton: true } : context;
  }

  /** @param {Element} element @param {Box} box @param {boolean} isBlock @param {Context} outer */
  container(element, box, isBlock, outer) {
    const { tag, role, style } = box;
    let context = !outer.look?.struck && isStruck(style) ? withLook(outer, { struck: successorsOf(element).length ? "replaced" : "out" }) : outer;
    const emphasis = this.purpose === "prose" && !this.isVerbatim && STYLES_OF_TAGS.get(tag);
    if (emphasis) context = withLook(context, { [emphasis]: true });
    const kind = this.kindOf(element, tag, role, isBlock);
    if (kind) this.group(kind, () => this.content(element, box, kind, context));
    else this.content(element, box, kind, context);
  }

  /** @param {Element} element @param {string} tag @param {string} role @param {boolean} isBlock @returns {GroupKind | undefined} */
  kindOf(element, tag, role, isBlock) {
    if (role === "heading") return { heading: Math.min(Number(element.getAttribute("aria-level") ?? tag[1]) || 2, 6) };
    if (!role) return this.purpose !== "prose" ? undefined : tag === "pre" ? "code" : tag === "blockquote" ? "quote" : undefined;
    const kind = tag === "ol" && role === "list" ? "numbered" : GROUPS_OF_ROLES.get(role);
    return isBlock || /alert|dialog|table/.test(role) ? kind : undefined;
  }

  /** @param {Element} element @param {Box} box @param {GroupKind | undefined} kind @param {Context} context */
  content(element, { tag, role, style, display, clips }, kind, context) {
    const offer = this.marksControls && !(kind && /alert|dialog/.test(role)) ? offerOf(element, tag, style, context) : null;
    const inner = !offer || offer.pointer === context.pointer ? context : { ...context, pointer: offer.pointer };
    const before = offer?.role ? { ...this.place(), controls: this.controls } : null;
    const { layout, isVerbatim } = this;
    if (tag === "table") this.layout = element.querySelector("th") && element.querySelector("[rowspan], [colspan]") ? layoutOf(element) : null;
    if (kind === "code") this.isVerbatim = true;

    if (role === "img" && !context.look?.muted && !before) this.picture(element);
    if (clips && this.marksControls && element !== document.documentElement && scrolls(element)) this.pane(element);
    if (role === "row") this.row(element, inner);
    else if (display === "inline" || style.contentVisibility !== "hidden") this.children(element, style, inner, display);
    if (offer && before && style.visibility === "visible") this.clickable(element, offer.role, offer.isInviting, before);

    if (kind === "code") this.flush();
    this.layout = layout;
    this.isVerbatim = isVerbatim;
  }

  /** @param {Element} element */
  picture(element) {
    const alt = squeeze(element.getAttribute("alt") ?? element.getAttribute("aria-label"));
    const src = this.purpose === "prose" && element instanceof HTMLImageElement && !element.src.startsWith("data:") ? element.src : undefined;
    if ((src || (alt && this.marksControls)) && isShown(element)) this.add({ image: { alt, src } }, element);
  }

  /** @param {Element} element */
  pane(element) {
    const scrolled = Math.round((100 * element.scrollTop) / (element.scrollHeight - element.clientHeight));
    if (!ownRole(element)) givenRoles.set(element, "pane");
    this.flush();
    this.push([{ control: { ...this.mark(element, "pane", nameOf(element)), scrolled } }], element);
  }

  /** @param {HTMLLabelElement} label @param {HTMLElement} control @param {CSSStyleDeclaration} style @param {Context} context */
  label(label, control, style, context) {
    const role = ownRole(control);
    const isSeen = isVisible(control);
    const standsIn = !isSeen && /^(checkbox|radio|switch|file|combobox)$/.test(role) && labelsOf(control).find(isVisible) === label && !standInFor(control);
    if (standsIn && (role !== "combobox" || isShown(control))) {
      this.flush();
      this.push([{ control: this.mark(control, role) }], label);
    }
    const isName = (isSeen || (standsIn && role !== "combobox")) && WIDGETS.has(role) && nameOf(control).includes(squeeze(contentOf(label)));
    this.children(label, style, { ...(isName ? withLook(context, { muted: true }) : context), pointer: true });
  }

  /** @param {Element} element @param {CSSStyleDeclaration} style @param {Context} context */
  children(element, style, context, display = "inline") {
    const only = element.firstChild;
    // Most elements hold one text, and so hide no shadow root.
    const isLeaf = only?.nodeType === Node.TEXT_NODE && !only.nextSibling && !/-|^slot$/.test(element.localName) && !element.id && !shadowOf(element);
    if (!isLeaf) noteRoots(element);
    const isClosed = element.localName === "details" && !element.hasAttribute("open");
    /** @type {boolean | undefined} */
    let legible;
    for (const child of isLeaf ? [only] : childrenOnScreen(element, style, display)) {
      if (child.nodeType === Node.ELEMENT_NODE) {
        const inner = /** @type {Element} */ (child);
        if (!isClosed || inner.localName === "summary") this.visit(inner, context);
      } else if (child.nodeType === Node.TEXT_NODE && !isClosed) {
        const text = /** @type {Text} */ (child).data;
        const isBlank = !/\S/.test(text);
        if (isBlank && !this.spans.length && !this.isVerbatim) continue;
        // Muted text is shown as a name in any case.
        if (!context.look?.muted && !(legible ??= isLegible(element, style, this.usualColor, this.isIndented(style, display)))) continue;
        if (this.isVerbatim || !text.includes("\n") || style.whiteSpaceCollapse === "collapse") this.text(text, element, style, context);
        else text.split("\n").forEach((part, index) => (index && this.flush(), this.text(part, element, style, context)));
      }
    }
  }

  /** Whether the line is pushed out of sight. Its block alone decides that. @param {CSSStyleDeclaration} style @param {string} display */
  isIndented(style, display) {
    const { block } = this;
    return display === "inline" && block ? (block.isIndented ??= isPushedAside(block.style)) : isPushedAside(style);
  }

  /** @param {string} source @param {Element} element @param {CSSStyleDeclaration} style @param {Context} context */
  text(source, element, style, { look }) {
    const last = this.spans.at(-1);
    const follows = this.digitsOf && last && this.digitsOf !== element && /^\d/.test(source) && !(typeof last === "string" && last.endsWith(" "));
    const text = follows && this.digitsOf ? raisedIfSmall(source, style, this.digitsOf) : source;
    const end = text.charCodeAt(text.length - 1);
    this.digitsOf = end >= 48 && end <= 57 ? element : null;
    this.add(look && /\S/.test(text) ? { styled: { ...look, text: this.isVerbatim ? text : tidy(text) } } : text, element);
  }

  /** The rows of a grid that places them by index all enter the tree, in that order, where the first is met. @param {Element} row @param {Context} context */
  takesOtherTurn(row, context) {
    if (this.placedRows.has(row)) return !this.placedRows.get(row);
    const grid = row.hasAttribute("aria-rowindex") && row.closest(GRIDS);
    if (!grid || !this.root.contains(grid)) return false;
    for (const parts of wholeRows(grid)) {
      const [lead] = parts.filter((part) => part.checkVisibility());
      parts.forEach((part) => this.placedRows.set(part, part === lead ? parts : null));
      if (lead) this.visit(lead, context);
      if (lead) this.placedRows.set(lead, null);
    }
    return true;
  }

  /** @param {Element} element @param {Context} context */
  row(element, context) {
    if (this.depth >= MOST_GROUPS) return this.children(element, getComputedStyle(element), context);
    this.flush();
    const start = this.place();
    const placed = this.layout?.get(element) ?? cellsInOrder(this.placedRows.get(element) ?? [element]);
    /** @type {TreeNode[]} */
    const cells = [];
    let [layout, filled] = [false, 0];
    placed.forEach((cell, index) => {
      const isContinued = placed[index - 1] === cell;
      if (isContinued || (this.layout && cell.parentElement !== element)) return cell.checkVisibility() && cells.push(isContinued ? "" : { above: [] });
      const [lines, spreads] = [this.lineCount, this.spreads];
      const nodes = this.collect(() => this.visit(cell, context));
      const length = this.lineCount - lines;
      // A row that only lays out the page keeps its lines.
      layout ||= length > 4 || (this.spreads > spreads && (length > 1 || !!cell.querySelector("iframe, frame")));
      if (nodes.length || cell.checkVisibility()) filled = cells.push(nodes.length > 1 ? { group: ["cell", nodes] } : (nodes[0] ?? ""));
    });
    cells.length = filled;
    if (this.anchors.length === start.anchors) return;
    const row = isHeaderRow(element) ? { cells, header: true } : { cells };
    if (layout) return void this.nodes.push({ row: { ...row, layout } });
    const counts = this.lineCount > start.lines;
    this.rewind(start);
    this.push({ row }, element, counts);
    if (cells.length > 1) this.spreads++;
  }

  /**
   * Gives a ref to an element that acts like a control without being one.
   * @param {Element} element @param {string} role @param {boolean} isInviting it shows that it can be used
   * @param {ReturnType<TreeBuilder["place"]> & {controls: number}} before
   */
  clickable(element, role, isInviting, before) {
    const endedEarlierLine = !!before.spans && this.lineCount > before.lines;
    const added = this.lineCount - before.lines + Number(this.spans.length > 0) - Number(endedEarlierLine);
    const isPlain = this.controls === before.controls;
    const isSmall = isPlain && element.textContent.length < 300 && added <= (isInviting ? 3 : 1) + (element.querySelector("img") ? 1 : 0);
    const isBackdrop = !/\S/.test(element.textContent) && element.clientWidth * element.clientHeight > (innerWidth * innerHeight) / 2;
    // A listener on something large or busy serves its descendants.
    if ((!isSmall && !isInviting) || isBackdrop || !isShown(element)) return;
    if (!isInviting && (isBlankBox(element) || element.querySelector("[role=row]"))) return;
    const onlyWraps = role === "clickable" && this.controls === before.controls + 1 && this.lastControl && squeeze(contentOf(this.lastControl)) === squeeze(contentOf(element));
    if (onlyWraps) return;
    givenRoles.set(element, role);
    if (isSmall && ownRole(element) !== "row") {
      this.rewind(before);
      const text = textOf(element);
      const control = this.mark(element, role);
      this.add({ control: text === control.name ? { ...control, shows: true } : control }, element);
      if (text && text !== control.name) this.add({ styled: { text: ` ${text} `, muted: true } }, element);
    } else {
      this.flush();
      this.controls++;
      const children = this.nodes.splice(before.nodes);
      const area = { role, name: "", ref: refFor(element) };
      if (this.depth < MOST_GROUPS) this.nodes.push({ group: [{ area }, children] });
      else this.nodes.push(...children), this.push([{ control: area }], element);
    }
  }
}

/** The text of an element that holds nothing else, however that is wrapped in the line; or none. @param {Element} element @returns {string} */
function soleTextOf(element) {
  const only = element.firstChild;
  if (!element.firstElementChild) return element.textContent;
  if (only !== element.lastChild || !(only instanceof Element) || ownRole(only) || only.localName.includes("-")) return "";
  const { display, position, opacity } = styleOf(only);
  return display === "inline" && position === "static" && opacity !== "0" ? soleTextOf(only) : "";
}

/** Whether the element draws nothing, as the handle that resizes a column. @param {Element} element @returns {boolean} */
function isBlankBox(element) {
  if (shadowOf(element) || /\S/.test(element.textContent) || !/^(div|span)$/.test(element.localName)) return false;
  if ([...element.children].some((inner) => inner.checkVisibility() && !isBlankBox(inner))) return false;
  const { cursor, backgroundColor, backgroundImage, maskImage, borderTopStyle, content } = getComputedStyle(element);
  const hasPicture = content !== "normal" || backgroundImage !== "none" || maskImage !== "none" || ["::before", "::after"].some((part) => getComputedStyle(element, part).content !== "none");
  return cursor.endsWith("-resize") || (!hasPicture && backgroundColor === "rgba(0, 0, 0, 0)" && borderTopStyle === "none" && !labelOf(element));
}

/**
 * What an element that is no control offers to the pointer. `role` is empty if it offers nothing of its own.
 * @param {Element} element @param {string} tag @param {CSSStyleDeclaration} style @param {Context} context
 */
function offerOf(element, tag, style, context) {
  const cursor = style.cursor;
  const grabs = cursor === "move" || cursor === "grab";
  const points = cursor === "pointer" && !LISTS.has(tag);
  const isMarked = element.hasAttributes();
  const isDraggable = (isMarked && element.getAttribute("draggable") === "true") || (grabs && !context.pointer);
  const isInviting = isDraggable || (points && !context.pointer);
  const listens = listening.has(element) || (isMarked && element.getAttribute("tabindex") === "0" && !element.firstChild);
  const mayClick = isInviting || (listens && !LISTS.has(tag) && !context.look?.muted);
  return { role: mayClick ? (isDraggable ? "draggable" : "clickable") : "", isInviting, pointer: points || grabs };
}

/**
 * @param {number | null} ref the element to start from, or null for the whole document
 * @param {Purpose} purpose
 * @param {number | null} most above this many lines and characters, the lines on screen are listed too
 */
function pageTree(ref, purpose, most) {
  const root = ref === null ? document.documentElement : elementOf(ref);
  if (ref === null && purpose === "controls") walkedAt = changeCount;
  const { nodes, anchors } = root ? new Walk(root, purpose) : { nodes: [], anchors: [] };
  const isOnScreen = (/** @type {Element} */ anchor) => {
    const box = anchor.getBoundingClientRect();
    return box.bottom > 0 && box.top < innerHeight && box.height < 3 * innerHeight;
  };
  const isLong = most !== null && (anchors.length > 200 || JSON.stringify(nodes).length > most);
  const on_screen = isLong ? anchors.flatMap((anchor, index) => (isOnScreen(anchor) ? [index] : [])) : null;
  return { tree: { nodes, on_screen }, title: document.title, mayHaveClosedRoots: possibleHosts.length > 0 };
}
