import { capture, controls, quoted, refAt, refOf, textAfter } from "../output.mjs";

/** @typedef {import("../episode.mjs").Episode} Episode */

/**
 * @param {Episode} episode
 * @param {string} text
 */
async function submitInLastField({ browse, page }, text) {
  await browse("fill", refAt(controls(page, "textbox"), -1, page), text);
  await browse("click", "button=Submit");
}

/** @type {import("./index.mjs").Solvers} */
export const formSolvers = {
  "enter-text": (episode) => submitInLastField(episode, quoted(episode.goal)[0]),

  "enter-date"(episode) {
    const [month, day, year] = capture(episode.goal, /(\d+)\/(\d+)\/(\d+)/);
    return submitInLastField(episode, `${year}-${month}-${day}`);
  },

  "enter-time"(episode) {
    const [hour, minute, half] = capture(episode.goal, /(\d+):(\d+)\s([AP]M)/);
    const hourOfDay = (Number(hour) % 12) + (half === "PM" ? 12 : 0);
    return submitInLastField(episode, `${String(hourOfDay).padStart(2, "0")}:${minute}`);
  },

  "read-table"(episode) {
    const [key] = capture(episode.goal, /value of (.*) into/);
    return submitInLastField(episode, textAfter(episode.page, `${key} | `).split("\n")[0]);
  },

  async "copy-paste"({ browse, page }) {
    const [source, text] = capture(page, /(@e\d+) type=multiline = "(.*)"/);
    const emptyFields = controls(page, "textbox").filter(({ ref }) => ref !== source);
    await browse("fill", refAt(emptyFields, 0, page), text);
    await browse("click", "button=Submit");
  },

  async "scroll-text"(episode) {
    const text = await episode.browse("get", "value", refOf(episode.page, "textbox"));
    const [lastWord] = capture(text, /(\w+)\W*$/);
    await submitInLastField(episode, lastWord);
  },

  async "enter-password"({ browse, goal }) {
    const [password] = quoted(goal);
    await browse("fill", "textbox=Password", password);
    await browse("fill", "textbox=Verify password", password);
    await browse("click", "button=Submit");
  },

  async "login-user"({ browse, goal }) {
    const [username, password] = quoted(goal);
    await browse("fill", "textbox=Username", username);
    await browse("fill", "textbox=Password", password);
    await browse("click", "button=Login");
  },

  async "click-checkboxes"({ browse, goal, page }) {
    const [list] = capture(goal, /Select (.*) and click/);
    for (const name of list === "nothing" ? [] : list.split(", ")) {
      await browse("check", refOf(page, "checkbox", name));
    }
    await browse("click", "button=Submit");
  },

  async "click-option"({ browse, goal, page }) {
    await browse("check", refOf(page, "radio", capture(goal, /Select (.*) and click/)[0]));
    await browse("click", "button=Submit");
  },

  async "choose-list"({ browse, goal, page }) {
    await browse("select", refOf(page, "combobox"), capture(goal, /Select (.*) from the list/)[0]);
    await browse("click", "button=Submit");
  },

  async "click-scroll-list"({ browse, goal, page }) {
    const [list] = capture(goal, /Select (.*) from the scroll list/);
    await browse("select", refOf(page, "listbox"), ...list.split(", "));
    await browse("click", "button=Submit");
  },
};
