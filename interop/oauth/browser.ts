/** What a person does in a browser, without one. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Command } from "../harness/process.ts";

const MAX_STEPS = 20;

export class Browser {
  /** Every site here is on one host, and cookies know no ports. */
  readonly #cookies = new Map<string, string>();
  readonly #user: string;

  /** `user` is what it answers when the provider asks for a name. */
  constructor(user = "") {
    this.#user = user;
  }

  /** Follows redirects to a page, or to an address that starts with `until`. */
  async open(start: string | URL, { form, until }: { form?: Record<string, string>; until?: string } = {}) {
    let url = new URL(start);
    for (let step = 0; step < MAX_STEPS; step++) {
      if (until && url.href.startsWith(until)) return { url, text: "" };
      const response = await this.#send(url, form);
      const location = response.headers.get("location");
      const text = await response.text();
      form = !location && text.includes('name="login"') ? { login: this.#user } : undefined;
      if (!location && !form) return { url, text };
      url = new URL(location ?? url, url);
    }
    throw new Error(`${url.href} leads in a circle`);
  }

  /** Runs `kordon login`, and opens the address that it prints. Throws if the login fails. */
  async logIn({ command, args, env }: Command) {
    const child = spawn(command, [...args, "--no-browser"], {
      env: { ...process.env, ...env },
      stdio: ["ignore", "ignore", "pipe"],
    });
    let log = "";
    let visit: Promise<unknown> | undefined;
    child.stderr.setEncoding("utf8").on("data", (chunk: string) => {
      log += chunk;
      const address = /^ {2}(http\S+)\n/m.exec(log)?.[1];
      if (address) visit ??= this.open(address).catch(() => child.kill());
    });
    await once(child, "close");
    await visit;
    if (child.exitCode !== 0) throw new Error(log);
  }

  async #send(url: URL, form: Record<string, string> | undefined) {
    const cookie = [...this.#cookies].map((pair) => pair.join("=")).join("; ");
    const response = await fetch(url, {
      redirect: "manual",
      method: form ? "POST" : "GET",
      headers: form ? { cookie, origin: url.origin } : { cookie },
      body: form && new URLSearchParams(form),
    });
    for (const line of response.headers.getSetCookie()) {
      const [, name = "", value = ""] = /^([^=]+)=([^;]*)/.exec(line) ?? [];
      this.#cookies.set(name, value);
    }
    return response;
  }
}
