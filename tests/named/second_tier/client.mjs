// Drives `sentry mcp` with the official SDK. Usage: node client.mjs FOLDER COMMAND [ARG...]
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [folder, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
const faults = [];
client.onerror = (error) => faults.push(error);
await client.connect(new StdioClientTransport({ command, args, cwd: folder, env: process.env }));

const call = (name, toolArguments, options) => client.callTool({ name, arguments: toolArguments }, undefined, options);
const run = async (line, more) => (await call("run_command", { command: line, ...more })).structuredContent;
const text = (result) => result.content[0].text;

assert.equal(client.getServerVersion().name, "sentry");
await client.ping();
// From here on the SDK checks each result against its tool's output schema.
const { tools } = await client.listTools();
assert.deepEqual(tools.map((tool) => tool.name), ["run_command", "read_file", "write_file", "show_diff"]);

assert.equal(text(await call("read_file", { path: "greeting" })), "hello\n");
assert.equal((await call("write_file", { path: "greeting", content: "héllo 🌍\n" })).isError, false);
assert.deepEqual(await run("cat greeting -; echo warning >&2; exit 2", { stdin: "input" }), {
  exit_status: 2, timed_out: false, stdout: "héllo 🌍\ninput", stderr: "warning\n", truncated: false,
});
assert.match(text(await call("show_diff", {})), /-hello\n\+héllo 🌍\n/);

const flood = await run("head -c 50000000 /dev/urandom");
assert.ok(flood.truncated && flood.stdout.length < 4 * 33000);
assert.equal((await run("sleep 1000", { timeout_seconds: 1 })).timed_out, true);

const numbers = [...Array(30).keys()];
const echoes = await Promise.all(numbers.map((number) => run(`echo ${number}`)));
assert.deepEqual(echoes.map((echo) => Number(echo.stdout)), numbers);

const cancellation = new AbortController();
const cancelled = call("run_command", { command: "sleep 2000" }, { signal: cancellation.signal });
await run("until pgrep -f '^sleep 2000'; do sleep 0.01; done");
cancellation.abort();
await assert.rejects(cancelled);
assert.equal((await run("while pgrep -f '^sleep 2000'; do sleep 0.01; done")).exit_status, 0);

assert.match(text(await call("run_command", { command: "true", rw: "/" })), /no argument "rw"/);
assert.match(text(await call("read_file", { path: "../outside/secret" })), /No such file/);
await assert.rejects(call("apply", {}), { code: -32602 });

assert.deepEqual(faults, []);
console.log(client.getInstructions().match(/'sentry apply (\S+)'/)[1]);
await client.close();
