// Amounts that are drawn in a way which their plain text would misstate: struck out, or with raised digits.

/** "replaced": a live amount stands beside it, so it is no part of what the page says. @typedef {"out" | "replaced"} Strike */

/** @param {CSSStyleDeclaration} style */
function isStruck(style) {
  return style.textDecorationLine.includes("line-through");
}

/** @param {string} text */
function mayBeAmount(text) {
  return text.length < 200 && /\d/.test(text) && squeeze(text).length < 40;
}

/** The live amounts that stand in the place of a struck-out one. @param {Element} struck @returns {string[]} */
function successorsOf(struck) {
  const old = squeeze(struck.textContent);
  // A struck-out link is a closed record, and the link beside it another record.
  if (!mayBeAmount(old) || struck.matches("a, :has(a)")) return [];
  const shape = (/** @type {string} */ text) => text.replace(/\d+([.,'\s]\d+)*[⁰¹²³⁴-⁹]*/g, "0").replaceAll(" ", "");
  const currency = old.match(/\p{Sc}/u)?.[0];
  /** @param {Node} node @returns {string[]} */
  const liveTexts = (node) => {
    if (!(node instanceof Element)) return node instanceof Text ? [squeeze(node.data)] : [];
    if (!isVisible(node) || isStruck(getComputedStyle(node))) return [];
    const isOneAmount = (node.textContent.match(/\d+([.,'\s]\d+)*/g) ?? []).length < 2;
    return isOneAmount ? [textOf(node)] : childrenOf(node).flatMap(liveTexts);
  };
  const isRecordPart = (/** @type {Element} */ element) => element.matches("td, th, tr, li, dd, [role$=cell], [role=row]");
  for (let inner = struck, depth = 0; depth < 3 && !isRecordPart(inner) && inner.parentElement; inner = inner.parentElement, depth++) {
    const others = childrenOf(inner.parentElement).filter((node) => node !== inner && mayBeAmount(node.textContent ?? "") && !holdsStruck(node));
    const amounts = others.flatMap(liveTexts).filter(mayBeAmount);
    const alike = amounts.filter((text) => shape(text) === shape(old));
    const found = alike.length ? alike : amounts.filter((text) => currency && text.includes(currency));
    if (found.length) return found;
  }
  return [];
}

/** A neighbour with a struck-out amount of its own is another offer. @param {Node} node */
function holdsStruck(node) {
  return node instanceof Element && [...node.querySelectorAll("*")].some((inner) => isStruck(getComputedStyle(inner)));
}

/** The live amounts beside the element, if all that it shows is one that they have replaced. @param {Element} element */
function replacementsOf(element) {
  const text = element.textContent;
  if (!mayBeAmount(text)) return [];
  const isAllOfIt = (/** @type {Element | null} */ other) => other?.textContent.trim() === text.trim();
  let part = /** @type {Element | null} */ (element);
  while (part && isAllOfIt(part.firstElementChild)) part = part.firstElementChild;
  for (; part && isAllOfIt(part); part = part.parentElement) if (isStruck(getComputedStyle(part))) return successorsOf(part);
  return [];
}

/** The amount that has replaced the element's, or null. @param {Element} element */
function replacementOf(element) {
  const found = [...new Set(replacementsOf(element))];
  if (found.length > 1) throw new Obstacle("struck", listing(found));
  return found[0] ?? null;
}

/** The text with its first digits raised, if they are drawn smaller or higher than the digits that they follow. @param {string} text @param {CSSStyleDeclaration} style @param {Element} previous */
function raisedIfSmall(text, style, previous) {
  const isRaised = parseFloat(style.fontSize) < parseFloat(getComputedStyle(previous).fontSize) || /super|top/.test(style.verticalAlign) && style.display === "inline";
  return isRaised ? text.replace(/^\d+/, (digits) => [...digits].map((digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[Number(digit)]).join("")) : text;
}
