//! The variables that a server inherits. Everything else stays with Kordon.

const NAMES: &[&str] = &[
    "HOME",
    "LANG",
    "LOGNAME",
    "PATH",
    "SHELL",
    "TERM",
    "TMPDIR",
    "TZ",
    "USER",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
];

pub(crate) const CERTIFICATES: &[&str] = &[
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];

const PROXY_NAMES: &[&str] = &["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];

pub(crate) fn inherited() -> impl Iterator<Item = (String, String)> {
    own().filter(|(name, value)| is_harmless(name, value))
}

pub(crate) fn own() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

pub(crate) fn is_proxy(name: &str) -> bool {
    PROXY_NAMES.iter().any(|proxy| proxy.eq_ignore_ascii_case(name))
}

fn is_harmless(name: &str, value: &str) -> bool {
    NAMES.contains(&name)
        || CERTIFICATES.contains(&name)
        || name.starts_with("LC_")
        || (is_proxy(name) && !value.contains('@'))
}

#[cfg(test)]
mod tests {
    use super::is_harmless;

    #[test]
    fn a_proxy_is_inherited_unless_it_holds_a_password() {
        assert!(is_harmless("https_proxy", "http://proxy.example.com:3128"));
        assert!(!is_harmless("https_proxy", "http://me:pw@proxy.example.com:3128"));
        assert!(!is_harmless("GITHUB_TOKEN", "anything"));
    }
}
