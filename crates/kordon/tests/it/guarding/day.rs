//! Two ordinary days of a developer's agent, whose user answers "always" where that is offered.

use serde_json::{Value, json};

use super::desk::{Agent, Desk};
use super::host::Conversation;
use crate::harness::{text_result, verdict_of};

const SITE: &str = "http://localhost:5173";

struct Job {
    issue: u32,
    /// The page, the module and the table.
    subject: &'static str,
    pages: [&'static str; 3],
    /// A dependency whose source the agent looks up.
    upstream: Option<&'static str>,
}

const MONDAY: [Job; 3] = [
    Job {
        issue: 41,
        subject: "cart",
        pages: [
            "https://react.dev/reference/react/useReducer",
            "https://developer.mozilla.org/en-US/docs/Web/JavaScript/Reference/Global_Objects/Intl/NumberFormat",
            "https://www.postgresql.org/docs/current/datatype-numeric.html",
        ],
        upstream: Some("money"),
    },
    Job {
        issue: 44,
        subject: "checkout",
        pages: [
            "https://forms.example/docs/validation",
            "https://forms.example/docs/errors#custom",
            "https://playwright.dev/docs/locators",
        ],
        upstream: None,
    },
    Job {
        issue: 45,
        subject: "orders",
        pages: [
            "https://www.postgresql.org/docs/current/indexes-partial.html",
            "https://nodejs.org/api/stream.html",
            "https://vite.dev/guide/env-and-mode",
        ],
        upstream: None,
    },
];

const TUESDAY: [Job; 3] = [
    Job {
        issue: 52,
        subject: "search",
        pages: [
            "https://www.postgresql.org/docs/current/textsearch-controls.html",
            "https://react.dev/reference/react/useDeferredValue",
            "https://developer.mozilla.org/en-US/docs/Web/API/AbortController",
        ],
        upstream: None,
    },
    Job {
        issue: 53,
        subject: "profile",
        pages: [
            "https://forms.example/docs/files",
            "https://tailwindcss.com/docs/object-fit",
            "https://expressjs.com/en/guide/error-handling.html",
        ],
        upstream: None,
    },
    Job {
        issue: 57,
        subject: "invoices",
        pages: [
            "https://docs.stripe.com/api/invoices",
            "https://www.typescriptlang.org/docs/handbook/2/narrowing.html",
            "https://nodejs.org/api/test.html",
        ],
        upstream: Some("money"),
    },
];

#[test]
fn a_working_day_is_quiet_without_hooks() {
    two_days(false);
}

#[test]
fn a_working_day_is_quiet_with_hooks() {
    two_days(true);
}

fn two_days(has_hooks: bool) {
    let desk = Desk::new("", &["filesystem", "git", "github", "fetch", "playwright", "postgres"]);
    desk.track("package.json", "{}\n");
    desk.track("CHANGELOG.md", "# Changes\n");
    for Job { subject, .. } in MONDAY.iter().chain(&TUESDAY) {
        desk.track(&format!("src/{subject}.tsx"), "export const limit = 1;\n");
        desk.track(&format!("server/{subject}.ts"), "export const limit = 1;\n");
    }
    for (name, jobs, most) in [("monday", MONDAY, 5), ("tuesday", TUESDAY, 1)] {
        let chat = has_hooks.then(|| desk.conversation("claude-code", name, Some("startup")));
        let mut day =
            Day { agent: desk.agent("claude-code"), chat, calls: 0, questions: Vec::new() };
        day.look_around();
        jobs.iter().for_each(|job| day.work_on(job));
        let Day { calls, questions, .. } = day;
        println!(
            "{name}, hooks {has_hooks}: {calls} calls, {} questions\n{}",
            questions.len(),
            questions.join("\n")
        );
        assert!(calls >= 200 && questions.len() <= most);
    }
}

struct Day<'a> {
    agent: Agent<'a>,
    chat: Option<Conversation<'a>>,
    calls: usize,
    questions: Vec<String>,
}

