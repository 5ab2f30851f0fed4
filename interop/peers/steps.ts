/** What the TypeScript client does with each server, in order. */

import { everything } from "./everything.ts";
import { call, listTools, type Step } from "./step.ts";
import type { ServerName } from "./workspace.ts";

const LARGE = 'A line with "quotes", a \\ and ünïcode.\n'.repeat(10_000);

export const STEPS: Record<ServerName, Step[]> = {
  filesystem: [
    listTools(/read_text_file/),
    call("read_text_file", /Grüße/, ({ files }) => ({ path: `${files}/notes.txt` })),
    call("write_file", /Successfully wrote/, ({ files }) => ({ path: `${files}/large.txt`, content: LARGE })),
    call("read_text_file", /ünïcode/, ({ files }) => ({ path: `${files}/large.txt` })),
    call("list_directory", /large\.txt/, ({ files }) => ({ path: files })),
    call("read_text_file", /"isError":true/, ({ files }) => ({ path: `${files}/missing.txt` })),
  ],
  memory: [
    listTools(/create_entities/),
    call("create_entities", /Ada/, () => ({
      entities: [{ name: "Ada", entityType: "person", observations: ["Writes notes"] }],
    })),
    call("search_nodes", /Writes notes/, () => ({ query: "Ada" })),
    call("read_graph", /structuredContent/),
  ],
  everything,
  git: [
    listTools(/git_status/),
    call("git_log", /Add notes/, ({ repo }) => ({ repo_path: repo })),
    call("git_diff_unstaged", /\+Rewritten/, ({ repo }) => ({ repo_path: repo })),
    call("git_add", /staged/, ({ repo }) => ({ repo_path: repo, files: ["notes.txt"] })),
    call("git_diff_staged", /-Grüße/, ({ repo }) => ({ repo_path: repo })),
  ],
  time: [
    listTools(/convert_time/),
    call("convert_time", /T21:00:00\+09:00/, () => ({
      source_timezone: "UTC",
      time: "12:00",
      target_timezone: "Asia/Tokyo",
    })),
    call("get_current_time", /"isError":true/, () => ({ timezone: "Nowhere/Land" })),
  ],
};
