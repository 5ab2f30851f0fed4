//! Elicitation, sampling and roots in mid-call, within an era and across them.

use serde_json::{Value, json};

use crate::harness::{
    ALLOW_ALL, ERAS, Home, LEGACY, MODERN, Mock, eventually, notify, reply, say, text_of,
    text_result, tool,
};

const ELICIT: &str = "elicitation/create";
const SAMPLE: &str = "sampling/createMessage";

/// Its tool `t` asks one question and returns the answer, or the error in its place.
fn asker(era: &'static str, method: &'static str) -> Mock {
    Mock::speaking(era, [tool("t", &[])], move |message, stream| {
        let (id, params) = (&message["id"], &message["params"]);
        let mut question = json!({"method": method, "params": {"x-new": 1}});
        match message["method"].as_str() {
            Some("tools/call") if era == LEGACY => {
                (question["jsonrpc"], question["id"]) = ("2.0".into(), id.clone());
                say(stream, question);
                Some(Value::Null)
            }
            Some("tools/call") if params["requestState"] == "mine" => {
                Some(text_result(&params["inputResponses"]["q"]))
            }
            Some("tools/call") => Some(json!({
                "resultType": "input_required",
                "inputRequests": {"q": question},
                "requestState": "mine",
            })),
            None => {
                let mut result = text_result(&message["result"]);
                result["isError"] = message["error"].is_object().into();
                say(stream, reply(id, result));
                None
            }
            _ => None,
        }
    })
}

fn all_capabilities() -> Value {
    json!({"elicitation": {}, "sampling": {}, "roots": {}})
}

#[test]
fn each_question_crosses_each_pair_of_eras() {
    let answer = json!({"action": "accept", "roots": [], "x-new": 2});
    let settings = format!("{ALLOW_ALL}\nsampling = true");
    for method in [ELICIT, SAMPLE, "roots/list"] {
        let home = Home::new(&ERAS.map(|era| asker(era, method).config(era, &settings)).concat());
        for era in ERAS {
            let mut client = home.client_of(era, all_capabilities());
            for server in ERAS {
                let (question, result) = client.call_and_answer(&format!("{server}__t"), &answer);
                assert_eq!(question["method"], method);
                assert_eq!(question["params"]["x-new"], 1);
                assert_eq!(text_of(&result), answer.to_string(), "{method} {era} {server}");
            }
        }
    }
}

#[test]
fn sampling_is_neither_offered_nor_relayed_unless_granted() {
    for era in ERAS {
        let server = asker(era, SAMPLE);
        let home = Home::with(&server);
        for era in ERAS {
            let result = home.client_of(era, all_capabilities()).call("s__t", json!({}));
            assert_eq!(result["isError"], true, "{result}");
        }
        assert!(!server.received.lock().unwrap().concat().contains(r#""sampling":"#));
        let denied = home.json(&["audit", "list", "--verdict", "deny"]);
        assert_eq!([&denied[0]["method"], &denied[1]["method"]], [SAMPLE; 2]);
    }
}

#[test]
fn roots_wanted_outside_a_call_wait_for_a_modern_clients_next_one() {
    let server = Mock::scripted([tool("t", &[])], |message, stream| {
        let ask = |id| json!({"jsonrpc": "2.0", "id": id, "method": "roots/list"});
        match message["method"].as_str()? {
            "notifications/initialized" => {
                say(stream, ask("given up"));
                notify(stream, "notifications/cancelled", json!({"requestId": "given up"}));
            }
            "notifications/roots/list_changed" => {
                say(stream, ask("again"));
                say(stream, json!({"jsonrpc": "2.0", "id": "taken in", "method": "ping"}));
            }
            _ => {}
        }
        None
    });
    let position = |text| server.received.lock().unwrap().concat().find(text);
    let home = Home::with(&server);
    let mut client = home.client_of(MODERN, all_capabilities());
    client.tool_names();
    eventually(|| position("taken in").is_some());
    let (_, result) = client.call_and_answer("s__t", &json!({"roots": []}));
    assert_eq!(text_of(&result), "{}");
    assert!(
        position(r#""again","result":{"roots":[]}"#).unwrap() < position("tools/call").unwrap()
    );
}

#[test]
fn a_modern_client_learns_which_capability_it_lacks() {
    for era in ERAS {
        let home = Home::with(&asker(era, ELICIT));
        let error = &home
            .client_of(MODERN, json!({}))
            .request("tools/call", json!({"name": "s__t"}))["error"];
        assert_eq!(error["code"], -32021);
        assert_eq!(error["data"]["requiredCapabilities"], json!({"elicitation": {}}));
    }
}

#[test]
fn a_request_state_serves_only_its_own_call() {
    for era in ERAS {
        let server = asker(era, ELICIT);
        let home = Home::with(&server);
        let mut client = home.client_of(MODERN, all_capabilities());
        let sealed = client.call("s__t", json!({"n": 1}))["requestState"].take();
        for (n, state) in [(2, sealed), (1, "mine".into())] {
            let retry = json!({"name": "s__t", "arguments": {"n": n}, "requestState": state});
            assert_eq!(client.request("tools/call", retry)["error"]["code"], -32602);
        }
        assert_eq!(server.saw("tools/call").len(), 1);
    }
}

#[test]
fn an_answer_posted_over_http_reaches_the_server_that_asked() {
    let home = Home::with(&asker(LEGACY, ELICIT));
    let serving = home.serve();
    let ann = serving.caller("/mcp", &home.token("ann")).in_session(all_capabilities());
    let bob = serving.caller("/mcp", &home.token("bob")).in_session(all_capabilities());
    let mut call = ann.request("tools/call", json!({"name": "s__t"}));
    let id = call.message()["id"].take();
    bob.send("POST", reply(&id, json!({"action": "accept"})));
    assert_eq!(ann.send("POST", reply(&id, json!({"action": "decline"}))).status, 202);
    assert_eq!(text_of(&call.message()["result"]), r#"{"action":"decline"}"#);
}
