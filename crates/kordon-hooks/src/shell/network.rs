//! Programs that reach hosts, mailboxes and cloud storage.

use super::run::{Run, has, is_composed};
use super::web::asks_for_help;
use crate::Destination;

const SSH_OPTIONS: &str = "-b -c -D -E -e -F -i -J -L -l -m -o -p -P -R -S -W -w";

pub(super) fn sends(run: &Run) -> Vec<Destination> {
    let paths = run.files.iter().map(|file| file.path.as_str());
    let mut sends: Vec<_> = paths.filter_map(socket).map(host).collect();
    if asks_for_help(&run.parse("")) {
        return sends;
    }
    sends.extend(match run.name() {
        "ssh" | "sftp" | "mosh" | "ftp" | "lftp" | "tftp" | "telnet" => {
            [first_host(run, SSH_OPTIONS)].into_iter().chain(detour(run)).collect()
        }
        "nc" | "ncat" | "netcat" if run.parse("").has("-l -x --listen --proxy") => {
            vec![Destination::Unknown]
        }
        "nc" | "ncat" | "netcat" => vec![first_host(run, "-w -p -s -q -i -e -c")],
        "scp" => remote_hosts(run, "-c -F -i -J -l -o -P -S").chain(detour(run)).collect(),
        "rsync" => remote_hosts(run, "-e -f --rsh --filter --exclude --include --chown").collect(),
        "socat" => run.operands("").into_iter().filter_map(socat).collect(),
        "openssl" => {
            let connects = run.arguments().windows(2).filter_map(|pair| match pair {
                [option, address] if option == "-connect" => Some(host(address)),
                _ => None,
            });
            connects.collect()
        }
        "dig" | "nslookup" | "host" | "drill" | "ping" | "ping6" | "traceroute" | "whois" => {
            lookup(run)
        }
        "mail" | "mailx" | "sendmail" | "mutt" | "msmtp" | "swaks" => recipients(run),
        _ if uploads(run) => vec![Destination::Unknown],
        _ => Vec::new(),
    });
    sends
}

/// The host in `/dev/tcp/HOST/PORT`, which bash opens as a socket.
pub(super) fn socket(path: &str) -> Option<&str> {
    path.strip_prefix("/dev/tcp/").or(path.strip_prefix("/dev/udp/"))?.split('/').next()
}

/// The host in `[scheme://][user@]host[:rest]`.
fn host(address: &str) -> Destination {
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = address.split('/').next().unwrap_or(address);
    let name = authority.split(':').next().and_then(|name| name.rsplit('@').next());
    // An `@` after a colon may end a password or be part of a path.
    let is_ambiguous = authority.split_once(':').is_some_and(|(_, rest)| rest.contains('@'));
    name.filter(|name| {
        !(is_ambiguous || name.is_empty() || is_composed(name) || name.starts_with('['))
    })
    .map_or(Destination::Unknown, |name| Destination::Host(name.to_owned()))
}

fn first_host(run: &Run, valued: &str) -> Destination {
    run.operands(valued).first().map_or(Destination::Unknown, |address| host(address))
}

/// Options that make SSH connect to a host other than the one it names.
fn detour(run: &Run) -> Option<Destination> {
    let arguments = run.parse(SSH_OPTIONS);
    let mut settings = arguments.values("-o").map(str::to_ascii_lowercase);
    let reroutes =
        settings.any(|setting| setting.starts_with("proxy") || setting.starts_with("hostname"));
    (reroutes || arguments.has("-J -F")).then_some(Destination::Unknown)
}

/// A download counts too, since the remote path is the caller's to compose.
fn remote_hosts<'a>(run: &'a Run, valued: &str) -> impl Iterator<Item = Destination> + use<'a> {
    let hides_target = run.name() == "scp";
    run.operands(valued).into_iter().filter_map(move |word| {
        let start = word.split('/').next().unwrap_or(word);
        (start.contains(':') || hides_target && is_composed(start)).then(|| host(word))
    })
}

fn socat(address: &str) -> Option<Destination> {
    let (kind, rest) = address.split_once(':')?;
    let kind = kind.to_ascii_lowercase();
    let is_network = ["tcp", "udp", "ssl", "openssl", "socks", "proxy"]
        .iter()
        .any(|name| kind.starts_with(name));
    is_network.then(|| if kind.contains("listen") { Destination::Unknown } else { host(rest) })
}

/// A name reaches its domain's server, so one that is built or very long can carry data.
fn lookup(run: &Run) -> Vec<Destination> {
    let carries = |name: &&str| {
        is_composed(name) || name.len() > 60 || name.split('.').any(|label| label.len() > 24)
    };
    let mut sends: Vec<_> = run.operands("-c -W").into_iter().filter(carries).map(host).collect();
    if run.is_piped || run.name() == "dig" && run.parse("").has("-f") {
        sends.push(Destination::Unknown);
    }
    sends
}

fn recipients(run: &Run) -> Vec<Destination> {
    let copies = "-b -c --to --cc --bcc";
    let arguments = run.parse(&format!("{copies} -s -a -A -f -F -r --subject --from --body"));
    let lists = arguments.operands.iter().copied().chain(arguments.values(copies));
    let mut sends: Vec<_> = lists
        .flat_map(|list| list.split(','))
        .map(|address| {
            if is_composed(address) {
                Destination::Unknown
            } else {
                Destination::Recipient(address.trim().to_owned())
            }
        })
        .collect();
    // These take further recipients from the message itself.
    if sends.is_empty() || arguments.has("-t -a") {
        sends.push(Destination::Unknown);
    }
    sends
}

fn uploads(run: &Run) -> bool {
    if !has("aws gsutil gcloud az azcopy rclone s3cmd", run.name()) {
        return false;
    }
    let operands =
        run.operands("--profile --region --acl --exclude --include --content-type --endpoint-url");
    let mut paths =
        operands.iter().skip_while(|word| !has("cp mv sync rsync copy copyto move", word));
    operands.iter().any(|word| has("put put-object upload upload-batch upload-part rcat", word))
        || paths.by_ref().skip(2).any(|target| target.contains(':') || is_composed(target))
        || operands.contains(&"cp") && run.is_piped
}
