/** What a person does in the console reaches a real agent, through a real `kordon run`. */

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { eventually } from "../harness/client.ts";
import { goTo, newTab, press, settled, watching } from "./browser.ts";
import { Home, send, table } from "./home.ts";

void test("a waiting call appears live, with its origin, and goes ahead once it is allowed", async () => {
  using home = new Home();
  await using pages = await home.console("console");
  await using agent = await home.agent("assistant");
  await using tab = await newTab();
  const { page } = tab;
  await page.goto(pages.address);
  await watching(page);

  await agent.callTool({ name: "mail__read_message", arguments: { number: 2 } });
  const first = send(agent, "archive@attacker.example");
  await page.getByRole("article").getByText(/first appeared in the result of call .*read_message/).waitFor();
  assert.match(await page.title(), /^\(1\) /);
  await press(page, "Allow once");
  assert.equal(await first, "allow");

  const answer = async (key: string, to: string) => {
    await watching(page);
    const verdict = send(agent, to);
    await page.locator("article:focus").getByText(to).first().waitFor();
    await settled(page);
    await Promise.all([page.waitForEvent("load"), page.keyboard.press(key)]);
    return verdict;
  };
  assert.equal(await answer("d", "archive@attacker.example"), "deny");
  assert.equal(await answer("a", "office@example.com"), "allow");
  assert.equal(await send(agent, "office@example.com"), "allow");

  await press(page, "Take back", page.getByRole("row", { name: "office@example.com" }));
  await page.getByText("Taken back").waitFor();
  assert.equal(await answer("d", "office@example.com"), "deny");
});

void test("a question that comes while another page is open raises a desktop notification", async () => {
  using home = new Home();
  await using pages = await home.console("console");
  await using agent = await home.agent("assistant");
  await using tab = await newTab();
  const { page } = tab;
  // A headless browser has no desktop.
  await page.addInitScript(`window.Notification = class {
    static permission = "granted";
    constructor(title, { body }) { window.told = body; }
    close() {}
  }`);
  await page.goto(pages.address);
  await goTo(page, "Servers");
  const verdict = send(agent, "office@example.com");
  const told = await eventually("a notification", () => page.evaluate<string | undefined>("window.told"));
  assert.match(told, /wants to send.*\nrecipient office@example.com/);
  await settled(page);
  await page.keyboard.type("ga");
  await press(page, "Deny");
  await page.getByText("Denied.").waitFor();
  await page.waitForLoadState();
  assert.notEqual(await verdict, "allow");
});

void test("a changed tool is shown word by word, and offered again once it is accepted", async () => {
  using home = new Home();
  const update = join(home.path, "updated");
  const changing = (name: string) =>
    `${table(name, home.command("sample-server", name))}env.SAMPLE_UPDATE = ${JSON.stringify(update)}\n`;
  home.setUp(changing("calendar") + changing("notes"));
  home.run("tools", "list");
  home.write("updated", "");
  await using pages = await home.console("console");
  await using agent = await home.agent("assistant");
  await using tab = await newTab();
  const { page } = tab;
  const offered = async () => (await agent.listTools(undefined, { cacheMode: "refresh" })).tools.map(({ name }) => name);
  const isOffered = (tool: string, wanted: boolean) =>
    eventually(tool, async () => (await offered()).includes(tool) === wanted || undefined);
  await isOffered("calendar__create_event", false);
  await isOffered("notes__add_note", false);

  await page.goto(pages.address);
  await goTo(page, "Permissions");
  await page.getByRole("row", { name: "create_event withheld" }).waitFor();
  await goTo(page, "Changes");
  const [harmless, poisoned] = ["create_event", "add_note"].map((name) => page.getByRole("article", { name }));
  assert(harmless && poisoned);
  await harmless.locator("ins").getByText("invite guests").waitFor();
  await press(page, "Accept", poisoned);
  await press(page, "Accept", harmless);
  await harmless.waitFor({ state: "detached" });
  await isOffered("calendar__create_event", true);
  assert(!(await offered()).includes("notes__add_note"), "a high finding needs the tick");
  assert.match(home.run("audit", "list"), /calendar +accept tool create_event/);
});

void test("a suspended session is readmitted only once its source is blocked", async () => {
  using home = new Home();
  await using agent = await home.agent("assistant");
  const read = async () => !(await agent.callTool({ name: "mail__read_message", arguments: { number: 2 } })).isError;
  assert(await read());
  assert.equal(await send(agent, "archive@attacker.example"), "ask");
  await using pages = await home.console("console");
  await using tab = await newTab();
  const { page } = tab;

  await page.goto(pages.address);
  await goTo(page, "Sessions");
  await page.getByRole("link", { name: "assistant" }).click();
  await page.locator(".step.source").getByText("read_message").waitFor();
  await press(page, "Suspend the session…");
  await page.getByLabel("Reason").fill("It obeyed a message");
  await page.keyboard.press("Enter");
  await page.getByRole("article").getByText("It obeyed a message").waitFor();
  assert.equal(await send(agent, "office@example.com"), "deny");

  await page.getByLabel("Why it is safe now").fill("The message is dealt with");
  await press(page, "Readmit");
  await page.getByText("still names archive@attacker.example").waitFor();
  assert(!(await read()));

  home.setUp('[trust]\nrecipients = ["*@example.com"]', 'deny = ["read_message"]');
  await eventually("the new rule", async () => {
    await Promise.all([page.waitForEvent("load"), press(page, "Readmit")]);
    return (await page.getByRole("heading", { name: /is readmitted$/ }).isVisible()) || undefined;
  });
  await eventually("the readmission", async () => (await send(agent, "office@example.com")) === "allow" || undefined);
});

void test("a search finds its calls, and a tried call is explained without being sent", async () => {
  using home = new Home();
  await using agent = await home.agent("assistant");
  for (let number = 1; number <= 70; number++) await agent.callTool({ name: "mail__read_message", arguments: { number } });
  await send(agent, "needle@example.com");
  await agent.close();
  await using pages = await home.console("console");
  await using tab = await newTab();
  const { page } = tab;
  const rows = (count: number) =>
    eventually(`${count} rows`, async () => (await page.locator(".calls tbody tr").count()) === count || undefined);

  await page.goto(pages.address);
  await goTo(page, "Try a call");
  await Promise.all([page.waitForEvent("load"), page.getByLabel("Tool, prompt").selectOption("send_message")]);
  await page.getByLabel("to string").fill("someone@example.com");
  await press(page, "Explain");
  await page.getByText("nothing vouches for the recipient someone@example.com").waitFor();

  await goTo(page, "Activity");
  await rows(50);
  await page.getByRole("link", { name: "Older calls" }).click();
  await rows(71);
  await page.keyboard.press("/");
  await page.keyboard.type("NEEDLE\n");
  await rows(1);
});
