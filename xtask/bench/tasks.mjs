/**
 * @typedef {object} Task
 * @property {string} path Where on the site it starts.
 * @property {string} goal
 * @property {string} input The name of its one input.
 * @property {import("./model.mjs").Script} script
 */

/** The value that each task's file gives its input. */
export const USUAL_INPUT = "Robin";

/**
 * The flow: an open and 12 actions over 4 pages, with an autocomplete whose request takes 300 ms.
 * @type {Task}
 */
export const FLOW = {
  path: "/",
  goal: `Send a request and return its reference. The last name is Example, the email someone@example.com, the size
Large, the street Market Street, number 12, and the notes "Near the bus stop".`,
  input: "first_name",
  script: (input) => [
    `fill textbox="First name" ${input("first_name")}`,
    'fill textbox="Last name" Example',
    "fill textbox=Email someone@example.com",
    "click button=Next",
    "select combobox=Size Large",
    "fill combobox=Street Market Street",
    "click option=Market Street",
    "fill textbox=Number 12",
    "click button=Next",
    "fill textbox=Notes Near the bus stop",
    "check checkbox=I agree",
    "click button=Send",
  ],
};

/**
 * The flow for peers, by id, their fastest kind of selector. `wait` stands only where the target is not there yet.
 * @param {string} firstName
 * @returns {["fill" | "click" | "select" | "wait", string, ...string[]][]}
 */
export function flowSteps(firstName) {
  return [
    ["fill", "#first", firstName],
    ["fill", "#last", "Example"],
    ["fill", "#email", "someone@example.com"],
    ["click", "#next1"],
    ["wait", "#size"],
    ["select", "#size", "Large"],
    ["fill", "#street", "Market Street"],
    ["wait", "#option0"],
    ["click", "#option0"],
    ["fill", "#number", "12"],
    ["click", "#next2"],
    ["wait", "#notes"],
    ["fill", "#notes", "Near the bus stop"],
    ["click", "#agree"],
    ["click", "#send"],
    ["wait", "#reference"],
  ];
}

/**
 * One form and its receipt, so that the harness's own costs show.
 * @type {Task}
 */
export const NOTE = {
  path: "/note",
  goal: "Save the note and return its reference.",
  input: "note",
  script: (input) => [`fill textbox=Note ${input("note")}`, "click button=Save"],
};

/** @param {Task} task @param {import("./site.mjs").Site} site */
export function taskFile(task, site) {
  return `---
checks:
  - text: Request received
---
# Task: Send the form

${task.goal}

## URL

${site.url(task.path)}

## Inputs

- ${task.input}: ${USUAL_INPUT}

## Output

\`\`\`json
{ "success": true, "reference": "R-1" }
\`\`\`
`;
}
