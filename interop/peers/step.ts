import type { TestClient } from "../harness/client.ts";
import { own, withoutExecution } from "./compare.ts";
import type { Workspace } from "./workspace.ts";

/** One server, as a client sees it on some road. */
export interface Peer {
  client: TestClient;
  prefix: string;
  workspace: Workspace;
}

export interface Step {
  name: string;
  /** What the result must contain, so that two equal failures do not count as a match. */
  shows: RegExp;
  run(peer: Peer): Promise<object>;
}

type Arguments = Record<string, unknown>;

export const callOn = ({ client, prefix }: Peer, name: string, args: Arguments = {}) =>
  client.callTool({ name: prefix + name, arguments: args });

export const call = (
  name: string,
  shows: RegExp,
  args: (workspace: Workspace) => Arguments = () => ({}),
): Step => ({
  name: `${name} gives ${shows.source}`,
  shows,
  run: (peer) => callOn(peer, name, args(peer.workspace)),
});

export const listTools = (shows: RegExp): Step => ({
  name: "tools/list",
  shows,
  run: async ({ client, prefix }) => ({
    tools: own((await client.listTools()).tools, prefix).map(withoutExecution),
  }),
});
