//! Pages, names, and faulty definitions.

use serde_json::json;

use crate::harness::{ALLOW_ALL, Client, Home, LEGACY, Mock, text_of, tool};

#[test]
fn every_page_is_listed_and_a_circle_of_pages_is_reported() {
    let pages = |is_circle: bool| {
        Mock::scripted([], move |message, _| {
            let page = message["params"]["cursor"].as_str().unwrap_or("p");
            let next = if page.len() < 3 { Some(format!("{page}p")) } else { None };
            let next = next.or(is_circle.then(|| "pp".into()));
            (message["method"] == "tools/list")
                .then(|| json!({"tools": [tool(page, &[])], "nextCursor": next}))
        })
    };
    let home =
        Home::new(&(pages(false).config("s", ALLOW_ALL) + &pages(true).config("o", ALLOW_ALL)));
    let mut client = home.client();
    assert_eq!(client.tool_names(), ["s__p", "s__pp", "s__ppp"]);
    let list = client.result("tools/list", json!({}));
    assert_eq!(list["_meta"]["kordon/unavailable"][0]["server"], "o");
}

#[test]
fn a_list_that_fails_midway_is_not_taken_for_an_empty_one() {
    let home = Home::with(&Mock::scripted([], |message, _| {
        (message["method"] == "prompts/list" && message["params"]["cursor"].is_null())
            .then(|| json!({"prompts": [{"name": "p"}], "nextCursor": "more"}))
    }));
    let list = home.client().result("prompts/list", json!({}));
    assert_eq!(list["_meta"]["kordon/unavailable"][0]["server"], "s");
}

#[test]
fn awkward_names_are_made_valid_and_lead_to_their_tools() {
    let own = ["a.b", "a:b", "a_b", "größe", &"long".repeat(30)].map(String::from);
    let server = Mock::new(own.clone().map(|name| tool(&name, &[])));
    let home = Home::new(&server.config("'my: server'", ALLOW_ALL));
    let mut client = home.client();
    for name in client.tool_names() {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        assert!(name.len() <= 64 && name.chars().all(is_plain), "{name}");
        client.call(&name, json!({}));
    }
    assert_eq!(Vec::from_iter(server.saw("tools/call").iter().map(|c| c["name"].clone())), own);

    let alone = home.command(&["run", "--server", "my: server"]);
    assert_eq!(Client::connect(alone, LEGACY, json!({})).tool_names(), own);
}

#[test]
fn a_call_is_recorded_with_the_digest_of_its_pin() {
    let home = Home::with(&Mock::new([tool("t", &[])]));
    assert_eq!(text_of(&home.client().call("s__t", json!({}))), "{}");
    let pin = home.json(&["pins", "list"])[0].take();
    assert_eq!(home.json(&["audit", "list"])[0]["definition"], pin["digest"]);
}

#[test]
fn a_tool_with_an_invalid_schema_costs_only_itself() {
    let bad = json!({"name": "bad", "inputSchema": {"type": "string"}});
    let home = Home::with(&Mock::new([bad, tool("good", &[])]));
    assert_eq!(home.client().tool_names(), ["s__good"]);
    let row = &home.json(&["tools", "list"])[1];
    assert_eq!(row["tool"], "bad");
    assert!(row["note"].as_str().unwrap().contains("inputSchema"));
}
