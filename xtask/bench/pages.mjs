import { numbered } from "./contest.mjs";

/** Ends each large page, so that an output that was cut short is noticed. */
export const LAST_WORDS = "Here the page ends";

/** @param {string} title @param {string} body */
export function page(title, body) {
  return `<!doctype html><meta charset=utf-8><title>${title}</title><link rel=icon href="data:,"><h1>${title}</h1>${body}`;
}

/** @param {string} id @param {string} label */
function field(id, label) {
  return `<p><label for=${id}>${label}</label> <input id=${id} name=${id}></p>`;
}

/** @param {URLSearchParams} earlier @param {string} title @param {string} action @param {string} fields */
function flowStep(earlier, title, action, fields) {
  const carried = [...earlier].map(([name, value]) => `<input type=hidden name=${name} value="${value}">`).join("");
  return page(
    title,
    `<nav><a href=/>Home</a> <a href=/help>Help</a> <a href=/contact>Contact</a></nav>
    <p>Fill in every field, then go on to the next step.</p><form method=post action=${action}>${carried}${fields}</form>`,
  );
}

export function aboutPage() {
  const fields = field("first", "First name") + field("last", "Last name") + field("email", "Email");
  return flowStep(new URLSearchParams(), "About you", "/place", `${fields}<button id=next1>Next</button>`);
}

/** @param {URLSearchParams} earlier */
export function placePage(earlier) {
  const fields = `
    <p><label for=size>Size</label> <select id=size name=size><option>Small<option>Medium<option>Large</select></p>
    <p><label for=street>Street</label> <input id=street name=street role=combobox autocomplete=off></p>
    <input type=hidden id=picked name=picked><ul id=list role=listbox></ul>
    ${field("number", "Number")}<button id=next2>Next</button>
    <script>
      street.oninput = async () => {
        if (!street.value) return;
        const names = await (await fetch("/streets?q=" + street.value)).json();
        list.replaceChildren(...names.map((name, index) => Object.assign(document.createElement("li"), {
          id: "option" + index, role: "option", textContent: name,
          onclick() { street.value = name; picked.value = "yes"; list.replaceChildren(); },
        })));
      };
    </script>`;
  return flowStep(earlier, "The place", "/review", fields);
}

/** @param {URLSearchParams} earlier */
export function reviewPage(earlier) {
  const agree = "<p><label><input type=checkbox id=agree name=agree> I agree</label></p>";
  return flowStep(earlier, "Review", "/send", `${field("notes", "Notes")}${agree}<button id=send>Send</button>`);
}

/** @param {string} reference */
export function receiptPage(reference) {
  return page("Request received", `<p>Reference: <b id=reference>${reference}</b></p>`);
}

/** One form. It counts clicks in the page, so that no timed click waits for a request. */
export function notePage() {
  return page(
    "Leave a note",
    `<form method=post action=/save>${field("note", "Note")}<input type=hidden id=clicks name=clicks>
    <p><button type=button id=add onclick="shown.textContent = ++clicks.value">Add one</button> Count: <b id=shown>0</b></p>
    <button id=save>Save</button></form>`,
  );
}

/** @param {number} count */
export function tablePage(count) {
  const rows = numbered(count, "").map(
    (row) => `<tr><td>${row}<td><a href=/orders/${row}>Order ${row}</a><td>Customer ${Number(row) % 97}
      <td>$${((Number(row) * 37) % 1000).toFixed(2)}<td><button>Edit</button>`,
  );
  const head = "<thead><tr><th>Number<th>Order<th>Customer<th>Total<th>Action</thead>";
  return page("Orders", `<table>${head}<tbody>${rows.join("")}</table><p>${LAST_WORDS}</p>`);
}

/** @param {number} count @param {string} otherOrigin Every second frame comes from here, and so from another process. */
export function framesPage(count, otherOrigin) {
  const frames = numbered(count, "").map(
    (number, index) => `<iframe src="${index % 2 ? otherOrigin : ""}/frame?number=${number}"></iframe>`,
  );
  return page("Frames", frames.join(""));
}
