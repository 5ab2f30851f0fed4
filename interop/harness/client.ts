/** The official TypeScript client, with fixed answers to whatever a server asks. */

import { setTimeout as sleep } from "node:timers/promises";
import { Client, LOG_LEVEL_META_KEY, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { type Era, REVISION } from "./eras.ts";
import type { Command } from "./process.ts";

export type Address = Command | { url: string; headers?: Record<string, string> };

const PATIENCE_MS = 8000;

export const transportTo = (address: Address) =>
  "url" in address
    ? new StreamableHTTPClientTransport(new URL(address.url), { requestInit: { headers: address.headers } })
    : new StdioClientTransport({ ...address, stderr: process.env.SHOW_STDERR ? "inherit" : "ignore" });

export class TestClient extends Client implements AsyncDisposable {
  readonly era: Era;
  readonly tasks: TasksClientExtension;
  /** The parameters of each elicitation and sampling request so far. */
  readonly asked: unknown[] = [];
  readonly logs: unknown[] = [];
  readonly updated: string[] = [];

  static async open(address: Address, era: Era, root: string): Promise<TestClient> {
    const client = new TestClient(era, root);
    await client.connect(transportTo(address));
    return client;
  }

  private constructor(era: Era, root: string) {
    const tasks = new TasksClientExtension();
    super(
      { name: "kordon-interop", version: "1.0.0" },
      {
        capabilities: { sampling: {}, elicitation: { form: {} }, roots: {} },
        extensions: era === "modern" ? [tasks] : [],
        versionNegotiation: { mode: era === "legacy" ? era : { pin: REVISION.modern } },
      },
    );
    this.era = era;
    this.tasks = tasks;
    this.setRequestHandler("roots/list", () => ({ roots: [{ uri: root, name: "Test root" }] }));
    this.setRequestHandler("elicitation/create", ({ params }) => {
      this.asked.push(params);
      return { action: "accept", content: { name: "Ada" } };
    });
    this.setRequestHandler("sampling/createMessage", ({ params }) => {
      this.asked.push(params);
      return { role: "assistant", model: "fixed", content: { type: "text", text: "A sampled reply" } };
    });
    this.setNotificationHandler("notifications/message", ({ params }) => void this.logs.push(params.data));
    this.setNotificationHandler(
      "notifications/resources/updated",
      ({ params }) => void this.updated.push(params.uri),
    );
  }

  /** Calls a tool with logging turned on in the way of the era. */
  async callWithLogs(name: string) {
    if (this.era === "modern")
      return this.callTool({ name, _meta: { [LOG_LEVEL_META_KEY]: "debug" }, arguments: {} });
    await this.setLoggingLevel("debug");
    return this.callTool({ name, arguments: {} });
  }

  async watch(uri: string) {
    await (this.era === "modern"
      ? this.listen({ resourceSubscriptions: [uri] })
      : this.subscribeResource({ uri }));
  }

  async [Symbol.asyncDispose]() {
    await this.close();
  }
}

/** Waits for something that arrives apart from any response. */
export async function eventually<T>(
  what: string,
  find: () => T | undefined | Promise<T | undefined>,
): Promise<T> {
  const deadline = Date.now() + PATIENCE_MS;
  while (Date.now() < deadline) {
    const found = await find();
    if (found !== undefined) return found;
    await sleep(50);
  }
  throw new Error(`Waited in vain for ${what}`);
}
