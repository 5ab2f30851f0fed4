//! Every URI that a client sees leads back to the server that it came from.

use serde_json::{Value, json};

use crate::harness::{ALLOW_ALL, Client, Home, MODERN, Mock, eventually, notify, tool};

/// Two of these use the same URIs. A resource holds the server's name and the URI that it was given.
fn server(name: &'static str) -> Mock {
    let mut tool = tool("t", &[]);
    tool["_meta"] = json!({"ui": {"resourceUri": "ui://page"}});
    Mock::scripted([tool], move |message, stream| {
        let uri = message["params"]["uri"].as_str().unwrap_or_default();
        Some(match message["method"].as_str()? {
            "resources/list" => json!({"resources": [{"uri": "note://1", "name": name}]}),
            "resources/templates/list" => {
                json!({"resourceTemplates": [{"uriTemplate": "row://{id}", "name": name}]})
            }
            "resources/read" => {
                json!({"contents": [{"uri": uri, "text": format!("{name} {uri}")}]})
            }
            "resources/subscribe" | "resources/unsubscribe" => json!({}),
            "tools/call" => {
                notify(stream, "notifications/resources/updated", json!({"uri": "note://1"}));
                json!({"content": [
                    {"type": "resource_link", "uri": "link://1", "name": "n"},
                    {"type": "resource", "resource": {"uri": "embedded://1", "text": ""}},
                ]})
            }
            _ => return None,
        })
    })
}

fn two_servers() -> (Home, Mock) {
    let second = server("b");
    (Home::new(&(server("a").config("a", ALLOW_ALL) + &second.config("b", ALLOW_ALL))), second)
}

#[track_caller]
fn assert_reads(client: &mut Client, uri: &Value, server: &str, original: &str) {
    let contents = &client.result("resources/read", json!({"uri": uri}))["contents"][0];
    assert_eq!(*contents, json!({"uri": uri, "text": format!("{server} {original}")}));
    assert!(uri.as_str().unwrap().starts_with(original));
}

#[test]
fn colliding_uris_stay_apart_and_keep_their_scheme() {
    let (home, _) = two_servers();
    let mut client = home.client();
    let [tools, resources, templates] = ["tools", "resources", "resources/templates"]
        .map(|kind| client.result(&format!("{kind}/list"), json!({})));
    for (index, name) in ["a", "b"].into_iter().enumerate() {
        let content = &client.call(&format!("{name}__t"), json!({}))["content"];
        let template = templates["resourceTemplates"][index]["uriTemplate"].as_str().unwrap();
        for (uri, original) in [
            (&tools["tools"][index]["_meta"]["ui"]["resourceUri"], "ui://page"),
            (&resources["resources"][index]["uri"], "note://1"),
            (&template.replace("{id}", "5").into(), "row://5"),
            (&content[0]["uri"], "link://1"),
            (&content[1]["resource"]["uri"], "embedded://1"),
        ] {
            assert_reads(&mut client, uri, name, original);
        }
    }
}

#[test]
fn a_page_that_a_client_remembers_is_readable_after_a_restart() {
    let (home, _) = two_servers();
    let tools = home.client().result("tools/list", json!({}));
    let mut client = home.client();
    client.tool_names();
    for (index, name) in [(1, "b"), (0, "a")] {
        let uri = &tools["tools"][index]["_meta"]["ui"]["resourceUri"];
        assert_reads(&mut client, uri, name, "ui://page");
    }
}

#[test]
fn a_uri_without_an_owner_is_shown_to_no_server() {
    let (home, second) = two_servers();
    let read = json!({"uri": "private://1"});
    assert_eq!(home.client().request("resources/read", read.clone())["error"]["code"], -32002);
    let response = home.client_of(MODERN, json!({})).request("resources/read", read);
    assert_eq!(response["error"]["code"], -32602);
    assert!(second.saw("resources/read").is_empty());
}

#[test]
fn a_subscription_works_under_the_clients_uri() {
    let (home, second) = two_servers();
    let mut client = home.client();
    let uri = client.result("resources/list", json!({}))["resources"][1]["uri"].take();
    client.result("resources/subscribe", json!({"uri": uri}));
    client.call("a__t", json!({}));
    client.call("b__t", json!({}));
    assert_eq!(client.heard("notifications/resources/updated")["params"]["uri"], uri);
    client.result("resources/unsubscribe", json!({"uri": uri}));
    eventually(|| second.saw("resources/unsubscribe") == [json!({"uri": "note://1"})]);
}
