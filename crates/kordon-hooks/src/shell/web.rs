//! Programs that speak HTTP.

use super::run::{Arguments, Run, has, is_composed, mentions};
use super::{Traffic, wrappers};
use crate::Destination;

/// The options of one client.
struct Client {
    /// Their values go to the server.
    data: &'static str,
    headers: &'static str,
    method: &'static str,
    /// They take the request somewhere that its URL does not show.
    detours: &'static str,
    /// Any others with a value, which would be mistaken for a URL.
    valued: &'static str,
}

const CURL: Client = Client {
    data:
        "-d -F -T -u -b -A -e --data --data-raw --data-binary --data-ascii --data-urlencode --json
        --form --form-string --upload-file --user --cookie --user-agent --referer --url-query
        --oauth2-bearer --request-target --variable",
    headers: "-H --header",
    method: "-X --request",
    detours: "-K -x --config --proxy --preproxy --socks4 --socks5 --socks5-hostname --resolve
        --connect-to --doh-url --unix-socket",
    valued: "-o -w -m -D -c -C -r -E --output --output-dir --write-out --max-time --connect-timeout
        --dump-header --cookie-jar --retry --retry-delay --cacert --cert --key --proto --url",
};

const WGET: Client = Client {
    data: "-U --post-data --post-file --body-data --body-file --user --password --user-agent --referer",
    headers: "--header",
    method: "--method",
    detours: "-i -e --input-file --execute --config",
    valued: "-O -o -P -T -t --output-document --output-file --directory-prefix --timeout --tries",
};

const BROWSERS: &str = "open xdg-open lynx w3m links aria2c Invoke-WebRequest iwr";
const NETWORK_CALLS: &str = "urlopen requests. httpx. http.client fetch( .request( .get( smtplib
    socket.socket create_connection net.connect Net::HTTP LWP file_get_contents";

pub(super) fn traffic(run: &Run) -> Vec<Traffic> {
    let urls = || run.arguments().iter().map(String::as_str).filter(|word| word.contains("://"));
    match run.name() {
        "curl" | "curlie" => CURL.traffic(run),
        "wget" | "wget2" => WGET.traffic(run),
        "http" | "https" | "xh" | "xhs" => httpie(run),
        name if has(BROWSERS, name) => urls().map(|url| request(url, false)).collect(),
        "git"
            if run
                .operands("-C -c")
                .first()
                .is_some_and(|verb| has("clone fetch pull ls-remote", verb)) =>
        {
            urls().map(|url| request(url, false)).collect()
        }
        // Whatever this program is, it was handed an address.
        name if is_composed(name) => urls().map(|url| request(url, true)).collect(),
        _ => wrappers::inline_code(run).map(|code| coded(&code)).unwrap_or_default(),
    }
}

impl Client {
    fn traffic(&self, run: &Run) -> Vec<Traffic> {
        let valued = [self.data, self.headers, self.method, self.detours, self.valued].join(" ");
        let arguments = run.parse(&valued);
        let carries = arguments.has(self.data)
            || arguments.values(self.method).any(|method| !has("GET HEAD", method))
            || arguments.values(self.headers).any(|header| !is_plain_header(header));
        let operands =
            arguments.operands.iter().copied().filter(|word| word.parse::<u16>().is_err());
        let mut traffic: Vec<_> =
            operands.chain(arguments.values("--url")).map(|url| request(url, carries)).collect();
        // With no URL in sight, `xargs` supplies one.
        if arguments.has(self.detours) || traffic.is_empty() && !asks_for_help(&arguments) {
            traffic.push(Traffic::Send(Destination::Unknown));
        }
        traffic
    }
}

pub(super) fn asks_for_help(arguments: &Arguments) -> bool {
    arguments.operands.is_empty() && arguments.has("-h -V --help --version")
}

fn is_plain_header(header: &str) -> bool {
    let name = header.split(':').next().unwrap_or(header).to_ascii_lowercase();
    has("accept content-type", &name) && !is_composed(header) && header.len() < 60
}

fn httpie(run: &Run) -> Vec<Traffic> {
    let arguments = run.parse("-a -o -p --auth --output --print --raw --timeout --proxy");
    let (method, rest) = match &arguments.operands[..] {
        [method, rest @ ..] if has("GET HEAD POST PUT PATCH DELETE", &method.to_uppercase()) => {
            (*method, rest)
        }
        rest => ("GET", rest),
    };
    let has_input =
        run.is_piped || !run.input.is_empty() || run.files.iter().any(|file| !file.writes);
    let carries =
        has_input || rest.len() > 1 || !has("GET HEAD", method) || arguments.has("-a --auth --raw");
    match rest.first() {
        _ if arguments.has("--proxy") => vec![Traffic::Send(Destination::Unknown)],
        Some(port) if port.starts_with(':') => vec![request(&format!("localhost{port}"), carries)],
        url => url.map(|url| request(url, carries)).into_iter().collect(),
    }
}

/// Inline code that calls a network library on an address.
fn coded(code: &str) -> Vec<Traffic> {
    if !mentions(code, NETWORK_CALLS) {
        return Vec::new();
    }
    let words = code.split(|c: char| c.is_whitespace() || "'\"`()".contains(c));
    let mut traffic: Vec<_> =
        words.filter(|word| word.contains("://")).map(|url| request(url, true)).collect();
    if traffic.is_empty()
        && mentions(
            code,
            "urlopen( requests.post( smtplib.SMTP create_connection( net.connect( .connect((",
        )
    {
        traffic.push(Traffic::Send(Destination::Unknown));
    }
    traffic
}

fn request(address: &str, carries: bool) -> Traffic {
    let (scheme, rest) = address.split_once("://").unwrap_or(("http", address));
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    let url = format!("{scheme}://{rest}");
    if is_composed(scheme) || is_composed(authority) {
        Traffic::Send(Destination::Unknown)
    } else if carries || is_composed(rest) {
        Traffic::Send(Destination::Url(url))
    } else {
        Traffic::Fetch(url)
    }
}
