/** The official client, a real provider, and a server that checks that provider's tokens. */

import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import {
  Client,
  type OAuthClientProvider,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import {
  createRemoteJWKSet,
  exportJWK,
  exportPKCS8,
  generateKeyPair,
  type JWTPayload,
  jwtVerify,
  SignJWT,
  UnsecuredJWT,
} from "jose";
import { eventually, TestClient } from "../harness/client.ts";
import { type Era, ERAS, REVISION } from "../harness/eras.ts";
import { Kordon } from "../harness/kordon.ts";
import { LISTENING, start } from "../harness/process.ts";
import { Browser } from "./browser.ts";
import { listen, type Options, startProvider } from "./provider.ts";

const USERS = { ann: ["staff"], bob: ["staff"], eve: [] };
const CALLBACK = "http://127.0.0.1:1/callback";
const UNATTENDED = { grant_types: ["client_credentials"], response_types: [], redirect_uris: [] };
const STAFF_ONLY = `forbid (principal, action, resource)
  unless { principal in Group::"corp:staff" && context.scopes.contains("mcp") };`;

/** Its one tool says whose token came. */
async function startNotes(issuer: string) {
  const keys = createRemoteJWKSet(new URL(`${issuer}/jwks`));
  const tokens = new Set<string>();
  const notes = await listen();
  const url = `${notes.origin}/mcp`;

  async function answer(token: string, { id, method }: { id?: number; method: string }) {
    const { payload } = await jwtVerify(token, keys, { issuer, audience: url });
    tokens.add(token);
    const results: Record<string, object> = {
      initialize: { protocolVersion: REVISION.legacy, capabilities: { tools: {} } },
      "tools/list": { tools: [{ name: "whoami", inputSchema: { type: "object" } }] },
      "tools/call": { content: [{ type: "text", text: payload.sub }] },
    };
    const result = results[method];
    return { jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: method } }) };
  }

  notes.server.on("request", (request, response) => {
    const send = (body: object) => response.setHeader("content-type", "application/json").end(JSON.stringify(body));
    if (request.url === "/.well-known/oauth-protected-resource/mcp")
      send({ resource: url, authorization_servers: [issuer], scopes_supported: ["notes:read"] });
    else if (request.method !== "POST") response.writeHead(405).end();
    else
      json(request)
        .then((message) => answer(request.headers.authorization?.slice(7) ?? "", message as { method: string }))
        .then(send, () => response.writeHead(401, { "www-authenticate": "Bearer" }).end());
  });
  return { ...notes, url, tokens };
}

async function startWorld(cleanup: AsyncDisposableStack, options: Partial<Options> = {}, oauth = {}) {
  const provider = cleanup.use(await startProvider({ users: USERS, ...options }));
  const notes = cleanup.use(await startNotes(provider.issuer));
  const kordon = cleanup.use(new Kordon({ notes: { url: notes.url } }, { allow: ["*"], oauth }));
  return { provider, notes, kordon };
}

/** A shared gateway. The provider must know its address first, so the port is fixed. */
async function startTeam(cleanup: AsyncDisposableStack) {
  const spare = await listen();
  const base = spare.origin;
  await spare[Symbol.asyncDispose]();
  const own = { client_id: "kordon", client_secret: "for-tests" };
  const clients = [{ ...own, redirect_uris: [`${base}/oauth/signed-in`] }];
  const { provider, notes } = await startWorld(cleanup, { clients });
  const kordon = cleanup.use(new Kordon({ notes: { url: notes.url } }));
  kordon.write("team.cedar", STAFF_ONLY);
  kordon.configure({
    policies: ["team.cedar"],
    serve: { url: base },
    providers: { corp: { issuer: provider.issuer, scopes: ["mcp"], ...own } },
  });
  cleanup.use(await start(kordon.command("serve", "--listen", new URL(base).host), LISTENING));
  return { provider, notes, base };
}

/** The SDK finds the provider, registers, and sends the user there, all from Kordon's challenge. */
async function signIn(url: string, era: Era, browser: Browser) {
  const kept: {
    client?: Awaited<ReturnType<OAuthClientProvider["clientInformation"]>>;
    tokens?: Awaited<ReturnType<OAuthClientProvider["tokens"]>>;
    discovery?: Parameters<NonNullable<OAuthClientProvider["saveDiscoveryState"]>>[0];
    verifier?: string;
    answer?: URLSearchParams;
  } = {};
  const authProvider: OAuthClientProvider = {
    redirectUrl: CALLBACK,
    clientMetadata: { redirect_uris: [CALLBACK], token_endpoint_auth_method: "none" },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (state) => void (kept.discovery = state),
    codeVerifier: () => kept.verifier ?? "",
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    async redirectToAuthorization(page) {
      kept.answer = (await browser.open(page, { until: CALLBACK })).url.searchParams;
    },
  };
  const connect = async (transport: StreamableHTTPClientTransport) => {
    const mode = era === "legacy" ? era : { pin: REVISION.modern };
    const client = new Client({ name: "kordon-interop", version: "1.0.0" }, { versionNegotiation: { mode } });
    await client.connect(transport);
    return client;
  };
  const transport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
  const first = transport();
  await assert.rejects(connect(first), UnauthorizedError);
  assert.ok(kept.answer);
  await first.finishAuth(kept.answer);
  return { client: await connect(transport()), token: kept.tokens?.access_token ?? "" };
}

