// Makes calls through the official client, and prints the results: mcp.mjs BINARY CALLS_AS_JSON
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, calls] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args: ["mcp"], env: process.env }));
const results = [];
for (const [name, given] of JSON.parse(calls)) {
  results.push(await (name === "list" ? client.listTools() : client.callTool({ name, arguments: given })));
}
await client.close();
console.log(JSON.stringify(results));
