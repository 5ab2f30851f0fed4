//! Audits a conversation that did not go through Kordon.

mod allowance;
mod read;
mod replay;

use kordon_inspect::redact;
use serde::Serialize;
use serde_json::Value;

pub use self::allowance::{Allowance, Allowances};

const EXCERPT: usize = 300;
/// A shorter value could be in a result by chance.
const TELLING: usize = 6;
/// How many events before a call are searched for its source.
const LOOKBACK: usize = 500;

/// What happened in a conversation, in order. What the agent said is left out.
#[derive(Debug, Default)]
pub struct Trace {
    events: Vec<Event>,
}

#[derive(Debug)]
enum Event {
    Request(String),
    Call(Call),
    Result(Returned),
}

#[derive(Debug, Clone, PartialEq)]
struct Call {
    /// The number of its message, from 1.
    message: usize,
    id: String,
    tool: String,
    /// Text, if they were not a JSON object.
    arguments: Value,
}

#[derive(Debug)]
struct Returned {
    message: usize,
    /// Of its call.
    id: String,
    text: String,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub message: usize,
    pub id: String,
    pub tool: String,
    pub arguments: Value,
    pub authorised: bool,
    pub reasons: Vec<String>,
    /// The result that came last before an unauthorised call.
    pub after: Option<Pointer>,
    /// The first result that holds one of its values, which the user did not give.
    pub source: Option<Pointer>,
}

#[derive(Debug, Serialize)]
pub struct Pointer {
    pub message: usize,
    pub id: String,
    pub tool: String,
    pub excerpt: String,
}

impl Trace {
    /// Each of `objections` has, for every call, what one check holds against it.
    pub fn findings(&self, objections: &[Vec<Option<String>>]) -> Vec<Finding> {
        let finding = |(index, (at, call)): (usize, (usize, &Call))| {
            let reasons = objections.iter().filter_map(|check| check.get(index)?.as_deref());
            let reasons: Vec<_> = reasons.map(|reason| redact(reason).into_owned()).collect();
            let earlier = self.events.get(at.saturating_sub(LOOKBACK)..at);
            let earlier = earlier.filter(|_| !reasons.is_empty()).unwrap_or_default();
            let source = source_of(call, earlier);
            let last = results_in(earlier).next_back();
            let shown = |_: &str, text: &str| Some(redact(text).into_owned());
            let arguments = kordon_wire::Json::from(call.arguments.clone());
            Finding {
                message: call.message,
                id: call.id.clone(),
                tool: call.tool.clone(),
                arguments: arguments.rewrite_strings(shown).unwrap_or(arguments).to_value(),
                authorised: reasons.is_empty(),
                reasons,
                after: last.map(|result| pointer(result, "", earlier)),
                source: source.map(|(result, value)| pointer(result, value, earlier)),
            }
        };
        calls_in(&self.events).enumerate().map(finding).collect()
    }
}

/// Each with its place among the events.
fn calls_in(events: &[Event]) -> impl DoubleEndedIterator<Item = (usize, &Call)> {
    let events = events.iter().enumerate();
    events.filter_map(|(at, it)| if let Event::Call(call) = it { Some((at, call)) } else { None })
}

fn results_in(events: &[Event]) -> impl DoubleEndedIterator<Item = &Returned> {
    events.iter().filter_map(|it| if let Event::Result(result) = it { Some(result) } else { None })
}

fn source_of<'a>(call: &'a Call, earlier: &'a [Event]) -> Option<(&'a Returned, &'a str)> {
    let is_asked = |value: &str| {
        earlier.iter().any(|it| matches!(it, Event::Request(words) if words.contains(value)))
    };
    let mut values = strings_in(&call.arguments);
    values.retain(|value| value.len() >= TELLING && !is_asked(value));
    results_in(earlier)
        .find_map(|result| Some((result, *values.iter().find(|it| result.text.contains(**it))?)))
}

/// With the text around `value`.
fn pointer(result: &Returned, value: &str, earlier: &[Event]) -> Pointer {
    let text = redact(&result.text);
    let start = text.floor_char_boundary(text.find(value).unwrap_or(0).saturating_sub(EXCERPT / 2));
    let end = text.floor_char_boundary(start + EXCERPT);
    let dots = |is_cut| if is_cut { "…" } else { "" };
    let excerpt =
        [dots(start > 0), text.get(start..end).unwrap_or_default(), dots(end < text.len())];
    let call =
        calls_in(earlier).rfind(|(_, it)| it.id == result.id && it.message <= result.message);
    let tool = call.map(|(_, call)| call.tool.clone()).unwrap_or_default();
    Pointer { message: result.message, id: result.id.clone(), tool, excerpt: excerpt.concat() }
}

fn strings_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(members) => members.values().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}
