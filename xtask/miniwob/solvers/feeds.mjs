import { capture, controls, quoted, refAt, refOf, textAfter } from "../output.mjs";

const RESULTS_PER_PAGE = 3;
const IMAGE_LOAD_MS = "200";

/** @type {import("./index.mjs").Solvers} */
export const feedSolvers = {
  async "email-inbox"({ browse, goal, page }) {
    const [sender, action] = capture(goal, /by (.*?) and (?:click the )?(reply|forward|trash|star)/);
    if (action === "trash" || action === "star") {
      await browse("click", refOf(textAfter(page, ` ${sender}\n`), "clickable", action));
      return;
    }
    await browse("click", capture(page, new RegExp(`(@e\\d+) ${sender}\n`))[0]);
    // Forward has no ref.
    const form = await browse("click", action === "reply" ? "text=Reply" : "text=Forward");
    const text = action === "reply" ? quoted(goal)[0] : capture(goal, /that email to (.*)\./)[0];
    await browse("fill", refOf(form, "textbox"), text);
    await browse("click", refOf(form, "clickable", `send-${action}`));
  },

  async "search-engine"({ browse, goal, page }) {
    const index = Number(capture(goal, /the (\d+)\w\w search result/)[0]) - 1;
    await browse("fill", refOf(page, "textbox"), quoted(goal)[0]);
    let results = await browse("click", "button=Search");
    const pageNumber = Math.floor(index / RESULTS_PER_PAGE) + 1;
    if (pageNumber > 1) results = await browse("click", refOf(results, "link", String(pageNumber)));
    const links = controls(textAfter(results, "\n"), "link");
    await browse("click", refAt(links, index % RESULTS_PER_PAGE, results));
  },

  async "social-media"({ browse, goal }) {
    const [user, action] = capture(goal, /user (\S+), click on the "(.*)"/);
    const hasOwnIcon = ["Reply", "Retweet", "Like"].includes(action);
    // An icon has no width until its image has loaded, and hovering swaps in another image.
    await browse("wait", "timeout", IMAGE_LOAD_MS);
    const post = textAfter(await browse("snapshot"), ` ${user} `);
    const icon = refOf(post, "clickable", hasOwnIcon ? action.toLowerCase() : "more");
    await browse("hover", icon);
    await browse("wait", "timeout", IMAGE_LOAD_MS);
    const menu = await browse("click", icon);
    if (hasOwnIcon) return;
    const items = controls(menu, "clickable").filter(({ name }) => name.startsWith(action));
    await browse("click", refAt(items, 0, menu));
  },
};
