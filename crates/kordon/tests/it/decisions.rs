//! The policy, and what becomes of calls that it stops.

mod binding;
mod commands;
mod files;
mod forms;
mod held;
mod limits;
mod reloading;
mod rules;
mod scopes;
mod support;

use serde_json::json;

use crate::harness::{Home, Mock, eventually, text_of, tool, verdict_of};

#[test]
fn deny_outranks_ask_and_ask_outranks_allow() {
    let server = Mock::new(["t_one", "t_two", "t_three", "other"].map(|name| tool(name, &[])));
    let home =
        Home::new(&server.config("s", "allow = ['t_*']\nask = ['t_t*']\ndeny = ['t_three']"));
    let mut client = home.client();

    assert_eq!(client.tool_names(), ["s__t_one", "s__t_two", "s__other"]);
    assert_eq!(text_of(&client.call("s__t_one", json!({"n": 1}))), r#"{"n":1}"#);
    for (name, verdict) in [("s__t_two", "ask"), ("s__t_three", "deny"), ("s__other", "ask")] {
        let result = client.call(name, json!({}));
        assert_eq!((verdict_of(&result), &result["isError"]), (verdict, &json!(true)), "{name}");
    }
    assert_eq!(server.saw("tools/call").len(), 1);
    eventually(|| home.json(&["audit", "list"]).as_array().unwrap().len() == 4);
}
