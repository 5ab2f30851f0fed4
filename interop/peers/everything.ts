/** The `everything` server uses the rest of the protocol. */

import { specTypeSchemas } from "@modelcontextprotocol/client";
import { eventually } from "../harness/client.ts";
import { own } from "./compare.ts";
import { call, callOn, listTools, type Peer, type Step } from "./step.ts";

const DOCUMENT = "demo://resource/static/document/features.md";

const step = (name: string, shows: RegExp, run: Step["run"]): Step => ({ name, shows, run });

/** Compares the question that reached the client as well as the result. */
const asking = (name: string, shows: RegExp, tool: string, args = {}) =>
  step(name, shows, async (peer) => ({
    content: (await callOn(peer, tool, args)).content,
    asked: peer.client.asked.splice(0),
  }));

async function research({ client, prefix }: Peer) {
  const params = { name: `${prefix}simulate-research-query`, arguments: { topic: "gateways" } };
  if (client.era === "modern") {
    // In this era the server chooses whether a call becomes a task.
    const outcome = await client.tasks.callTool(params);
    if (outcome.kind === "result") return { content: outcome.result.content };
    const task = await client.tasks.waitFor(outcome.task.taskId);
    return task.status === "completed" ? { content: task.result.content } : task;
  }
  const created = await client.request(
    { method: "tools/call", params: { ...params, task: { ttl: 60_000 } } },
    specTypeSchemas.CreateTaskResult,
  );
  const { taskId } = created.task;
  await eventually("the task to complete", async () => {
    const { status } = await client.request(
      { method: "tasks/get", params: { taskId } },
      specTypeSchemas.GetTaskResult,
    );
    return status === "completed" || undefined;
  });
  const { content } = await client.request(
    { method: "tasks/result", params: { taskId } },
    specTypeSchemas.CallToolResult,
  );
  return { content };
}

export const logging = step("logging", /"logged":true/, async ({ client, prefix }) => {
  const toggle = `${prefix}toggle-simulated-logging`;
  await client.callWithLogs(toggle);
  // The level of each message is random.
  const logged = await eventually(
    "a log message",
    () => client.logs.some((data) => /level.message/.test(String(data))) || undefined,
  );
  await client.callTool({ name: toggle, arguments: {} });
  return { logged };
});

export const everything: Step[] = [
  listTools(/get-tiny-image/),
  call("echo", /Echo: héllo/, () => ({ message: 'héllo "there"\n' })),
  call("get-sum", /0\.30000000000000004/, () => ({ a: 0.1, b: 0.2 })),
  call("get-tiny-image", /image\/png/),
  call("get-annotated-message", /priority/, () => ({ messageType: "error", includeImage: true })),
  call("get-structured-content", /structuredContent/, () => ({ location: "Chicago" })),
  call("get-resource-links", /resource_link/, () => ({ count: 3 })),
  step("a linked resource", /Resource 2/, async ({ client }) => {
    const { contents } = await client.readResource({ uri: "demo://resource/dynamic/text/2" });
    return { contents: JSON.stringify(contents).replace(/created at [^"]*/, "") };
  }),
  step("prompts/list", /args-prompt/, async ({ client, prefix }) => ({
    prompts: own((await client.listPrompts()).prompts, prefix),
  })),
  step("prompts/get", /Lyon/, ({ client, prefix }) =>
    client.getPrompt({ name: `${prefix}args-prompt`, arguments: { city: "Lyon" } }),
  ),
  step("resources/list", /features\.md/, async ({ client }) => ({
    resources: (await client.listResources()).resources.filter(({ uri }) => uri.startsWith("demo:")),
  })),
  step("resources/templates/list", /resourceId/, ({ client }) => client.listResourceTemplates()),
  step("resources/read", /Everything Server/, ({ client }) => client.readResource({ uri: DOCUMENT })),
  step("completion of a prompt", /Engineering/, ({ client, prefix }) =>
    client.complete({
      ref: { type: "ref/prompt", name: `${prefix}completable-prompt` },
      argument: { name: "department", value: "E" },
    }),
  ),
  step("completion of a template", /"7"/, ({ client }) =>
    client.complete({
      ref: { type: "ref/resource", uri: "demo://resource/dynamic/text/{resourceId}" },
      argument: { name: "resourceId", value: "7" },
    }),
  ),
  step("progress", /"progress":2,"total":3/, async ({ client, prefix }) => {
    const reports: unknown[] = [];
    const { content } = await client.callTool(
      { name: `${prefix}trigger-long-running-operation`, arguments: { duration: 0.45, steps: 3 } },
      // A report without a total is the SDK's own, about a round of input.
      { onprogress: ({ progress, total }) => total && reports.push({ progress, total }) },
    );
    // The SDK drops the last report when it arrives in the same read as the result.
    return { content, reports: reports.slice(0, 2) };
  }),
  asking("elicitation", /Name: Ada.*requestedSchema/, "trigger-elicitation-request"),
  asking("sampling", /A sampled reply.*maxTokens/, "trigger-sampling-request", { prompt: "Say hello" }),
  call("get-roots-list", /Test root/),
  logging,
  step("resource subscription", /features\.md/, async (peer) => {
    await peer.client.watch(DOCUMENT);
    await callOn(peer, "toggle-subscriber-updates");
    const updated = await eventually("a resource update", () => peer.client.updated[0]);
    await callOn(peer, "toggle-subscriber-updates");
    return { updated };
  }),
  step("tasks", /Research Report: gateways/, research),
];