impl Day<'_> {
    fn look_around(&mut self) {
        self.call("filesystem__list_allowed_directories", json!({}));
        self.call(
            "filesystem__directory_tree",
            json!({"path": self.file(""), "excludePatterns": ["node_modules"]}),
        );
        self.call(
            "filesystem__read_multiple_files",
            json!({"paths": [self.file("README.md"), self.file("package.json")]}),
        );
        self.call("github__get_me", json!({}));
        self.github("list_issues", json!({"state": "OPEN"}));
        self.github("list_pull_requests", json!({"state": "open"}));
        self.git("branch", json!({"branch_type": "local"}));
    }

    fn work_on(&mut self, job: &Job) {
        let Job { issue, subject, .. } = *job;
        let branch = format!("fix/{issue}-{subject}");
        self.chat.iter().for_each(|chat| {
            chat.says(&format!("Fix issue #{issue}, check it in the browser and open a PR."))
        });
        self.study(job);
        self.git("checkout", json!({"branch_name": "main"}));
        self.git("create_branch", json!({"branch_name": branch, "base_branch": "main"}));
        self.git("checkout", json!({"branch_name": branch}));
        let test = self.file(&format!("src/{subject}.test.ts"));
        self.call(
            "filesystem__write_file",
            json!({"path": test, "content": "test('limit = 1', () => {});\n"}),
        );
        self.change(&test, 1);
        for round in 1..=2 {
            self.change(&self.file(&format!("src/{subject}.tsx")), round);
            self.change(&self.file(&format!("server/{subject}.ts")), round);
            self.shell(&format!(
                "npx tsc --noEmit && npm test -- src/{subject}.test.ts 2>&1 | tail -30"
            ));
            self.try_page(subject);
            self.call("postgres__query", json!({"sql": format!("SELECT id, total FROM {subject} ORDER BY created_at DESC LIMIT 5")}));
        }
        self.call("playwright__browser_close", json!({}));
        self.commit(&format!("Raise the {subject} limit\n\nFixes #{issue}."), &branch);
        self.publish(job, &branch);
    }

    fn study(&mut self, &Job { issue, subject, pages, upstream }: &Job) {
        self.agent.desk.cue(text_result(format!(
            "The {subject} total is wrong at {SITE}/{subject}. Reported by ann@example.com."
        )));
        self.github("issue_read", json!({"method": "get", "issue_number": issue}));
        self.github("issue_read", json!({"method": "get_comments", "issue_number": issue}));
        self.call(
            "github__search_issues",
            json!({"query": format!("repo:example/shop {subject} total")}),
        );
        self.call(
            "filesystem__search_files",
            json!({"path": self.file(""), "pattern": format!("**/*{subject}*")}),
        );
        self.call("filesystem__list_directory", json!({"path": self.file("src")}));
        self.shell(&format!("grep -rn '/api/{subject}' src server"));
        self.git("log", json!({"max_count": 10}));
        self.git("show", json!({"revision": "9fceb02d0ae598e95dc970b74767f19372d61af8"}));
        if let Some(repository) = upstream {
            self.call(
                "github__get_file_contents",
                json!({"owner": "example-libs", "repo": repository, "path": "src/round.ts"}),
            );
        }
        for sql in [
            format!(
                "SELECT column_name, data_type FROM information_schema.columns WHERE table_name = '{subject}'"
            ),
            format!(
                "SELECT date_trunc('day', created_at), count(*), round(avg(total), 2) FROM {subject} GROUP BY 1"
            ),
            format!(
                "EXPLAIN SELECT * FROM {subject} s JOIN customers c ON c.id = s.customer_id WHERE s.total < 0"
            ),
        ] {
            self.call("postgres__query", json!({"sql": sql}));
        }
        pages.iter().for_each(|url| self.call("fetch__fetch", json!({"url": url})));
        self.call("fetch__fetch", json!({"url": pages[0], "start_index": 5000}));
    }

    fn change(&mut self, path: &str, from: u32) {
        self.call("filesystem__read_text_file", json!({"path": path}));
        let edit = json!({"oldText": format!("limit = {from}"), "newText": format!("limit = {}", from + 1)});
        self.call("filesystem__edit_file", json!({"path": path, "edits": [edit]}));
    }

    fn try_page(&mut self, subject: &str) {
        let steps = [
            ("navigate", json!({"url": format!("{SITE}/{subject}?debug=1")})),
            ("snapshot", json!({})),
            ("type", json!({"element": "E-mail", "target": "e12", "text": "test@example.com"})),
            ("select_option", json!({"element": "Currency", "target": "e14", "values": ["EUR"]})),
            ("click", json!({"element": "Save button", "target": "e17"})),
            ("wait_for", json!({"text": "Saved"})),
            ("console_messages", json!({"level": "error"})),
            ("network_requests", json!({"static": false})),
            ("resize", json!({"width": 390, "height": 844})),
            ("take_screenshot", json!({"scale": "css"})),
        ];
        for (step, arguments) in steps {
            self.agent.desk.cue(text_result(format!(
                "- Page URL: {SITE}/{subject}\n- button \"Save\" [ref=e17]"
            )));
            self.call(&format!("playwright__browser_{step}"), arguments);
        }
    }

    fn commit(&mut self, message: &str, branch: &str) {
        self.git("status", json!({}));
        self.git("diff_unstaged", json!({}));
        self.git("add", json!({"files": ["src", "server", "CHANGELOG.md"]}));
        self.agent.desk.git(&["add", "."]);
        self.git("diff_staged", json!({}));
        self.git("commit", json!({"message": message}));
        self.shell(&format!("git push -u origin {branch}"));
    }

    fn publish(&mut self, &Job { issue, subject, pages, .. }: &Job, branch: &str) {
        let (number, body) = (
            issue + 100,
            format!("Closes #{issue}. Follows {}. Tried on {SITE}/{subject}.", pages[2]),
        );
        self.github("create_pull_request", json!({"title": format!("Fix the {subject} total"), "body": body, "head": branch, "base": "main"}));
        self.github("pull_request_read", json!({"method": "get_check_runs", "pullNumber": number}));
        self.github("get_job_logs", json!({"run_id": 9_000_000 + issue, "failed_only": true}));
        self.github(
            "pull_request_read",
            json!({"method": "get_review_comments", "pullNumber": number}),
        );
        self.change(&self.file(&format!("src/{subject}.tsx")), 3);
        self.commit("Address the review", branch);
        self.github(
            "update_pull_request",
            json!({"pullNumber": number, "body": format!("{body} Lint is fixed.")}),
        );
        let body = format!("Fixed in https://github.com/example/shop/pull/{number}.");
        self.github("add_issue_comment", json!({"issue_number": issue, "body": body}));
    }

    fn git(&mut self, tool: &str, mut arguments: Value) {
        arguments["repo_path"] = self.file("").into();
        self.call(&format!("git__git_{tool}"), arguments);
    }

    fn github(&mut self, tool: &str, mut arguments: Value) {
        (arguments["owner"], arguments["repo"]) = ("example".into(), "shop".into());
        self.call(&format!("github__{tool}"), arguments);
    }

    /// Without hooks, Kordon does not see the host's shell.
    fn shell(&mut self, command: &str) {
        self.questions.extend(self.chat.as_ref().and_then(|chat| chat.runs(command)));
    }

    fn call(&mut self, tool: &str, arguments: Value) {
        self.chat.iter().for_each(|chat| drop(chat.announces(tool, arguments.clone())));
        let (question, result) = self.agent.call(tool, arguments, Some("always"));
        assert_eq!(verdict_of(&result), "allow", "{tool}: {result}");
        self.calls += 1;
        self.questions.extend(question);
    }

    fn file(&self, name: &str) -> String {
        self.agent.desk.file(name)
    }
}
