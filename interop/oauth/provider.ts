/** A real OpenID Connect provider on loopback. Its sign-in page asks for a name and nothing else. */

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { exportJWK, generateKeyPair } from "jose";
import Provider, { type ClientMetadata } from "oidc-provider";

export interface Options {
  /** The groups of each user. */
  users: Record<string, string[]>;
  /** Clients may also register themselves. */
  clients?: ClientMetadata[];
  /** Of an access token, in seconds. */
  lifetime?: number;
}

/** What any resource may be granted. */
export const SCOPES = ["mcp", "notes:read", "notes:write"];

/** An HTTP server on a free port of loopback. */
export async function listen(handler?: RequestListener) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    server,
    origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async [Symbol.asyncDispose]() {
      server.closeAllConnections();
      await server[Symbol.asyncDispose]();
    },
  };
}

export async function startProvider({ users, clients = [], lifetime = 600 }: Options) {
  const listening = await listen();
  const { privateKey } = await generateKeyPair("RS256", { extractable: true });
  const kid = randomUUID();
  const provider = new Provider(listening.origin, {
    clients,
    jwks: { keys: [{ ...(await exportJWK(privateKey)), kid }] },
    cookies: { keys: [randomUUID()] },
    claims: { openid: ["sub"], groups: ["groups"] },
    scopes: ["openid", "offline_access", ...SCOPES],
    conformIdTokenClaims: false,
    rotateRefreshToken: true,
    findAccount: (_, id) => ({ accountId: id, claims: () => ({ sub: id, groups: users[id] }) }),
    extraTokenClaims: (_, token) => ("accountId" in token ? { groups: users[token.accountId] } : {}),
    ttl: { AccessToken: lifetime, ClientCredentials: lifetime, Grant: 3600, IdToken: 600, Interaction: 600, RefreshToken: 3600, Session: 3600 },
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      registration: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: () => ({ scope: SCOPES.join(" "), accessTokenFormat: "jwt" }),
      },
    },
  });

  /** Signs in whoever is named, and grants all that was asked for. */
  async function interact(request: IncomingMessage, response: ServerResponse) {
    const { params, session } = await provider.interactionDetails(request, response);
    const accountId = new URLSearchParams(await text(request)).get("login") ?? session?.accountId;
    if (!accountId || !Object.hasOwn(users, accountId)) {
      response.setHeader("content-type", "text/html");
      response.end(`<form method="post"><input name="login" aria-label="Name"><button>Sign in</button></form>`);
      return;
    }
    const { client_id: clientId, scope = "", resource } = params as Record<string, string | undefined>;
    const grant = new provider.Grant({ accountId, clientId });
    grant.addOIDCScope(scope);
    if (resource) grant.addResourceScope(resource, scope);
    const consent = { grantId: await grant.save() };
    await provider.interactionFinished(request, response, { login: { accountId }, consent });
  }

  const answer = provider.callback();
  listening.server.on("request", (request, response) => {
    const handler = request.url?.startsWith("/interaction/") ? interact : answer;
    handler(request, response).catch((error: unknown) => response.writeHead(500).end(String(error)));
  });
  return { ...listening, issuer: listening.origin, provider, privateKey, kid };
}
