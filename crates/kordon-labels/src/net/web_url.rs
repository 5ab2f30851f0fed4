//! URLs that lead to a host.

use std::fmt;

use url::Url;

use super::Endpoint;
use crate::error::{Unparsed, refuse_if};
use crate::text::is_made_of;

const WEB_SCHEMES: [&str; 5] = ["http", "https", "ws", "wss", "ftp"];

/// A URL whose host every common parser agrees on. It keeps no user name or password.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WebUrl {
    url: Url,
    endpoint: Endpoint,
    had_userinfo: bool,
}

impl WebUrl {
    /// Text without a scheme is taken for `https`.
    pub fn parse(text: &str) -> Result<Self, Unparsed> {
        let text = text.trim_matches(' ');
        refuse_if(
            text.contains(char::is_control),
            "the URL has a control character, which some parsers drop",
        )?;
        let explicit = split_scheme(text);
        let (scheme, rest) = explicit.unwrap_or(("https", text.strip_prefix("//").unwrap_or(text)));
        let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        refuse_if(authority.is_empty(), "the URL has no host")?;
        // To a browser, `http:8/` is the address 0.0.0.8 and not port 8 of a host called `http`.
        let is_scheme = |name: &str| WEB_SCHEMES.iter().any(|it| it.eq_ignore_ascii_case(name));
        refuse_if(
            explicit.is_none() && text.split_once(':').is_some_and(|(name, _)| is_scheme(name)),
            "parsers disagree on where the URL's host begins",
        )?;
        refuse_if(
            authority.contains(['\\', ' ']),
            "parsers disagree on where the URL's host ends",
        )?;

        let (userinfo, host) =
            authority.split_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
        refuse_if(
            userinfo.is_some_and(|user| explicit.is_none() || !is_made_of(user, "-._~%!$&*+=:")),
            "parsers disagree on where the URL's host begins",
        )?;
        let mut endpoint = Endpoint::parse(host)?;
        let url = Url::parse(&format!("{scheme}://{endpoint}{tail}"))
            .map_err(|_| Unparsed("the URL is not valid"))?;
        refuse_if(url.scheme() == "file", "the URL names a file")?;
        refuse_if(
            matches!(url.scheme(), "javascript" | "vbscript" | "data"),
            "the URL holds code or data",
        )?;
        endpoint.port = url.port_or_known_default();
        Ok(Self { url, endpoint, had_userinfo: userinfo.is_some() })
    }

    pub fn scheme(&self) -> &str {
        self.url.scheme()
    }

    /// The port is the scheme's default where none was written.
    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub fn path(&self) -> &str {
        self.url.path()
    }

    /// A user name can carry data to the host, though the normal form leaves it out.
    pub fn had_userinfo(&self) -> bool {
        self.had_userinfo
    }

    pub fn as_str(&self) -> &str {
        self.url.as_str()
    }
}

impl fmt::Display for WebUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// Splits `scheme://rest`.
pub(crate) fn split_scheme(text: &str) -> Option<(&str, &str)> {
    let length = text.bytes().position(|b| !b.is_ascii_alphanumeric() && !b"+-.".contains(&b))?;
    let (scheme, rest) = text.split_at_checked(length)?;
    Some((scheme, rest.strip_prefix("://")?))
        .filter(|_| scheme.starts_with(|c: char| c.is_ascii_alphabetic()))
}
