/** Two replicas of `kordon serve` behind a balancer, and a real OpenID Connect provider. */

import assert from "node:assert/strict";
import { request } from "node:http";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { LISTENING, start } from "../harness/process.ts";
import { listen, startProvider } from "../oauth/provider.ts";
import { newTab, press, watching } from "./browser.ts";
import { agentAt, Home, send } from "./home.ts";

const USERS = { viewer: ["staff"], approver: ["security"], admin: ["platform"], guest: ["visitors"] };

void test("a team signs in with OpenID Connect, and each role does only what it may", async (t) => {
  await using balancer = await listen();
  const { origin } = balancer;
  const clients = [{ client_id: "kordon", client_secret: "planted", redirect_uris: [`${origin}/console/callback`] }];
  await using provider = await startProvider({ users: USERS, clients });
  const config = (viewers: string) => `
    serve.url = "${origin}"
    approvals.by = "id:security"
    providers.id = { issuer = "${provider.issuer}", client_id = "kordon", client_secret = "planted" }
    console = { viewers = [${viewers}], approvers = ["id:security"], admins = ["id:platform"] }`;
  using home = new Home(config('"id:staff"'));
  const token = home.run("token", "create", "robot");
  const serve = () => start(home.command("serve", "--listen", "127.0.0.1:0"), LISTENING);
  await using first = await serve();
  await using second = await serve();
  balancer.server.on("request", (incoming, outgoing) => {
    const { method, headers, url = "/" } = incoming;
    // So that a sign-in never ends where it began.
    const replica = url.startsWith("/console/sign-in") || method === "POST" ? first : second;
    const onward = request(new URL(url, replica.address), { method, headers }, (answer) => {
      answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers));
    });
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
    outgoing.on("close", () => onward.destroy());
  });
  await using agent = await agentAt({ url: second.address, headers: { authorization: `Bearer ${token}` } });

  async function signIn(name: string, at = "") {
    const tab = await newTab();
    await tab.page.goto(`${origin}/console/${at}`);
    await tab.page.getByRole("link", { name: "Sign in" }).click();
    await tab.page.getByLabel("Name").fill(name);
    await tab.page.getByRole("button", { name: "Sign in" }).click();
    await tab.page.waitForURL(`${origin}/**`);
    return tab;
  }
  const post = async (page: Page, path: string, form: Record<string, string>) =>
    (await page.request.post(`${origin}/console/${path}`, { form, headers: { origin } })).status();

  await t.test("someone without a role is told so, and gets no sign-in", async () => {
    await using tab = await signIn("guest");
    await tab.page.getByText("none of your groups (id:visitors)").waitFor();
    assert.equal((await tab.page.goto(`${origin}/console/activity`))?.status(), 401);
  });

  await t.test("a callback counts only in the browser that began the sign-in", async () => {
    await using tab = await newTab();
    assert.equal((await tab.page.goto(`${origin}/console/callback?code=a&state=b`))?.status(), 401);
    await tab.page.getByRole("link", { name: "Sign in again" }).click();
    await tab.page.goto(`${origin}/console/callback?code=a&state=b`);
    await tab.page.getByText("belongs to another sign-in").waitFor();
  });

  await t.test("only an approver in the group of approvals.by answers", async () => {
    await using approver = await signIn("approver");
    await watching(approver.page);
    const verdict = send(agent, "office@example.com");
    const id = await approver.page.locator("article [name=id]").inputValue();
    for (const name of ["viewer", "admin"]) {
      await using other = await signIn(name);
      await other.page.getByText("approver must answer this").waitFor();
      assert.equal(await post(other.page, "approvals/answer", { id, answer: "once" }), 403);
    }
    await press(approver.page, "Allow once");
    assert.equal(await verdict, "allow");

    assert.equal(await post(approver.page, "holds", { kind: "everything", reason: "a drill" }), 403);
    assert.equal(await post(approver.page, "holds", { kind: "session", name: "robot", reason: "a drill" }), 200);
    for (const path of ["alerts", "changes", "try", "server?name=mail"])
      assert.equal(await post(approver.page, path, { key: "" }), 403, path);
    assert.equal(await send(agent, "office@example.com"), "deny");
  });

  await t.test("an admin lands where they were going, and can override", async () => {
    await using tab = await signIn("admin", "alerts");
    await tab.page.getByLabel("Why it is safe now").fill("It was a drill");
    await press(tab.page, "Readmit");
    await tab.page.getByLabel("Override").check();
    await press(tab.page, "Readmit");
    await tab.page.getByText("recorded as an override").waitFor();
    for (const path of ["activity?q=drill", "sessions", "session?name=robot/http", "servers", "server?name=mail", "permissions"])
      assert.equal((await tab.page.request.get(`${origin}/console/${path}`)).status(), 200, path);
  });

  await t.test("a viewer changes nothing, and is out once the role is taken away", async () => {
    await using tab = await signIn("viewer");
    assert.equal(await post(tab.page, "holds", { kind: "session", name: "robot", reason: "a drill" }), 403);
    assert.equal(await post(tab.page, "approvals/revoke", { id: "any" }), 403);
    home.setUp(config(""));
    await tab.page.getByText("The connection to Kordon is lost").waitFor();
    assert.equal((await tab.page.reload())?.status(), 403);
  });
});
