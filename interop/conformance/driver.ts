/**
 * The "client" that the suite starts. Only Kordon talks to the suite's servers: the official SDK calls
 * through `kordon run`, and does as it is told when Kordon asks for a login.
 */

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { REVISION } from "../harness/eras.ts";
import { Kordon } from "../harness/kordon.ts";
import { Browser } from "../oauth/browser.ts";

interface Call {
  name: string;
  arguments: Record<string, unknown>;
}

interface Context {
  client_id?: string;
  client_secret?: string;
  toolCalls?: Call[];
}

const MAX_LOGINS = 3;
const ARGUMENTS: Record<string, Call["arguments"]> = { add_numbers: { a: 2, b: 3 }, valid_tool: { region: "north" } };

const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const { client_id, client_secret, toolCalls } = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}") as Context;
const document = scenario === "auth/basic-cimd" && { client_metadata: "https://conformance-test.local/client-metadata.json" };
const oauth = { ...(client_id && { client_id, client_secret }), ...document };

using kordon = new Kordon({ s: { url: process.argv[2] ?? "" } }, { allow: ["*"], sampling: true, oauth });
const isModern = process.env.MCP_CONFORMANCE_PROTOCOL_VERSION === REVISION.modern;
const client = new Client(
  { name: "kordon-interop", version: "1.0.0" },
  {
    capabilities: { elicitation: { form: { applyDefaults: true } }, sampling: {}, roots: {} },
    versionNegotiation: { mode: isModern ? { pin: REVISION.modern } : "legacy" },
  },
);
client.setRequestHandler("roots/list", () => ({ roots: [] }));
const content: Record<string, boolean> = isModern ? { confirmed: true } : {};
client.setRequestHandler("elicitation/create", () => ({ action: "accept", content }));

let logins = 0;

async function loggingIn<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!String(error).includes("`kordon login s`") || ++logins > MAX_LOGINS) throw error;
    await new Browser().logIn(kordon.command("login", "s"));
    return loggingIn(work);
  }
}

async function call(params: Call) {
  const result = await client.callTool({ ...params });
  if (result.isError) throw new Error(JSON.stringify(result.content));
}

await client.connect(new StdioClientTransport(kordon.command("run", "--server", "s")));
try {
  const { tools } = await loggingIn(() => client.listTools());
  const calls = toolCalls ?? tools.map(({ name }) => ({ name, arguments: ARGUMENTS[name] ?? {} }));
  // That scenario's server only lists.
  if (scenario !== "json-schema-ref-no-deref") for (const params of calls) await loggingIn(() => call(params));
  if (scenario === "http-standard-headers") {
    for (const { uri } of (await client.listResources()).resources) await client.readResource({ uri });
    for (const { name } of (await client.listPrompts()).prompts) await client.getPrompt({ name });
  }
} finally {
  await client.close();
}
