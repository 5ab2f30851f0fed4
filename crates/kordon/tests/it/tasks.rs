//! Tasks, within an era and across them.

use serde_json::{Value, json};

use crate::harness::{Client, Home, LEGACY, MODERN, Mock, eventually, text_of, text_result, tool};

fn legacy_server() -> Mock {
    let mut tool = tool("t", &[]);
    tool["execution"] = json!({"taskSupport": "required"});
    Mock::scripted([tool], |message, _| match message["method"].as_str()? {
        "tools/call" if message["params"]["task"].is_object() => {
            Some(json!({"task": {"taskId": "job", "status": "working"}}))
        }
        "tasks/result" if message["params"]["taskId"] == "job" => Some(text_result("done")),
        _ => None,
    })
}

fn modern_server(status: &'static str) -> Mock {
    Mock::speaking(MODERN, [tool("t", &[])], move |message, _| {
        match message["method"].as_str()? {
            "tools/call" => {
                Some(json!({"resultType": "task", "taskId": "job", "status": "working"}))
            }
            "tasks/get" if message["params"]["taskId"] == "job" => {
                Some(json!({"taskId": "job", "status": status, "result": text_result("done")}))
            }
            _ => None,
        }
    })
}

fn with_tasks() -> Value {
    json!({"extensions": {"io.modelcontextprotocol/tasks": {}}})
}

#[test]
fn a_legacy_client_follows_a_task_of_either_era() {
    for server in [legacy_server(), modern_server("completed")] {
        let home = Home::with(&server);
        let mut client = home.client();
        let created = client.result("tools/call", json!({"name": "s__t", "task": {}}));
        let result = client.result("tasks/result", json!({"taskId": created["task"]["taskId"]}));
        assert_eq!(text_of(&result), "done");
    }
}

#[test]
fn a_modern_client_follows_its_own_tasks_only() {
    let server = modern_server("completed");
    let home = Home::with(&server);
    let mut client = home.client_of(MODERN, with_tasks());
    let id = client.call("s__t", json!({}))["taskId"].take();
    let task = client.result("tasks/get", json!({"taskId": id}));
    assert_eq!((&task["taskId"], text_of(&task["result"])), (&id, "done"));

    let command = home.command(&["run", "--client", "other"]);
    let mut other = Client::connect(command, MODERN, with_tasks());
    for id in [id, "job".into()] {
        assert_eq!(other.request("tasks/get", json!({"taskId": id}))["error"]["code"], -32602);
    }
    assert_eq!(server.saw("tasks/get").len(), 1);
}

#[test]
fn kordon_follows_a_task_for_a_client_that_cannot() {
    for (server, revision) in [
        (legacy_server(), MODERN),
        (legacy_server(), "2025-06-18"),
        (modern_server("completed"), LEGACY),
    ] {
        let home = Home::with(&server);
        assert_eq!(text_of(&home.client_of(revision, json!({})).call("s__t", json!({}))), "done");
    }
}

#[test]
fn a_task_that_kordon_follows_is_cancelled_with_its_call() {
    let server = modern_server("working");
    let home = Home::with(&server);
    let mut client = home.client();
    let id = client.begin("tools/call", json!({"name": "s__t"}));
    eventually(|| !server.saw("tasks/get").is_empty());
    client.cancel(id);
    eventually(|| server.saw("tasks/cancel").iter().any(|params| params["taskId"] == "job"));
}
