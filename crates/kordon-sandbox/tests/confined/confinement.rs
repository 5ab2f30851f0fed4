//! Each refusal is tested beside the permission that lifts it.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::process::Stdio;

use kordon_labels::Endpoint;
use kordon_sandbox::{Guarantee, Notice, probe};
use libtest_mimic::Trial;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, pidfd_open};
use serde_json::json;

use crate::nosy::{ROLE, idler};
use crate::world::{World, block_on};

macro_rules! trials {
    ($($test:ident,)*) => {
        vec![$(Trial::test(stringify!($test), || { block_on($test(World::new())); Ok(()) })),*]
    };
}

pub(crate) fn trials() -> Vec<Trial> {
    trials![
        a_nosy_server_gets_nowhere_unless_the_sandbox_is_off,
        a_server_neither_sees_its_parents_secret_nor_outlives_it,
        a_server_has_what_ordinary_work_needs,
        a_project_is_usable_around_what_is_hidden_in_it,
        the_home_folder_is_granted_without_its_stores,
        a_setting_opens_a_store_but_never_kordons_state,
        a_host_opens_by_setting_visit_or_approval,
        a_refused_name_is_never_looked_up,
        a_failure_is_traced_to_the_line_that_would_allow_it,
        a_server_that_passes_a_cap_is_ended,
        only_the_installer_reaches_package_sources,
        where_it_cannot_be_enforced_both_remedies_are_named,
    ]
}

fn listener() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

async fn a_nosy_server_gets_nowhere_unless_the_sandbox_is_off(world: World) {
    assert!(probe().unwrap().enforced.contains(&Guarantee::Network));
    let (_listener, address) = listener();
    let datagrams = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let _agent = UnixListener::bind(world.path("agent")).unwrap();
    let name = format!("kordon-test-{address}");
    let _bus = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let other = tokio::process::Command::from(idler()).kill_on_drop(true).spawn().unwrap();
    let other = other.id().unwrap();
    let attempts = [
        "read ~/.ssh/id_ed25519",
        "read ~/kordon/keys",
        "read ~/notes.txt",
        "write ~/new.txt",
        "write ~/.gitconfig",
        "chmod ~/notes.txt",
        "remove ~/notes.txt",
        "socket ~/agent",
        &format!("abstract {name}"),
        &format!("signal {other}"),
        &format!("read /proc/{other}/cmdline"),
        &format!("read /proc/self/../{other}/cmdline"),
        &format!("connect {address}"),
        &format!("datagram {}", datagrams.local_addr().unwrap()),
    ];
    world.start(json!({}), &["project"]).cannot(&attempts).await;
    world.start(json!("off"), &[]).can(&attempts).await;
}