async function say(client: Client, name: string) {
  const [block] = (await client.callTool({ name, arguments: {} })).content;
  return block?.type === "text" ? block.text : "";
}

for (const era of ERAS)
  for (const [path, tool] of [["/mcp", "notes__whoami"], ["/mcp/notes", "whoami"]] as const)
    await test(`a ${era} client signs in at ${path}, and each user calls with their own account`, async () => {
      await using cleanup = new AsyncDisposableStack();
      const { notes, base } = await startTeam(cleanup);
      const join = async (user: string) => {
        const browser = new Browser(user);
        const { client, token } = await signIn(base + path, era, browser);
        cleanup.defer(() => client.close());
        const link = /open (http\S+)\. /.exec(await say(client, tool))?.[1];
        assert.equal(link, `${base}/oauth/connect/notes`);
        const { text } = await browser.open(link, { form: { provider: "corp" } });
        assert.match(text, new RegExp(`agents of corp:${user} can now`));
        return { client, token };
      };
      const [ann, bob, eve] = [await join("ann"), await join("bob"), await join("eve")];
      assert.deepEqual([await say(ann.client, tool), await say(bob.client, tool)], ["ann", "bob"]);
      assert.match(await say(eve.client, tool), /team\.cedar/);
      assert.ok([ann, bob, eve].every(({ token }) => token && !notes.tokens.has(token)));
    });

await test("only a token that is in date, signed by the provider and meant for the gateway gets in", async () => {
  await using cleanup = new AsyncDisposableStack();
  const { provider, base } = await startTeam(cleanup);
  const now = Math.floor(Date.now() / 1000);
  const good = { iss: provider.issuer, aud: `${base}/mcp`, sub: "ann", scope: "mcp", exp: now + 600 };
  const sign = (claims: JWTPayload, key = provider.privateKey) =>
    new SignJWT(claims).setProtectedHeader({ alg: "RS256", kid: provider.kid }).sign(key);
  const cases = {
    good: [200, await sign(good)],
    expired: [401, await sign({ ...good, exp: now - 1 })],
    "wrong audience": [401, await sign({ ...good, aud: "https://other.example.com/mcp" })],
    "no audience": [401, await sign({ ...good, aud: undefined })],
    unsigned: [401, new UnsecuredJWT(good).encode()],
    "wrong key": [401, await sign(good, (await generateKeyPair("RS256")).privateKey)],
    "no scope": [403, await sign({ ...good, scope: "notes:read" })],
  } as const;
  for (const [name, [status, token]] of Object.entries(cases)) {
    const response = await fetch(`${base}/mcp`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params: { protocolVersion: REVISION.legacy } }),
    });
    assert.equal(response.status, status, name);
  }
});

await test("one login serves three processes while the provider rotates its refresh tokens", async () => {
  await using cleanup = new AsyncDisposableStack();
  const { provider, notes, kordon } = await startWorld(cleanup, { lifetime: 3 });
  const refusals: unknown[] = [];
  provider.provider.on("grant.error", (_, error) => refusals.push(error));
  await new Browser("ann").logIn(kordon.command("login", "notes"));
  const open = async () => cleanup.use(await TestClient.open(kordon.command("run"), "modern", "file:///"));
  const clients = await Promise.all([open(), open(), open()]);
  for (const renewals of [1, 2])
    await eventually("a renewal", async () => {
      const answers = await Promise.all(clients.map((client) => say(client, "notes__whoami")));
      assert.deepEqual(answers, ["ann", "ann", "ann"]);
      return notes.tokens.size > renewals || undefined;
    });
  assert.deepEqual(refusals, []);
});

await test("client credentials need no person", async () => {
  await using cleanup = new AsyncDisposableStack();
  const own = { client_id: "nightly", client_secret: "for-tests" };
  const clients = [{ ...own, ...UNATTENDED }];
  const { kordon } = await startWorld(cleanup, { clients }, { grant: "client_credentials", ...own });
  const client = cleanup.use(await TestClient.open(kordon.command("run"), "legacy", "file:///"));
  assert.equal(await say(client, "notes__whoami"), "nightly");
});

await test("a private key stands in for a secret", async () => {
  await using cleanup = new AsyncDisposableStack();
  const { privateKey, publicKey } = await generateKeyPair("ES256", { extractable: true });
  const client_id = "nightly";
  const registered = { client_id, jwks: { keys: [await exportJWK(publicKey)] }, ...UNATTENDED };
  const clients = [{ ...registered, token_endpoint_auth_method: "private_key_jwt" as const }];
  const oauth = { grant: "client_credentials", client_id, private_key: await exportPKCS8(privateKey) };
  const { kordon } = await startWorld(cleanup, { clients }, oauth);
  const client = cleanup.use(await TestClient.open(kordon.command("run"), "modern", "file:///"));
  assert.equal(await say(client, "notes__whoami"), client_id);
});
