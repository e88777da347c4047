// Makes calls through the official client, and prints the results: mcp.mjs BINARY CALLS_AS_JSON
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, calls] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args: ["mcp"], env: process.env }));
const results = [];
for (const [name, given, options] of JSON.parse(calls)) {
  const asked =
    name === "list"
      ? client.listTools()
      : client.callTool({ name, arguments: given }, undefined, { ...options, onprogress() {} });
  // Only a call with a time limit of its own may end in an error.
  results.push(await (options ? asked.catch((error) => ({ error: error.message })) : asked));
}
await client.close();
console.log(JSON.stringify(results));
