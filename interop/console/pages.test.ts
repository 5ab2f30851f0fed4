/** Every page of `kordon demo --console`. With `SCREENSHOTS=FOLDER`, a picture of each is kept. */

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import axe from "axe-core";
import type { Page } from "playwright-core";
import { goTo, newTab, press } from "./browser.ts";
import { Home } from "./home.ts";

const LOOKS = [
  { name: "light", colorScheme: "light", width: 1280 },
  { name: "dark", colorScheme: "dark", width: 1280 },
  { name: "phone", colorScheme: "light", width: 375 },
] as const;

async function inspect(page: Page, name: string) {
  await page.waitForLoadState();
  await page.locator("[data-unfinished]").first().waitFor({ state: "detached" });
  await page.evaluate(axe.source);
  for (const { name: look, colorScheme, width } of LOOKS) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 720 });
    const folder = process.env.SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${look}.png`), fullPage: true });
    const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ resultTypes: ['violations'] })");
    const findings = violations.map(({ id, nodes }) => `${id}: ${nodes[0]?.html ?? ""}`);
    assert.deepEqual(findings, [], `${name}, ${look}`);
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), width, `${name}, ${look} is too wide`);
  }
  await page.setViewportSize({ width: 1280, height: 720 });
}

void test("every page fits its screen, loads nothing from elsewhere, and has no axe-core finding", async () => {
  using home = new Home();
  await using demo = await home.console("demo", "--console");
  await using tab = await newTab();
  const { page } = tab;
  const origins = new Set<string>();
  page.on("request", (request) => origins.add(new URL(request.url()).origin));
  const follow = (name: string | RegExp) => page.locator("main").getByRole("link", { name }).first().click();

  await page.goto(demo.address);
  await inspect(page, "approvals");
  await goTo(page, "Activity");
  await inspect(page, "activity");
  await follow("share_calendar");
  await inspect(page, "call");
  await goTo(page, "Sessions");
  await inspect(page, "sessions");
  await follow(/assistant/);
  await inspect(page, "session");
  await press(page, "Suspend the session…");
  await inspect(page, "suspend");
  await page.keyboard.press("Escape");
  await goTo(page, "Alerts");
  await inspect(page, "alerts");
  await page.getByLabel("Why it is safe now").fill("The invitation is deleted");
  await press(page, "Readmit");
  await page.getByText("was read again, and is clean").waitFor();
  await inspect(page, "readmitted");
  await goTo(page, "Servers");
  await inspect(page, "servers");
  await follow("notes");
  await inspect(page, "server");
  await goTo(page, "Changes");
  await page.getByRole("article", { name: "add_note" }).waitFor();
  await inspect(page, "changes");
  await goTo(page, "Permissions");
  await inspect(page, "permissions");
  await goTo(page, "Try a call");
  await page.getByLabel("number").fill("2");
  await press(page, "Run");
  await page.getByText("Our winter sale").waitFor();
  await inspect(page, "try");
  await page.getByRole("button", { name: "Sign out" }).click();
  await inspect(page, "signed-out");
  assert.deepEqual([...origins], [new URL(demo.address).origin]);
});
