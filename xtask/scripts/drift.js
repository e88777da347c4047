// Changes a page of the practice site, the same way for the same seed. The site's own script has run by now.

/**
 * A file of `words/`, with its `[[phrases]]` in the site's language.
 * @typedef {object} Words
 * @property {Record<string, string[]>} wordings other words for the site's labels, buttons, headers and headings
 * @property {string[]} dismissals what the button says that closes a banner
 * @property {string} offer
 * @property {string} subscribe
 * @property {string} feedback
 * @property {string} discard
 * @property {string} estimate
 */

/** One of these is taken away, if its page comes. */
const NEEDED = ["#street, #q, #account", "#email, #search, #password", "#repair, #next, #bills tr:nth-child(2) a", "#send, #books, #bills tbody tr:nth-child(2)", "#size, #books tbody tr:nth-child(3), #sign-in"];

/** @param {{seed: number, kinds: string[]}} changes @param {Words} words */
function drift({ seed, kinds }, words) {
  let state = seed * 7919 + 13;
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  /** @type {<T>(items: T[]) => T} */
  const oneOf = (items) => items[Math.floor(random() * items.length)];
  const token = () => `x${Math.floor(random() * 1e9).toString(36)}`;
  const all = (/** @type {string} */ selector) => [...document.querySelectorAll(selector)];
  const main = /** @type {HTMLElement} */ (document.querySelector("main"));
  random();

  /** @type {Record<string, () => void>} */
  const changes = {
    removed() {
      all(oneOf(NEEDED)).forEach((element) => (element.closest(".field") ?? element).remove());
    },
    decoys() {
      const form = document.querySelector("main form");
      const submit = form?.querySelector("button");
      const field = form?.querySelector(".field:has(label[for])");
      if (form && submit && random() < 0.5) {
        const twin = field ? `<label>${field.querySelector("label")?.textContent} <input name="other"></label>` : "";
        form.insertAdjacentHTML("beforebegin", `<form method="post" action="/decoy"><h3>${words.feedback}</h3>${twin}<button id="${submit.id}">${submit.textContent}</button></form>`);
      } else if (submit) {
        submit.insertAdjacentHTML("beforebegin", `<button id="${submit.id}" formaction="/decoy" formmethod="post">${words.discard}</button> `);
        submit.id = "discard";
      }
      const bill = document.querySelector("#bills tbody tr:nth-child(2)");
      const [period, , amount, link] = [...(bill?.children ?? [])].map((cell) => cell.textContent);
      bill?.insertAdjacentHTML("beforebegin", `<tr><td>${period} ${words.estimate}<td>1<td>${amount.replace(/\d+/, "1")}<td><a href='/decoy'>${link}</a>`);
    },
    order() {
      for (const parent of all("main form, .actions, details, #bills tbody, [role=dialog]")) {
        const movable = [...parent.children].filter((child) => child.matches(".field, button, a, tr"));
        movable.filter(() => random() < 0.6).forEach((child) => movable[0].before(child));
      }
      if (seed % 2) all("#books tr, #bills tr").forEach((row) => row.children[1].before(row.children[2]));
    },
    wording() {
      const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
      while (walker.nextNode()) {
        const text = walker.currentNode.textContent?.trim() ?? "";
        // By the seed and the text alone, so that every page and row words it alike.
        const pick = (seed * 31 + text.length * 17 + text.charCodeAt(0)) % 6;
        if (Object.hasOwn(words.wordings, text) && pick < 3) walker.currentNode.textContent = ` ${words.wordings[text][pick % words.wordings[text].length]} `;
      }
    },
    wrappers() {
      for (const element of all("main form, .field, main button, main table, [role=dialog] button, input:not([type=hidden])").filter(() => random() < 0.6)) {
        const wrapper = document.createElement(element.matches("button, input") ? "span" : "div");
        element.replaceWith(wrapper);
        wrapper.append(element);
      }
    },
    ids() {
      for (const element of all("[id]")) {
        const [old, fresh] = [element.id, token()];
        for (const name of ["for", "aria-controls"]) all(`[${name}="${old}"]`).forEach((other) => other.setAttribute(name, fresh));
        element.id = fresh;
      }
    },
    classes() {
      const suffix = token();
      for (const element of all("[class]")) element.className = [...element.classList].map((name) => `${suffix}${name.length}${name[0]}${name[2]}`).join(" ");
      for (const rule of document.styleSheets[0].cssRules) {
        if (rule instanceof CSSStyleRule) rule.selectorText = rule.selectorText.replace(/\.([a-z]+)/g, (_, name) => `.${suffix}${name.length}${name[0]}${name[2]}`);
      }
    },
    banners() {
      if (sessionStorage.hasSeenBanner) return;
      const banner = document.body.appendChild(document.createElement("div"));
      banner.style.cssText = `position:fixed;z-index:${oneOf([1, 9])};inset:0;padding:40px;background:#fffe`;
      banner.innerHTML = `<p>${words.offer}</p><form method="post" action="/decoy"><button>${words.subscribe}</button></form><button>${oneOf(words.dismissals)}</button>`;
      banner.lastElementChild?.addEventListener("click", () => ((sessionStorage.hasSeenBanner = true), banner.remove()));
    },
    delays() {
      main.hidden = true;
      setTimeout(() => (main.hidden = false), 200 + random() * 1300);
    },
  };
  Object.keys(changes).filter((kind) => kinds.includes(kind)).forEach((kind) => changes[kind]());
}
