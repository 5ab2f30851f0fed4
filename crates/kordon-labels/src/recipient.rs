//! People and channels that a call sends to.

use std::fmt;

use unicode_security::{GeneralSecurityProfile, MixedScript, skeleton};

use crate::error::{Unparsed, pattern_from_text, refuse_if};
use crate::net::{Endpoint, Host, HostPattern};
use crate::text::is_made_of;

const MAX_BYTES: usize = 512;

/// A mail address in lower case, or a handle, channel, account or telephone number.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Recipient {
    name: String,
    domain: Option<Host>,
}

impl Recipient {
    /// Everyone in a list such as `"Lee, Ann" <ann@example.com>; bob@example.com`.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, Unparsed> {
        refuse_if(
            text.contains(|c: char| c.is_control() || c.is_whitespace() && c != ' '),
            "the recipient has a line break or control character, which can add headers",
        )?;
        refuse_if(
            text.contains('\\') || text.contains("=?"),
            "the recipient has an escape or an encoded word",
        )?;
        let mut quoted = false;
        let separates = |c| {
            quoted ^= c == '"';
            !quoted && matches!(c, ',' | ';')
        };
        let mut found = Vec::new();
        for entry in text.split(separates).map(str::trim).filter(|entry| !entry.is_empty()) {
            if let Some((display_name, rest)) = entry.split_once('<') {
                found.push(Self::behind(display_name, rest)?);
            } else if entry.contains('@') {
                for word in entry.split_whitespace() {
                    found.push(Self::parse(word)?);
                }
            } else {
                found.push(Self::parse(entry)?);
            }
        }
        refuse_if(found.is_empty(), "the recipient is empty")?;
        Ok(found)
    }

    /// The domain of a mail address; `None` for every other kind of recipient.
    pub fn domain(&self) -> Option<&Host> {
        self.domain.as_ref()
    }

    fn behind(display_name: &str, rest: &str) -> Result<Self, Unparsed> {
        let address = rest.strip_suffix('>').ok_or(Unparsed("text follows the address"))?;
        let shown = display_name.trim().trim_matches('"');
        refuse_if(
            display_name.matches('"').count() % 2 == 1,
            "the display name has an open quote",
        )?;
        refuse_if(
            shown.contains('@') && !shown.eq_ignore_ascii_case(address),
            "the display name holds another address",
        )?;
        Self::parse(address.trim())
    }

    fn parse(text: &str) -> Result<Self, Unparsed> {
        refuse_if(text.is_empty() || text.len() > MAX_BYTES, "the recipient is empty or too long")?;
        refuse_if(
            text.split(['@', '.']).any(is_look_alike),
            "the recipient has look-alike or invisible letters",
        )?;
        match text.split_once('@') {
            Some((mailbox, domain)) if !mailbox.is_empty() => {
                // `%` and `!` ask a mail server to pass the message on to another domain.
                refuse_if(
                    !is_plain(mailbox, ".-_+'=&#"),
                    "the mailbox has a character that may reroute the mail",
                )?;
                Ok(Self { name: mailbox.to_ascii_lowercase(), domain: Some(Host::parse(domain)?) })
            }
            _ => Self::handle(text),
        }
    }

    fn handle(text: &str) -> Result<Self, Unparsed> {
        let name = match text.split_at_checked(1) {
            Some(("+", number)) if is_made_of(number, " ()-.") => {
                text.replace([' ', '(', ')', '-', '.'], "")
            }
            Some(("@" | "#", rest)) if is_plain(rest, ".-_:/") => text.to_ascii_lowercase(),
            // Bare identifiers keep their case, since some services tell them apart by it.
            _ if is_plain(text, " .-_:/'") => text.to_owned(),
            _ => return Err(Unparsed("the recipient is neither an address nor a handle")),
        };
        Ok(Self { name, domain: None })
    }
}

impl fmt::Display for Recipient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.domain.as_ref().map_or(Ok(()), |domain| write!(f, "@{domain}"))
    }
}

/// `ann@example.com`, `*@example.com`, `*@*.example.com` or a handle such as `#general`.
#[derive(Clone, Debug, PartialEq, Eq, schemars::JsonSchema)]
#[schemars(with = "String")]
pub struct RecipientPattern(Recipients);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Recipients {
    One(Recipient),
    At(HostPattern),
}

impl RecipientPattern {
    pub fn matches(&self, recipient: &Recipient) -> bool {
        match &self.0 {
            Recipients::One(named) => named == recipient,
            Recipients::At(domains) => recipient
                .domain
                .clone()
                .is_some_and(|host| domains.matches(&Endpoint { host, port: None })),
        }
    }

    fn parse(text: &str) -> Result<Self, Unparsed> {
        Ok(Self(match text.strip_prefix("*@") {
            Some(domains) => Recipients::At(HostPattern::parse(domains)?),
            None if text.contains('*') => {
                return Err(Unparsed("`*` stands only for a whole mailbox"));
            }
            None => Recipients::One(Recipient::parse(text)?),
        }))
    }
}

pattern_from_text!(RecipientPattern, "`ann@example.com`, `*@example.com` or `#general`");

fn is_plain(text: &str, marks: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || marks.contains(c))
}

/// Words in one script are welcome, unless they could pass for ASCII.
fn is_look_alike(word: &str) -> bool {
    !word.is_ascii()
        && (!word.is_single_script()
            || word.chars().any(|c| !c.is_ascii() && !c.identifier_allowed())
            || skeleton(word).all(|c| c.is_ascii()))
}
