import { capture, controls, quoted, refOf } from "../output.mjs";

/**
 * Opens one tab after another until the link that the goal names appears, and clicks it.
 * @param {import("../episode.mjs").Episode} episode
 */
async function clickLinkBehindTabs({ browse, goal, page }) {
  const [name] = quoted(goal);
  let shown = page;
  for (const tab of controls(page, "tab")) {
    if (controls(shown, "clickable").some((link) => link.name === name)) break;
    shown = await browse("click", tab.ref);
  }
  await browse("click", refOf(shown, "clickable", name));
}

/** @type {import("./index.mjs").Solvers} */
export const revealSolvers = {
  "click-tab-2": clickLinkBehindTabs,

  "click-collapsible-2": clickLinkBehindTabs,

  async "click-collapsible"({ browse, page }) {
    await browse("click", refOf(page, "tab"));
    await browse("click", "button=Submit");
  },

  async "click-menu"({ browse, goal, page }) {
    const path = capture(goal, /Select (.*)/)[0].split(">");
    let shown = page;
    for (const [depth, name] of path.entries()) {
      shown = await browse(depth === path.length - 1 ? "click" : "hover", refOf(shown, "menuitem", name));
    }
  },

  async "navigate-tree"({ browse, goal, page }) {
    const [name] = quoted(goal);
    let shown = page;
    while (!controls(shown, "clickable").some((entry) => entry.name === name)) {
      await browse("click", capture(shown, /expandable-hitarea[^"]*" (@e\d+)/)[0]);
      shown = await browse("snapshot");
    }
    await browse("click", refOf(shown, "clickable", name));
  },
};
