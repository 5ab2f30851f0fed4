/** Chromium, and what a person does in it. */

import { execFileSync } from "node:child_process";
import { after } from "node:test";
import { chromium, type Page } from "playwright-core";

const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
});
after(() => browser.close());

/** A browser profile of its own. A script's error or a breach of the content security policy fails the test. */
export async function newTab() {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 } });
  const page = await context.newPage();
  // Tells when the page has heard its first event, by which time calls wait for it.
  await page.addInitScript(`window.EventSource = class extends EventSource {
    constructor(address) { super(address); this.addEventListener("message", () => (document.body.dataset.heard = "")); }
  }`);
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => {
    if (message.text().includes("Content Security Policy")) faults.push(message.text());
  });
  return {
    page,
    async [Symbol.asyncDispose]() {
      await context.close();
      if (faults.length > 0) throw new Error(faults.join("\n"));
    },
  };
}

export const goTo = (page: Page, section: string) =>
  page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name: section }).click();

/** Cards take no answer just after they have moved. */
export async function settled(page: Page) {
  await page.waitForLoadState();
  await page.locator("body:not(.settling)").waitFor();
}

export async function press(page: Page, button: string, within = page.locator("main")) {
  await within.getByRole("button", { name: button }).waitFor();
  await settled(page);
  await within.getByRole("button", { name: button }).click();
}

export async function watching(page: Page) {
  await page.getByText("Nothing is waiting").waitFor();
  await page.locator("body[data-heard]").waitFor();
}