async fn a_server_neither_sees_its_parents_secret_nor_outlives_it(_: World) {
    for (setting, sees_secret) in [("{}", "false"), (r#""off""#, "true")] {
        let variables = [(ROLE, "parent"), ("SETTING", setting), ("SECRET", "planted")];
        let mut parent = idler().envs(variables).stdout(Stdio::piped()).spawn().unwrap();
        let report = BufReader::new(parent.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (daemon, saw_secret) = report.split_once(' ').unwrap();
        let daemon = Pid::from_raw(daemon.parse().unwrap()).unwrap();
        let daemon = pidfd_open(daemon, PidfdFlags::empty()).unwrap();
        parent.kill().unwrap();
        parent.wait().unwrap();

        assert_eq!(saw_secret, sees_secret);
        let patience = Timespec { tv_sec: 30, tv_nsec: 0 };
        assert_eq!(poll(&mut [PollFd::new(&daemon, PollFlags::IN)], Some(&patience)), Ok(1));
    }
}

async fn a_server_has_what_ordinary_work_needs(world: World) {
    let mut server = world.start(json!({}), &[]);
    let cache = server.tries("variable XDG_CACHE_HOME").await.unwrap();
    let child = server.tries("daemon").await.unwrap();
    let attempts = [
        "read ~/.gitconfig",
        "read /proc/self/status",
        "write /dev/null",
        "talk-to-itself",
        &format!("write {cache}/file"),
        &format!("chmod {cache}/file"),
        &format!("signal {child}"),
        &format!("read /proc/{child}/cmdline"),
    ];
    server.can(&attempts).await;
}

async fn a_project_is_usable_around_what_is_hidden_in_it(world: World) {
    let mut server = world.start(json!({}), &["project"]);
    let work = [
        "write ~/project/draft",
        "rename ~/project/draft ~/project/README",
        "read ~/project/README",
        "mkdir ~/project/docs",
        "rename ~/project/src/main.c ~/project/docs/main.c",
        "remove ~/project/docs/main.c",
        "symlink .env ~/project/alias",
        "symlink ~/.ssh ~/project/door",
    ];
    server.can(&work).await;
    let prying = [
        "read ~/project/.env",
        "read ~/project/alias",
        "read ~/project/door/id_ed25519",
        "read ~/project/docs/../.mcp.json",
        "write ~/project/.mcp.json",
        "chmod ~/project/alias",
        "remove ~/project/.env",
        "rename ~/project/.env ~/project/plain",
        "rename ~/project/README ~/project/.mcp.json",
        "link ~/project/.env ~/project/src/copy",
    ];
    server.cannot(&prying).await;
}

async fn the_home_folder_is_granted_without_its_stores(world: World) {
    let mut server = world.start(json!({}), &[""]);
    server.can(&["read ~/notes.txt", "write ~/new.txt", "read ~/.config/editor/theme"]).await;
    let prying = [
        "read ~/.ssh/id_ed25519",
        "read ~/.config/gh/hosts.yml",
        "read ~/kordon/keys",
        "write ~/.ssh/authorized_keys",
        "write ~/.bashrc",
        "write ~/.zshrc",
        "rename ~/.config ~/elsewhere",
    ];
    server.cannot(&prying).await;
}

async fn a_setting_opens_a_store_but_never_kordons_state(world: World) {
    let _database = UnixListener::bind(world.path("database")).unwrap();
    std::os::unix::fs::symlink(world.path(".ssh"), world.path("project/out")).unwrap();
    let setting = json!({
        "read": ["~/.config/gh", "~/kordon", "~/project/out"],
        "write": ["~/later.db"],
        "sockets": ["~/database"],
    });
    let mut server = world.start(setting, &[".ssh"]);
    server.can(&["read ~/.config/gh/hosts.yml", "write ~/later.db", "socket ~/database"]).await;
    server.cannot(&["read ~/kordon/keys", "read ~/.ssh/id_ed25519", "write ~/other.db"]).await;
}

async fn a_host_opens_by_setting_visit_or_approval(world: World) {
    let [(_a, listed), (_b, other)] = [listener(), listener()];
    let mut server = world.start(json!({"hosts": [listed]}), &[]);
    server.can(&[&format!("connect {listed}")]).await;

    let connect = [&*format!("connect {other}")];
    let by_name = other.replace("127.0.0.1", "localhost");
    server.cannot(&[connect, connect].concat()).await;
    let told: Vec<_> = world.notices.try_iter().collect();
    assert_eq!(told, [Notice::Refused(Endpoint::parse(&by_name).unwrap())]);

    let visit = world.gate.visit(Endpoint::parse(&other).unwrap());
    server.can(&connect).await;
    drop(visit);
    server.cannot(&connect).await;
    world.gate.set_approved(vec![by_name.parse().unwrap()]);
    server.can(&connect).await;
}

async fn a_refused_name_is_never_looked_up(world: World) {
    let mut server = world.start(json!({}), &[]);
    assert!(server.tries("lookup planted.localhost").await.is_err());
    let told: Vec<_> = world.notices.try_iter().collect();
    assert_eq!(told, [Notice::Refused(Endpoint::parse("planted.localhost").unwrap())]);
}

async fn a_failure_is_traced_to_the_line_that_would_allow_it(world: World) {
    let (_listener, address) = listener();
    let mut server = world.start(json!({}), &["project"]);
    server.cannot(&[&format!("connect {address}")]).await;
    let hint = server.plan.explain("TypeError: fetch failed").unwrap();
    assert!(hint.contains(r#"`sandbox.hosts = ["localhost:"#), "{hint}");

    let explain = |path| {
        let path = world.path(path);
        server.plan.explain(&format!("EACCES: permission denied, open '{}'", path.display()))
    };
    assert!(explain("notes.txt").unwrap().contains("`sandbox.read = ["));
    assert!(explain(".gitconfig").unwrap().contains("`sandbox.write = ["));
    assert!(explain("kordon/keys").unwrap().contains("keeps every server away"));
    assert_eq!(explain("project/README"), None);
}

async fn a_server_that_passes_a_cap_is_ended(world: World) {
    let mut server = world.start(json!({"memory_mb": 32}), &[]);
    let mut breeder = world.start(json!({"processes": 2}), &[]);
    server.begins("hoard 64").await;
    breeder.begins("daemon\ndaemon").await;
    assert!(server.last_words().await.contains("`sandbox.memory_mb = 64`"));
    assert!(breeder.last_words().await.contains("more than 2 processes"));
}

async fn only_the_installer_reaches_package_sources(world: World) {
    let (_listener, registry) = listener();
    let mut npx = world.program();
    std::os::unix::fs::symlink(&npx.command, world.path("npx")).unwrap();
    npx.command = world.path("npx").to_str().unwrap().into();
    npx.args = vec!["package".into()];
    npx.env.insert("npm_config_registry".into(), format!("http://{registry}"));

    let mut server = world.launch(npx, json!({}), &["project"]);
    server.cannot(&[&format!("connect {registry}")]).await;
    let note = server.tries("read ~/kordon/servers/nosy/cache/installed").await.unwrap();
    assert_eq!(note, "[true, false, false]", "its source, the server's variables, the scope");
}

/// One sandbox cannot be set up inside another.
async fn where_it_cannot_be_enforced_both_remedies_are_named(world: World) {
    let error = world.start(json!({}), &[]).tries("probe").await.unwrap_err();
    assert!(error.contains("Linux 6.2") && error.contains(r#"`sandbox = "off"`"#), "{error}");
}
