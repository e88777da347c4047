import { clickSolvers } from "./click.mjs";
import { dragSolvers } from "./drag.mjs";
import { editorSolvers } from "./editor.mjs";
import { feedSolvers } from "./feeds.mjs";
import { formSolvers } from "./forms.mjs";
import { pickerSolvers } from "./pickers.mjs";
import { revealSolvers } from "./reveal.mjs";

/** @typedef {Record<string, import("../episode.mjs").Solver>} Solvers */

/** @type {Solvers} */
export const solvers = {
  ...clickSolvers,
  ...formSolvers,
  ...revealSolvers,
  ...pickerSolvers,
  ...dragSolvers,
  ...editorSolvers,
  ...feedSolvers,
};
