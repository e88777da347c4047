// Shadow roots that a walk meets, and elements that may hide a closed one.

const HOSTS = new Set(["div", "span", "section", "article", "aside", "main", "nav", "header", "footer", "p", "body"]);

/** Elements to be asked about, once. @type {Element[]} */
let possibleHosts = [];
/** @type {WeakSet<Element>} */
const askedHosts = new WeakSet();

function takePossibleHosts() {
  return possibleHosts.splice(0);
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

/** @param {Element} element */
function noteRoots(element) {
  const shadow = shadowOf(element);
  if (shadow) watchChanges(shadow);
  else if (mayHideRoot(element)) {
    askedHosts.add(element);
    possibleHosts.push(element);
  }
}
