import { capture, refOf } from "../output.mjs";

/** @type {Record<string, string>} */
const STYLE_BUTTONS = { bold: "ql-bold", italics: "ql-italic", underlined: "ql-underline" };

/** @type {Record<string, string>} */
const SWATCHES = {
  red: "#e60000",
  orange: "#ff9900",
  yellow: "#ffff00",
  green: "#008a00",
  blue: "#0066cc",
  purple: "#9933ff",
};

/**
 * @param {import("../browser.mjs").Browse} browse
 * @param {string} text All of the editor's text.
 * @param {string} word
 */
async function selectWord(browse, text, word) {
  const start = ` ${text} `.indexOf(` ${word} `);
  await browse("press", "Control+Home");
  for (let step = 0; step < start; step++) await browse("press", "ArrowRight");
  for (let step = 0; step < word.length; step++) await browse("press", "Shift+ArrowRight");
}

/** @type {import("./index.mjs").Solvers} */
export const editorSolvers = {
  async "text-editor"({ browse, goal, page }) {
    const [subject, property, value] = capture(goal, /(everything|the text \S+) the (style|color) (\w+)/);
    const [editor, text] = capture(page, /textbox .*?(@e\d+) = "(.*)"/);
    await browse("click", editor);
    if (subject === "everything") await browse("press", "Control+a");
    else await selectWord(browse, text, subject.replace("the text ", ""));

    if (property === "style") {
      await browse("click", refOf(page, "button", STYLE_BUTTONS[value]));
    } else {
      const palette = await browse("click", refOf(page, "clickable", "ql-picker-label"));
      await browse("click", refOf(palette, "clickable", SWATCHES[value]));
    }
    await browse("click", "button=Submit");
  },

  async terminal({ browse, goal }) {
    const extension = /extension (\.\S+)/.exec(goal)?.[1];
    /** @param {string} line */
    const enter = async (line) => {
      await browse("type", line);
      return browse("press", "Enter");
    };
    await browse("click", "text=Welcome!");
    const files = capture(await enter("ls"), /user\$ ls\n(?:\+ )?(.*)/)[0].split(" ");
    await enter(`rm ${files.find((file) => (extension ? file.endsWith(extension) : !file.includes(".")))}`);
  },
};
