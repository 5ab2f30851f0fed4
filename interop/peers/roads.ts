/** The ways from a client to a server. */

import type { Address } from "../harness/client.ts";
import { Kordon, type Upstream } from "../harness/kordon.ts";

export interface Road {
  name: string;
  http: boolean;
  /** All servers share one endpoint, and their names get a prefix. */
  combined: boolean;
}

export const ROADS: Road[] = [
  { name: "run --server", http: false, combined: false },
  { name: "run", http: false, combined: true },
  { name: "serve /mcp/NAME", http: true, combined: false },
  { name: "serve /mcp", http: true, combined: true },
];

export const prefixOn = (road: Road, server: string) => (road.combined ? `${server}__` : "");

/** Puts Kordon in front of the servers, and says where a client finds each. */
export async function openRoad(
  road: Road,
  servers: Record<string, Upstream>,
  cleanup: AsyncDisposableStack,
): Promise<(server: string) => Address> {
  const kordon = cleanup.use(new Kordon(servers));
  if (!road.http) return (server) => kordon.command("run", ...(road.combined ? [] : ["--server", server]));

  const { address, authorization } = cleanup.use(await kordon.serve());
  return (server) => ({ url: road.combined ? address : `${address}/${server}`, headers: { authorization } });
}
