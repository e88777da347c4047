// The page tree, as `page::Node` of the core crate reads it, and the means to build one in reading order.

/**
 * @typedef {{text: string, muted?: boolean, struck?: Strike, strong?: boolean, em?: boolean, code?: boolean, href?: string}} Styled
 * @typedef {string | {styled: Styled} | {control: Control | [role: string, name: string, ref: number, shows: true]} | {image: {alt: string, src?: string}}} Span
 * @typedef {{cells: TreeNode[], header?: boolean, layout?: boolean}} TreeRow
 * @typedef {string | Span[] | {row: TreeRow} | {frame: {id: string}} | {above: []} | Group} TreeNode
 * @typedef {{group: [kind: GroupKind, children: TreeNode[]]}} Group
 * @typedef {"table" | "cell" | "list" | "numbered" | "item" | "quote" | "code" | "alert" | "dialog" | "alertdialog" |
 *   "behind" | "front" | {heading: number} | {area: Control}} GroupKind
 */

/** Groups below this depth are left out, with their lines in their place, since JSON parsers refuse deep nesting. */
const MOST_GROUPS = 16;

class TreeBuilder {
  /** The children of the group that is being built. @type {TreeNode[]} */
  nodes = [];
  /** The line that is being built. @type {Span[]} */
  spans = [];
  /** An element for each line, data row and frame, to tell later which are on screen. @type {Element[]} */
  anchors = [];
  /** @type {Element} */
  anchor = document.documentElement;
  /** How many lines a snapshot would have so far. */
  lineCount = 0;
  depth = 0;
  /** Within a block of code, spaces count. */
  isVerbatim = false;

  /** @param {Span} span @param {Element} element */
  add(span, element) {
    const last = this.spans.length - 1;
    if (last < 0) {
      if (typeof span === "string" && !this.isVerbatim && !/\S/.test(span)) return;
      this.anchor = element;
    }
    if (typeof span === "string" && typeof this.spans[last] === "string") this.spans[last] += span;
    else this.spans.push(span);
  }

  /** Ends the line. */
  flush() {
    const spans = this.spans;
    if (!spans.length) return;
    this.spans = [];
    const [first] = spans;
    if (spans.length === 1 && typeof first === "string") {
      const text = this.isVerbatim ? first : squeeze(first);
      if (text || this.isVerbatim) this.push(text, this.anchor);
    } else {
      const line = this.isVerbatim ? spans : spans.map((span) => (typeof span === "string" ? tidy(span) : span));
      this.push(line, this.anchor, line.some(isInSnapshot));
    }
  }

  /** @param {TreeNode} node a line, a data row or a frame @param {Element} element */
  push(node, element, counts = true) {
    this.nodes.push(node);
    this.anchors.push(element);
    if (counts) this.lineCount++;
  }

  /** What `build` adds, apart from all else. @param {() => void} build */
  collect(build) {
    this.flush();
    const outer = this.nodes;
    const inner = (this.nodes = /** @type {TreeNode[]} */ ([]));
    this.depth++;
    build();
    this.flush();
    this.depth--;
    this.nodes = outer;
    return inner;
  }

  /** @param {GroupKind} kind @param {() => void} build */
  group(kind, build) {
    // What lies behind or before a dialog is marked at any depth.
    if (this.depth >= MOST_GROUPS && kind !== "front") return this.flush(), build(), this.flush();
    const children = this.collect(build);
    if (children.length) this.nodes.push({ group: [kind, children] });
  }

  /** The present state, to which `rewind` returns. */
  place() {
    const { spans } = this;
    return { nodes: this.nodes.length, anchors: this.anchors.length, lines: this.lineCount, spans: spans.length ? [...spans] : null };
  }

  /** @param {ReturnType<TreeBuilder["place"]>} place */
  rewind(place) {
    this.nodes.length = place.nodes;
    this.anchors.length = place.anchors;
    this.lineCount = place.lines;
    this.spans = place.spans ?? [];
  }
}

/** Like `squeeze`, for a part of a line, whose ends may be spaces. @param {string} text */
function tidy(text) {
  return text.replace(INVISIBLE, "").replace(/[\s\u200b]+/g, " ");
}

/** Muted text is part of a control's name, and is shown as that. @param {Span} span */
function isInSnapshot(span) {
  return typeof span === "string" ? span !== " " : !("styled" in span && span.styled.muted);
}
