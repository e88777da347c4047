// Validates a JSON file against a schema: schema.mjs SCHEMA FILE
import { readFileSync } from "node:fs";
import Ajv from "ajv/dist/2020.js";

const [schema, document] = process.argv.slice(2).map((path) => JSON.parse(readFileSync(path, "utf8")));
const validate = new Ajv({ strict: false, validateFormats: false }).compile(schema);
if (!validate(document)) throw new Error(JSON.stringify(validate.errors));
if (validate({ ...document, steps: [{ do: "eval" }] })) throw new Error("The schema accepts a step that does not exist.");
