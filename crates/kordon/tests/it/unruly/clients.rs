//! Clients that hang, trickle, vanish, stop reading or send garbage.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use serde_json::{Value, json};

use super::CAP;
use crate::harness::{CAPABILITIES, Home, MODERN, Mock, eventually, text_of, text_result, tool};

fn http_call(token: &str, tool: &str) -> String {
    let meta = json!({"io.modelcontextprotocol/protocolVersion": MODERN, CAPABILITIES: {}});
    let params = json!({"name": tool, "arguments": {}, "_meta": meta});
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\n\
         content-type: application/json\r\nmcp-protocol-version: {MODERN}\r\nmcp-method: tools/call\r\n\
         mcp-name: {tool}\r\ncontent-length: {}\r\n\r\n{body}",
        body.to_string().len()
    )
}

fn connect_and_send(address: &str, bytes: &[u8]) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    // Kordon may hang up first.
    let _ = stream.write_all(bytes);
    stream
}

#[test]
fn unfinished_requests_reach_no_server_and_hold_up_nobody() {
    let server = Mock::new([tool("t", &[])]);
    let home = Home::with(&server).capped(CAP);
    let (token, serving) = (home.token("ann"), home.serve());
    let (request, mut random) = (http_call(&token, "s__t"), fastrand::Rng::with_seed(1));
    let send = |bytes: &[u8]| connect_and_send(&serving.address, bytes);
    let mut stalled =
        Vec::from_iter((0..request.len()).step_by(3).map(|n| send(&request.as_bytes()[..n])));
    stalled.extend((0..20).map(|_| send(&Vec::from_iter((0..5000).map(|_| random.u8(..))))));
    stalled.push(send(format!("POST /mcp HTTP/1.1\r\nx: {}", "a".repeat(2 << 20)).as_bytes()));
    // Memory is taken for what arrives, and not for what is announced.
    let boast = request.replace("content-length: ", "content-length: 30000");
    stalled.extend((0..20).map(|_| send(boast.as_bytes())));

    let ann = serving.caller("/mcp", &token);
    assert_eq!(text_of(&ann.call("s__t", json!({}))), "{}");
    let mut trickle = stalled.swap_remove(0);
    trickle.set_nodelay(true).unwrap();
    request.bytes().for_each(|byte| trickle.write_all(&[byte]).unwrap());
    assert_eq!(BufReader::new(trickle).lines().next().unwrap().unwrap(), "HTTP/1.1 200 OK");
    drop(stalled);
    assert_eq!(text_of(&ann.call("s__t", json!({}))), "{}");
    assert_eq!(server.saw("tools/call").len(), 3);
}

#[test]
fn one_that_vanishes_has_its_call_cancelled_and_one_that_never_reads_holds_up_nobody() {
    let tools = ["t", "slow", "large"].map(|name| tool(name, &[]));
    let server = Mock::scripted(tools, |message, _| match message["params"]["name"].as_str()? {
        "slow" => Some(Value::Null),
        "large" => Some(text_result(" ".repeat(8 << 20))),
        _ => None,
    });
    let home = Home::with(&server).capped(CAP);
    let (token, serving) = (home.token("ann"), home.serve());
    let send = |tool| connect_and_send(&serving.address, http_call(&token, tool).as_bytes());
    let (vanishing, deaf) = (send("s__slow"), send("s__large"));
    deaf.peek(&mut [0]).unwrap();
    eventually(|| server.saw("tools/call").len() == 2);
    drop(vanishing);
    eventually(|| server.saw("notifications/cancelled").len() == 1);
    assert_eq!(text_of(&serving.caller("/mcp", &token).call("s__t", json!({}))), "{}");
}

#[test]
fn running_out_of_descriptors_passes() {
    let home = Home::with(&Mock::new([tool("t", &[])])).after("ulimit -n 64");
    let (token, serving) = (home.token("ann"), home.serve());
    let ann = serving.caller("/mcp", &token);
    assert_eq!(text_of(&ann.call("s__t", json!({}))), "{}");
    let request = http_call(&token, "s__t");
    let crowd =
        Vec::from_iter((0..100).map(|_| connect_and_send(&serving.address, request.as_bytes())));
    crowd[0].peek(&mut [0]).unwrap();
    drop(crowd);
    eventually(|| ann.try_call("s__t", json!({})).is_some_and(|result| text_of(&result) == "{}"));
    assert_eq!(home.run(&["audit", "verify"]).code, Some(0));
}

#[test]
fn garbage_on_stdio_costs_only_its_lines() {
    let server = Mock::new([tool("t", &[])]);
    let home = Home::with(&server).capped(CAP);
    let (mut client, mut random) = (home.client(), fastrand::Rng::with_seed(1));
    client.write(&Vec::from_iter((0..100_000).map(|_| random.u8(..))));
    let call =
        json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": "s__t"}});
    format!("\n{call}\n").bytes().for_each(|byte| client.write(&[byte]));
    assert_eq!(text_of(&client.response(7)["result"]), "null");
    assert_eq!(server.saw("tools/call").len(), 1);
}

#[test]
#[ignore = "slow"]
fn one_that_stops_reading_on_stdio_is_not_read_past_64_mib_and_loses_no_reply() {
    const PINGS: usize = 100;
    let home = Home::with(&Mock::new([])).capped(CAP);
    let mut command = home.command(&["run"]);
    let mut kordon = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (kordon.stdin.take().unwrap(), kordon.stdout.take().unwrap());
    // A reply repeats its request's id, and so has 1 MiB.
    let ping = json!({"jsonrpc": "2.0", "method": "ping", "id": "a".repeat(1 << 20)});
    let (ping, written) = (format!("{ping}\n"), AtomicUsize::new(0));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for _ in 0..PINGS {
                input.write_all(ping.as_bytes()).unwrap();
                written.fetch_add(1, Relaxed);
            }
        });
        eventually(|| {
            let before = written.load(Relaxed);
            std::thread::sleep(Duration::from_secs(1));
            before >= 64 && before == written.load(Relaxed)
        });
        let taken = written.load(Relaxed);
        assert_eq!(BufReader::new(output).split(b'\n').take(PINGS).count(), PINGS);
        assert!(taken < 80, "{taken}");
    });
    drop(input);
    assert!(kordon.wait().unwrap().success());
}
