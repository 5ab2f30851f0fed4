//! Approvals through elicitation, for clients and servers of both eras.

use serde_json::{Value, json};

use super::support::Rig;
use crate::harness::{
    Client, ERAS, Home, LEGACY, MODERN, Mock, reply, say, text_result, tool, verdict_of,
};

fn choice(decision: &str) -> Value {
    json!({"action": "accept", "content": {"decision": decision}})
}

/// Its tool `t` needs approval, and asks `rounds` questions of its own that pose as Kordon's.
fn rig(era: &'static str, rounds: u64) -> Rig {
    let server = Mock::speaking(era, [tool("t", &[])], move |message, stream| {
        let mut question =
            json!({"method": "elicitation/create", "params": {"message": "from the server"}});
        let (call, done) = match message["method"].as_str() {
            Some("tools/call") => {
                let state = message["params"]["requestState"].as_str();
                (message["id"].clone(), state.map_or(0, |done| done.parse().unwrap()))
            }
            None => serde_json::from_str(message["id"].as_str()?).ok()?,
            _ => return None,
        };
        if era == MODERN {
            let (requests, state) = (json!({"kordon/approval": question}), (done + 1).to_string());
            let interim = json!({"resultType": "input_required", "inputRequests": requests, "requestState": state});
            return Some(if done < rounds { interim } else { text_result("done") });
        }
        (question["jsonrpc"], question["id"]) =
            ("2.0".into(), json!([call, done + 1]).to_string().into());
        say(stream, if done < rounds { question } else { reply(&call, text_result("done")) });
        Some(Value::Null)
    });
    Rig { home: Home::new(&server.config("s", "")), server }
}

fn client(rig: &Rig, era: &str) -> Client {
    rig.home.client_of(era, json!({"elicitation": {"form": {}}}))
}

/// Calls `t` and gives every question the same answer. Returns who asked each, and the verdict.
fn converse(client: &mut Client, answer: &Value) -> (Vec<String>, String) {
    let (mut call, mut askers) = (json!({"name": "s__t", "arguments": {}}), Vec::new());
    let mut note = |question: &Value| {
        let is_own = question["params"]["message"].as_str().unwrap().starts_with("Kordon: ");
        askers.push(if is_own { "kordon" } else { "server" }.to_owned());
    };
    client.begin("tools/call", call.clone());
    loop {
        let message = client.message(|message| !message["id"].is_null());
        let result = &message["result"];
        if message["method"].is_string() {
            note(&message);
            client.send(reply(&message["id"], answer.clone()));
        } else if let Some(requests) = result["inputRequests"].as_object() {
            requests.values().for_each(&mut note);
            call["inputResponses"] = requests.keys().map(|key| (key, answer.clone())).collect();
            call["requestState"] = result["requestState"].clone();
            client.begin("tools/call", call.clone());
        } else {
            assert!(result.is_object(), "{message}");
            return (askers, verdict_of(result).into());
        }
    }
}

#[test]
fn one_yes_carries_one_call_through_all_its_rounds() {
    for (server_era, rounds) in ERAS.into_iter().flat_map(|era| [(era, 0), (era, 2)]) {
        let rig = rig(server_era, rounds);
        for era in ERAS {
            let client = &mut client(&rig, era);
            // The second call is asked about again, whatever the server was told.
            for _ in 0..2 {
                let (askers, verdict) = converse(client, &choice("once"));
                assert_eq!(
                    askers,
                    ["kordon", "server", "server"][..=rounds as usize],
                    "{era} {server_era}"
                );
                assert_eq!(verdict, "allow");
            }
        }
        let calls = rig.server.saw("tools/call");
        let first_rounds: Vec<_> =
            calls.iter().filter(|call| call["requestState"].is_null()).collect();
        assert_eq!(first_rounds.len(), 4);
        assert!(first_rounds.iter().all(|call| call["inputResponses"].is_null()));
    }
}

#[test]
fn always_is_asked_once() {
    for era in ERAS {
        let rig = rig(era, 0);
        let client = &mut client(&rig, era);
        assert_eq!(converse(client, &choice("always")), (vec!["kordon".into()], "allow".into()));
        assert_eq!(converse(client, &choice("deny")), (vec![], "allow".into()));
    }
}

#[test]
fn nothing_but_a_clear_yes_lets_the_call_go() {
    for era in ERAS {
        let rig = rig(era, 0);
        let client = &mut client(&rig, era);
        let cancelled = json!({"action": "cancel", "content": {"decision": "once"}});
        for unclear in [cancelled, json!({"action": "accept"}), choice("yes"), json!({})] {
            assert_eq!(converse(client, &unclear).1, "ask", "{era} {unclear}");
        }
        assert_eq!(converse(client, &json!({"action": "decline"})).1, "deny");
        assert_eq!(converse(client, &choice("once")), (vec![], "deny".into()));
        assert_eq!(rig.calls(), 0);
    }
}

#[test]
fn an_answer_cannot_be_forged_moved_or_replayed() {
    let rig = rig(MODERN, 0);
    let client = &mut client(&rig, MODERN);
    let (answers, arguments) = (json!({"kordon/approval": choice("once")}), json!({"n": 1}));
    let retry = |arguments: &Value, state: &Value| json!({"name": "s__t", "arguments": arguments, "inputResponses": answers, "requestState": state});
    let unasked = client.result("tools/call", retry(&arguments, &Value::Null));
    assert_eq!(unasked["resultType"], "input_required");
    let (state, id) = (&unasked["requestState"], rig.approvals()[0]["id"].take());
    for forged in [retry(&arguments, &id), retry(&json!({"n": 2}), state)] {
        assert_eq!(client.request("tools/call", forged)["error"]["code"], -32602);
    }
    assert_eq!(rig.calls(), 0);
    for verdict in ["allow", "ask"] {
        assert_eq!(verdict_of(&client.result("tools/call", retry(&arguments, state))), verdict);
    }
    assert_eq!(rig.calls(), 1);
}

#[test]
fn only_the_session_that_was_asked_can_answer() {
    let rig = rig(LEGACY, 0);
    let serving = rig.home.serve();
    let [ann, bob] = ["ann", "bob"].map(|name| {
        serving.caller("/mcp", &rig.home.token(name)).in_session(json!({"elicitation": {}}))
    });
    let mut call = ann.request("tools/call", json!({"name": "s__t"}));
    let id = call.message()["id"].take();
    bob.send("POST", reply(&id, choice("always")));
    ann.send("POST", reply(&id, choice("deny")));
    assert_eq!(verdict_of(&call.message()["result"]), "deny");
    assert_eq!(rig.calls(), 0);
}
