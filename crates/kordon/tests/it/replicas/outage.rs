//! Two replicas behind nginx, under load, lose first one of them and then the database.

use std::collections::HashSet;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::Pair;
use crate::harness::{Caller, Mock, Terminal, eventually, id_of, text_of, tool, verdict_of};

const USERS: usize = 8;
const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

struct Balancer {
    process: Child,
    address: String,
}

/// Ends the load, also when a check fails.
struct Curtain<'a>(&'a AtomicBool);

impl Balancer {
    /// With the configuration that the project ships.
    fn new(pair: &Pair) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let site = std::fs::read_to_string(format!("{ROOT}/deploy/nginx.conf")).unwrap();
        let site = site
            .replace("kordon-1:7465", &pair.replicas[0].address)
            .replace("kordon-2:7465", &pair.replicas[1].address)
            .replace("listen 7465", &format!("listen {address}"));
        let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"));
        let http = format!("http {{ access_log off; {}\n{site} }}", folders.concat());
        pair.home.write("nginx/nginx.conf", &format!("daemon off; pid pid; events {{}} {http}"));
        let mut command = Command::new("nginx");
        command.arg("-p").arg(pair.home.path("nginx")).args(["-c", "nginx.conf", "-e", "log"]);
        let balancer = Self { process: command.spawn().unwrap(), address };
        eventually(|| TcpStream::connect(&balancer.address).is_ok());
        balancer
    }
}

impl Drop for Balancer {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.process), Signal::TERM);
        let _ = self.process.wait();
    }
}

impl Drop for Curtain<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

fn database(args: &[&str]) {
    assert!(
        Command::new(format!("{ROOT}/interop/postgres")).args(args).status().unwrap().success()
    );
}

#[test]
#[ignore = "needs PostgreSQL and nginx"]
fn nothing_goes_unrecorded_is_approved_twice_or_reaches_the_wrong_user() {
    let server = Mock::new([tool("get_item", &["user", "n"]), tool("launch", &["round"])]);
    let mut pair = Pair::new(&server.config("s", "ask = ['launch']"));
    let balancer = Balancer::new(&pair);
    let caller = |name: &str| {
        let token = pair.home.token(name);
        Caller::new(&balancer.address, "/mcp").with("authorization", &format!("Bearer {token}"))
    };
    let (users, ann) =
        (Vec::from_iter((0..USERS).map(|n| caller(&format!("user-{n}")))), caller("ann"));
    let (is_over, answered, round) =
        (AtomicBool::new(false), AtomicUsize::new(0), AtomicUsize::new(0));
    let seen = |tool: &str| {
        let calls = server.saw("tools/call").into_iter().filter(|call| call["name"] == tool);
        calls.map(|call| call["arguments"].to_string()).collect::<Vec<_>>()
    };
    // Each round has one approval, which four callers race for.
    let work_a_round = |home| {
        let (number, start) = (round.fetch_add(1, SeqCst) + 1, answered.load(SeqCst));
        eventually(|| answered.load(SeqCst) > start + 300);
        let launch = || ann.try_call("s__launch", json!({"round": number}));
        eventually(|| {
            launch().is_some_and(|held| {
                verdict_of(&held) == "ask" && Terminal::approve(home, &[&id_of(&held)])
            })
        });
        eventually(|| {
            std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(launch))));
            seen("launch").len() >= number
        });
    };

    std::thread::scope(|scope| {
        let _curtain = Curtain(&is_over);
        for (user, caller) in users.iter().enumerate() {
            let (is_over, answered) = (&is_over, &answered);
            scope.spawn(move || {
                for n in (0..).take_while(|_| !is_over.load(SeqCst)) {
                    let arguments = json!({"n": n, "user": format!("user-{user}")});
                    let result = caller.try_call("s__get_item", arguments.clone());
                    if let Some(result) = result.filter(|result| result["isError"].is_null()) {
                        assert_eq!(text_of(&result), arguments.to_string());
                        answered.fetch_add(1, SeqCst);
                    }
                }
            });
        }
        work_a_round(&pair.home);
        pair.replicas[0].process.kill().unwrap();
        work_a_round(&pair.home);

        database(&["stop", "--mode", "immediate"]);
        let survivor = Caller::new(&pair.replicas[1].address, "/readyz");
        eventually(|| survivor.send("GET", "").status == 503);
        let refused = ann.try_call("s__get_item", json!({"user": "ann"}));
        database(&["start"]);
        assert!(refused.is_none_or(|result| verdict_of(&result) == "deny"));
        eventually(|| survivor.send("GET", "").status == 200);
        work_a_round(&pair.home);
    });

    assert_eq!(seen("launch"), [1, 2, 3].map(|round| json!({"round": round}).to_string()));
    let records = pair.home.json(&["audit", "list", "--verdict", "allow", "--tool", "get_item"]);
    let is_its_own = |record: &&Value| record["identity"] == record["arguments"]["user"];
    let records = records.as_array().unwrap().iter().filter(is_its_own);
    let recorded: HashSet<_> = records.map(|record| record["arguments"].to_string()).collect();
    let forwarded = seen("get_item");
    assert!(forwarded.iter().all(|call| recorded.contains(call) && !call.contains("ann")));
    assert_eq!(
        HashSet::<&String>::from_iter(&forwarded).len(),
        forwarded.len(),
        "a call was made twice"
    );
    let journals = pair.home.json(&["audit", "verify"]);
    assert!(journals.as_array().unwrap().iter().any(|journal| journal["condition"] == "crashed"));
}
