/** Kordon as a person starts it, and an agent behind it. */

import { execFileSync } from "node:child_process";
import { Client } from "@modelcontextprotocol/client";
import { type Address, transportTo } from "../harness/client.ts";
import { Kordon } from "../harness/kordon.ts";
import { type Command, start } from "../harness/process.ts";

const LINK = /(http:\S+\/console\/enter\/\w+)\r?\n/;

export class Home extends Kordon {
  readonly path = this.command().env?.KORDON_HOME ?? "";

  constructor(config = "") {
    super({});
    this.setUp(config);
  }

  /** The demo's mail server is always there. */
  setUp(config: string, ofMail = "") {
    const mail = table("mail", this.command("sample-server", "mail"));
    this.write("kordon.toml", `${config}\n${mail}${ofMail}`);
  }

  run(...args: string[]): string {
    const { command, env } = this.command();
    return execFileSync(command, args, { env: { ...process.env, ...env }, encoding: "utf8" }).trim();
  }

  /** Its address is a link that signs in. `script` gives it the terminal that it asks for. */
  console(...args: string[]) {
    const { command, env } = this.command();
    const line = `exec "$KORDON" ${args.join(" ")} --no-browser --port 0`;
    const inTerminal = ["-c", 'exec script -qec "$0" /dev/null >&2', line];
    return start({ command: "sh", args: inTerminal, env: { ...env, KORDON: command, SHELL: "/bin/sh" } }, LINK);
  }

  agent(client: string) {
    return agentAt(this.command("run", "--client", client));
  }
}

export const table = (name: string, { command, args }: Command) =>
  `[servers.${name}]\ncommand = ${JSON.stringify(command)}\nargs = ${JSON.stringify(args)}\nsandbox = "off"\n`;

/** A client that shows no forms, so that its questions go to the console. */
export async function agentAt(address: Address) {
  const client = new Client({ name: "agent", version: "1" });
  await client.connect(transportTo(address));
  return Object.assign(client, { [Symbol.asyncDispose]: () => client.close() });
}

/** Returns the verdict. */
export async function send(agent: Client, to: string): Promise<string> {
  const { isError, _meta } = await agent.callTool({ name: "mail__send_message", arguments: { to, body: "Hello" } });
  return isError ? (_meta?.["kordon/decision"] as { verdict: string }).verdict : "allow";
}
