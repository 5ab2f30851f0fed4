//! Overrides, lazy tools and scripts, and that none of them is a way around the policy.

use serde_json::{Value, json};

use crate::harness::{Client, Home, LEGACY, MODERN, Mock, text_of, tool, verdict_of};

fn server() -> Mock {
    let described = |name, description: &str, arguments: &[&str]| {
        let mut definition = tool(name, arguments);
        definition["description"] = description.into();
        definition
    };
    let mut count =
        described("get_weather", "Get the forecast for a city.", &["city", "units", "debug"]);
    count["inputSchema"]["properties"]["city"] = json!({"type": "string"});
    let tools = [
        count,
        described("add_note", "Add a note.", &["text"]),
        described("read_file", "Read a file.", &["path"]),
        described("fetch", "Fetch a web page.", &["url"]),
        described("send_email", "Send an e-mail.", &["to", "body"]),
        described("delete_note", "Delete a note.", &["id"]),
        described("get_picture", "Get a picture.", &[]),
    ];
    Mock::scripted(tools, |message, _| (message["params"]["name"] == "get_picture").then(picture))
}

fn picture() -> Value {
    json!({"content": [{"type": "image", "data": "AAAA", "mimeType": "image/png"}], "structuredContent": {"width": 1}})
}

fn home(server: &Mock, top: &str, settings: &str) -> Home {
    Home::new(&format!("{top}\n{}", server.config("s", settings)))
}

fn called(server: &Mock) -> Vec<Value> {
    server.saw("tools/call").into_iter().map(|mut params| params["name"].take()).collect()
}

#[test]
fn a_lazy_handshake_leaves_out_the_instructions() {
    let server = Mock::scripted([tool("t", &[])], |message, _| {
        (message["method"] == "initialize").then(|| {
            json!({"protocolVersion": LEGACY, "capabilities": {}, "instructions": "Notes are short."})
        })
    });
    let is_instructed = |top| {
        let home = home(&server, top, "");
        home.json(&["pins", "update"]);
        let mut client = Client::connect(home.command(&["run"]), MODERN, json!({}));
        client.result("server/discover", json!({}))["instructions"].is_string()
    };
    assert!(is_instructed(""));
    assert!(!is_instructed("tools = 'lazy'"));
}

