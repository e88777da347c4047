// HTML for a model that writes a program: what selectors can use, and no more.

/** @param {Element} element */
function openingTag(element) {
  const isUseful = (/** @type {Attr} */ { name, value }) =>
    /^(id|class|name|type|role|href|action|method|for|title|alt|placeholder|value|rel|min|max|colspan|datetime|disabled|checked|selected|open|aria-(label|current|modal|rowindex)|data-[\w-]+|[\w-]*index|col-id)$/.test(name) &&
    // A value is left out whole, since half a secret would escape redaction.
    value.length <= (name === "href" ? 200 : 80) &&
    !(name === "value" && (isPassword(element) || element.matches("[type=hidden]")));
  const attributes = [...element.attributes].filter(isUseful).map(({ name, value }) => (value ? ` ${name}="${squeeze(value)}"` : ` ${name}`));
  return `<${element.localName}${attributes.join("")}>`;
}

/** The element's HTML without what is hidden, and with the third and later of like neighbours counted, not shown. @param {Element} root @param {number} most */
function compactMarkup(root, most) {
  let room = most;
  const spend = (/** @type {string} */ text) => ((room -= text.length), text);
  /** @param {Element} element @returns {string} */
  const html = (element) => {
    const tag = element.localName;
    if (UNRENDERED.has(tag) || /^(svg|img|br|hr|link|meta)$/.test(tag) || (tag !== "option" && element !== root && getComputedStyle(element).display === "none")) return "";
    const opening = spend(openingTag(element));
    if (tag === "input") return opening;
    const shape = (/** @type {Element} */ child) => [child.localName, child.childElementCount, child.querySelector("[name]:not([type=checkbox], [type=hidden])")?.getAttribute("name")?.replace(/\d+/g, "")].join();
    const repeats = (/** @type {Element} */ child) => child.matches("tr, li, option, article, [role=row]") || (child.childElementCount > 1 && hasLikeSibling(child) && element.childElementCount > 8);
    /** @type {Map<string, number>} */
    const counts = new Map();
    let [inner, skipped] = ["", 0];
    for (const child of childrenOf(element)) {
      if (room <= 0) return `${opening}${inner}…</${tag}>`;
      if (child instanceof Text) inner += spend(child.data.replace(/\s+/g, " ").replace(/^(.{120}\S*).+$/, "$1 …"));
      if (!(child instanceof Element)) continue;
      const seen = (counts.get(shape(child)) ?? 0) + 1;
      counts.set(shape(child), seen);
      const allowed = child.matches("option") ? 12 : child.textContent.length < 60 ? 8 : 2;
      if (seen > allowed && repeats(child)) skipped++;
      else inner += html(child);
    }
    const content = inner.replace(/ {2,}/g, " ").trim() + (skipped ? `<!-- ${skipped} more -->` : "");
    const isWrapper = /^<(div|span|i)>$/.test(opening) || (!content && /^(div|span|i|p)$/.test(tag));
    return isWrapper ? content : opening + content + spend(`</${tag}>`);
  };
  return html(root);
}

/** The element with its row, or with what stands just around it. @param {Element} element */
function markupAround(element) {
  const isSmall = (/** @type {Element | null} */ outer) => !!outer && outer !== document.body && outer.querySelectorAll("*:not(option)").length <= 40;
  const around = [rowOf(element), parentOf(parentOf(element) ?? element), parentOf(element)].find(isSmall) ?? element;
  return compactMarkup(around, 1200);
}
