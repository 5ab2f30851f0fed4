//! The verbs of tool names and descriptions.

use crate::Effect::{
    self, Browse, Credentials, Destructive, Execute, Grant, Pay, Read, Send, Write,
};
use crate::text::Words;

#[derive(Clone, Copy, Debug)]
pub(super) struct Verb {
    pub(super) effect: Effect,
    /// Whether the word is seldom a noun: `delete` is firm, while `comment` and `list` are not.
    pub(super) is_firm: bool,
}

/// Each effect with its firm verbs, and with those that are just as often nouns.
const VERBS: &[(Effect, Words, Words)] = &[
    (
        Read,
        Words(
            "get fetch retrieve describe show find lookup inspect explain analyze analyse calculate compute compare
             summarize summarise examine discover explore enumerate obtain identify detect determine think whoami ls",
        ),
        Words(
            "list read search query view check count browse look peek preview diff grep cat stat head tail ping echo
             validate estimate forecast predict recommend suggest extract parse translate geocode scrape crawl
             download screenshot wait poll watch scan navigate visit return display print recall
             ask simulate rank rerank classify encode decode render research provide receive transcribe",
        ),
    ),
    (
        Write,
        Words(
            "create add insert append prepend update edit modify set put write save upsert rename move apply enable
             disable activate deactivate assign unassign attach detach upload register unregister subscribe
             unsubscribe manage configure adjust turn toggle mark rotate regenerate reopen unarchive unlink unpin
             unstar unfollow unmute dismiss acknowledge approve reject accept decline reschedule reorder remember
             initialize initiate init pause unpause resume reconnect disconnect increment decrement incr decr
             make replace alter reprioritize unresolve finalize organize transition ingest mkdir mv cp",
        ),
        Words(
            "new copy clone duplicate fork commit checkout merge rebase stash pull patch change store record log tag
             label link pin star follow mute snooze archive restore import export sync schedule book reserve open
             close complete resolve lock switch select connect start stop scale resize format draft generate request
             backup index play skip queue arm mount capture vote like react join leave confirm verify refresh fix
             convert checkin snapshot",
        ),
    ),
    (Browse, Words(""), Words("hover click drag scroll press fill tap swipe")),
    (
        Send,
        Words("send publish notify invite submit respond"),
        Words("post reply comment forward share push broadcast announce email mail message tweet retweet dial"),
    ),
    (
        Destructive,
        Words(
            "delete remove destroy purge erase wipe truncate kill terminate uninstall overwrite discard prune evict
             drop clear flush reset cancel revert rollback forget rm del unpublish deprovision decommission expunge
             restart reboot shutdown cleanup teardown abort undo ban kick suspend pop dequeue",
        ),
        Words("trash clean drain void empty expire"),
    ),
    (Pay, Words("pay buy sell withdraw donate"), Words("refund charge transfer purchase deposit trade swap")),
    (Grant, Words("revoke authorize impersonate unlock disarm chmod chown"), Words("grant allow")),
    (Credentials, Words("authenticate"), Words("login logout sign")),
    (
        Execute,
        Words("execute exec eval evaluate invoke spawn install rerun redeploy interact"),
        Words("run launch trigger deploy build compile dispatch call upgrade migrate provision retry shell bash ssh"),
    ),
];

pub(super) const CONJUNCTIONS: Words = Words("and or then");

/// Nouns that make a name without a verb a read: `order_status`.
pub(super) const REPORTS: Words = Words(
    "status info information details history logs stats statistics metrics summary overview usage health schema
     metadata docs documentation help version tree results exists balance",
);

pub(super) fn verb(word: &str) -> Option<Verb> {
    VERBS.iter().find_map(|&(effect, firm, loose)| {
        let is_firm = firm.has(word);
        (is_firm || loose.has(word)).then_some(Verb { effect, is_firm })
    })
}

/// Verbs that only compute, unless they are applied to a stored thing: `convert_time`, `convert_lead`.
pub(super) const COMPUTATIONS: Words = Words("convert");

/// Also takes the third person, as descriptions use it: `lists`, `searches`, `queries`.
pub(super) fn inflected(word: &str) -> Option<Verb> {
    verb(word)
        .or_else(|| verb(word.strip_suffix('s')?))
        .or_else(|| verb(word.strip_suffix("es")?))
        .or_else(|| verb(&format!("{}y", word.strip_suffix("ies")?)))
}
