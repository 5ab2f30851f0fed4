/** The suite cannot send a bearer token, so this hop adds one and leaves the rest of each exchange alone. */

import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream";

export async function authorizingHop(
  target: string,
  authorization: string,
): Promise<AsyncDisposable & { url: string }> {
  const url = new URL(target);
  const { hostname, port } = url;

  const server = createServer((incoming, outgoing) => {
    const headers = [...incoming.rawHeaders, "Authorization", authorization];
    const onward = request(
      { hostname, port, method: incoming.method, path: incoming.url, headers, agent: false },
      (reply) => {
        outgoing.writeHead(reply.statusCode ?? 502, reply.rawHeaders).flushHeaders();
        // On failure the pipeline destroys both ends, which is how a disconnect should travel.
        pipeline(reply, outgoing, () => undefined);
      },
    );
    onward.on("error", () => outgoing.destroy());
    outgoing.on("close", () => onward.destroy());
    incoming.pipe(onward);
  });
  // Host and Origin reach the gateway with this port in them, as they would through any port forward.
  await once(server.listen(0, "127.0.0.1"), "listening");
  url.port = String((server.address() as AddressInfo).port);

  return {
    url: url.href,
    async [Symbol.asyncDispose]() {
      server.closeAllConnections();
      await server[Symbol.asyncDispose]();
    },
  };
}