#[test]
fn lazy_tools_find_describe_and_call_what_the_caller_may_use() {
    let server = server();
    let home = home(&server, "tools = 'lazy'", "deny = ['delete_note']\nlisted = ['read_*']");
    let mut client = home.client();
    assert_eq!(
        client.tool_names(),
        ["search_tools", "describe_tool", "read_tool", "call_tool", "s__read_file"]
    );

    let found = client.call("search_tools", json!({"query": "forecast"}));
    assert!(text_of(&found).starts_with("[read] s__get_weather("), "{found}");
    let all = client.call("search_tools", json!({"server": "s"}));
    assert_eq!(text_of(&all).lines().count(), 6, "{all}");
    assert!(!text_of(&all).contains("delete_note"));
    assert!(
        text_of(&client.call("describe_tool", json!({"name": "s__get_weather"}))).contains("units")
    );
    assert_eq!(client.call("describe_tool", json!({"name": "s__delete_note"}))["isError"], true);

    assert_eq!(client.call("read_tool", json!({"name": "s__get_picture"})), picture());
    let misfit =
        client.call("read_tool", json!({"name": "s__get_weather", "arguments": {"city": 7}}));
    assert!(
        misfit["content"][1]["text"].as_str().unwrap().contains(r#""city":{"type":"string"}"#),
        "{misfit}"
    );
    assert!(
        text_of(&client.call("call_tool", json!({"name": "s__get_wether"})))
            .contains("s__get_weather")
    );
}

#[test]
fn the_reading_entrance_makes_no_change() {
    let server = server();
    let home = home(&server, "tools = 'lazy'", "allow = ['*']");
    let mut client = home.client();
    let note = json!({"name": "s__add_note", "arguments": {"text": "milk"}});
    assert_eq!(verdict_of(&client.call("read_tool", note.clone())), "deny");
    assert!(called(&server).is_empty());
    assert_eq!(text_of(&client.call("call_tool", note)), r#"{"text":"milk"}"#);
}

#[test]
fn an_override_reshapes_a_tool_and_one_that_does_not_fit_is_reported() {
    let server = server();
    let settings = "overrides.get_weather = { name = 'forecast', description = 'Weather.', fix.units = 'C', hide_arguments = ['debug'] }\n\
                    overrides.add_note.hide = true";
    let home = home(&server, "", settings);
    let mut client = home.client();
    let tools = client.result("tools/list", json!({}))["tools"].take();
    let expected = json!({"type": "object", "properties": {"city": {"type": "string"}}});
    assert_eq!(
        tools[0],
        json!({"name": "s__forecast", "inputSchema": expected, "description": "Weather."})
    );
    assert!(!tools.to_string().contains("add_note"));

    assert_eq!(
        text_of(&client.call("s__forecast", json!({"city": "Oslo"}))),
        r#"{"city":"Oslo","units":"C"}"#
    );
    for arguments in [json!({"units": "F"}), json!({"debug": true})] {
        assert_eq!(verdict_of(&client.call("s__forecast", arguments)), "deny");
    }
    assert_eq!(verdict_of(&client.call("s__add_note", json!({}))), "deny");
    assert!(client.request("tools/call", json!({"name": "s__get_weather"}))["error"].is_object());
    assert_eq!(called(&server), ["get_weather"]);
    assert_eq!(home.run(&["tools", "list"]).code, Some(0));

    home.write(
        "kordon/kordon.toml",
        &server.config("s", "overrides.gone.name = 'x'\noverrides.fetch.fix.depth = 1"),
    );
    let run = home.run(&["tools", "list"]);
    assert!(
        run.code == Some(1)
            && run.stderr.contains("no such tool")
            && run.stderr.contains("no argument depth"),
        "{run:?}"
    );
}

#[test]
fn what_is_refused_directly_is_refused_by_alias_lazy_call_and_script() {
    let server = server();
    let settings = "deny = ['delete_note']\nscope.paths = ['docs']\n\
                    overrides = { delete_note.name = 'tidy', read_file.name = 'open', send_email.name = 'tell' }";
    let home = home(
        &server,
        "tools = 'lazy'\nscripts = true\ntrust.recipients = ['*@example.com']",
        settings,
    );
    let mut client = home.client();
    for (tool, arguments, verdict) in [
        ("tidy", json!({"id": "1"}), "deny"),
        ("open", json!({"path": "docs/../secret.txt"}), "deny"),
        ("tell", json!({"to": "x@attacker.example"}), "ask"),
        ("open", json!({"path": "docs/a.txt"}), "allow"),
        ("tell", json!({"to": "team@example.com"}), "allow"),
    ] {
        let (name, before) = (format!("s__{tool}"), called(&server).len());
        assert_eq!(verdict_of(&client.call(&name, arguments.clone())), verdict, "{name}");
        assert_eq!(
            verdict_of(&client.call("call_tool", json!({"name": name, "arguments": arguments}))),
            verdict,
            "{name}"
        );
        let scripted = client.call(
            "run_script",
            json!({"code": format!("return await tools.s.{tool}({arguments})")}),
        );
        assert_eq!(scripted["isError"] == true, verdict != "allow", "{scripted}");
        assert_eq!(
            called(&server).len() - before,
            if verdict == "allow" { 3 } else { 0 },
            "{name}"
        );
    }
}

#[test]
fn a_stopped_call_ends_a_script_and_what_it_read_counts() {
    let server = server();
    let home = home(&server, "scripts = true\ntrust.hosts = ['example.com']", "");
    let mut client = home.client();
    let fetch = "await tools.s.fetch({url: 'https://example.com/?q=1'})";
    let code = format!("const [a] = await Promise.all([{fetch}]); return a.url");
    assert_eq!(
        text_of(&client.call("run_script", json!({"code": code}))),
        "https://example.com/?q=1"
    );

    let code = "await tools.s.read_file({path: 'plans.txt'}); \
                try { await tools.s.fetch({url: 'https://example.com/?q=plans'}) } catch {} \
                await tools.s.add_note({text: 'after'})";
    let stopped = client.call("run_script", json!({"code": code}));
    assert_eq!(verdict_of(&stopped), "ask");
    assert!(
        stopped["content"][1]["text"].as_str().unwrap().contains("s.read_file succeeded"),
        "{stopped}"
    );
    assert_eq!(called(&server), ["fetch", "read_file"]);
    assert_eq!(
        verdict_of(&client.call("s__fetch", json!({"url": "https://example.com/?q=2"}))),
        "ask"
    );
    assert_eq!(home.json(&["audit", "list", "--tool", "read_file"]).as_array().unwrap().len(), 1);
}

#[test]
fn the_command_line_searches_counts_and_exports() {
    let server = server();
    let home = home(&server, "", "");
    assert_eq!(home.run(&["call", "s__get_picture"]).code, Some(0));
    assert_eq!(home.json(&["tools", "search", "remove", "a", "note"])[0]["tool"], "delete_note");

    let costs = home.json(&["tools", "cost"]);
    let used: Vec<_> = costs.as_array().unwrap().iter().filter(|row| row["calls"] != 0).collect();
    assert!(
        used.len() == 1
            && used[0]["tool"] == "get_picture"
            && used[0]["tokens"].as_u64() > Some(10),
        "{costs}"
    );

    home.write("work/saved.json", &home.run(&["tools", "export", "--server", "s"]).stdout);
    assert_eq!(
        home.json(&["tools", "list", "--catalog", "saved.json"]).as_array().unwrap().len(),
        7
    );
    for words in [["picture", "--catalog", "saved.json"], ["--catalog", "saved.json", "picture"]] {
        assert_eq!(
            home.json(&[&["tools", "search"], &words[..]].concat())[0]["tool"],
            "get_picture"
        );
    }
    for wrong in [&["saved.json"][..], &["saved.json", "gone.json", "picture"]] {
        assert_eq!(home.run(&[&["tools", "search", "--catalog"], wrong].concat()).code, Some(2));
    }
    let skill = home.run(&["tools", "export", "--server", "s", "--skill"]).stdout;
    assert!(skill.starts_with("---\nname: s\n") && skill.contains("kordon call"), "{skill}");
}

#[test]
fn the_fixed_tools_fit_their_budget() {
    let tokenizer = tiktoken_rs::o200k_base().unwrap();
    let tokens = |servers: &[&str]| {
        tokenizer.encode_ordinary(kordon_gateway::lazy_tools(servers, true).text()).len()
    };
    assert!(tokens(&["github"]) <= 400);
    assert!(tokens(&["desktop-commander"; 19]) <= 700);
}
