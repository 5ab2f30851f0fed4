//! `kordon call`

use anyhow::{Context, Result, bail};
use kordon_gateway::overview::typed_argument;
use kordon_wire::{Json, Method, Object, Reply, RpcError};

use crate::output::{self, Status};
use crate::{Options, workspace};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// SERVER__NAME, or with --server the server's own name for it
    pub name: String,
    /// KEY=VALUE pairs, one JSON object, or `-` to read one from standard input
    pub arguments: Vec<String>,
    #[arg(long, value_name = "NAME")]
    pub server: Option<String>,
    /// NAME is the URI of a resource
    #[arg(long, conflicts_with_all = ["prompt", "arguments"])]
    resource: bool,
    /// NAME is a prompt
    #[arg(long)]
    prompt: bool,
}

pub(crate) async fn execute(args: Args, options: &Options) -> Result<Status> {
    let reply = workspace::in_session(options, args.server.as_deref(), async |session| {
        if args.resource {
            return Ok(session
                .request(Method::ReadResource, Object::new().with("uri", &*args.name))
                .await);
        }
        let method = if args.prompt { Method::GetPrompt } else { Method::CallTool };
        let schema = if args.prompt { None } else { session.input_schema(&args.name).await };
        let arguments = parse_arguments(&args.arguments, schema.as_ref())?;
        let params = Object::new().with("name", &*args.name).with("arguments", arguments);
        Ok(session.request(method, params).await)
    });
    report(reply.await?, options.json)
}

/// In a pair, the value is JSON unless the tool's schema takes text there.
pub(crate) fn parse_arguments(words: &[String], schema: Option<&Json>) -> Result<Json> {
    let whole = match words {
        [dash] if dash == "-" => std::io::read_to_string(std::io::stdin())?,
        [text] if text.trim_start().starts_with('{') => text.clone(),
        pairs => {
            return pairs
                .iter()
                .try_fold(Object::new(), |object, pair| add(object, pair, schema))
                .map(Json::from);
        }
    };
    Json::parse(whole).context("the arguments are not valid JSON")
}

fn add(arguments: Object, pair: &str, schema: Option<&Json>) -> Result<Object> {
    let (key, value) =
        pair.split_once('=').with_context(|| format!("expected KEY=VALUE, found {pair:?}"))?;
    if arguments.has(key) {
        bail!("the argument {key:?} is given twice");
    }
    let property = schema.and_then(|schema| schema.at(&["properties", key]));
    Ok(arguments.with(key.to_owned(), typed_argument(value, property.as_ref())))
}

fn report(reply: Reply, as_json: bool) -> Result<Status> {
    let result = match reply {
        Ok(result) => result,
        Err(error) => {
            if as_json {
                output::json(&Object::new().with("error", error.as_object().clone()).to_json())?;
            }
            if error.code() != RpcError::STOPPED {
                bail!("{}", error.message());
            }
            output::note(&error.message());
            return Ok(Status::CheckFailed);
        }
    };
    let is_complete = result.str("resultType").as_deref() == Some("complete");
    if as_json {
        output::json(&result.to_json())?;
    } else {
        let lists = ["content", "contents", "messages"]
            .map(|key| result.get(key).cloned().unwrap_or(Json::NULL));
        let blocks: Vec<_> = lists.iter().flat_map(Json::items).collect();
        blocks.iter().try_for_each(|block| output::text(&describe(block)))?;
        if blocks.is_empty() {
            output::json(
                &result.get("structuredContent").cloned().unwrap_or_else(|| result.to_json()),
            )?;
        }
    }
    Ok(Status::fine_if(is_complete && !result.get("isError").is_some_and(Json::is_true)))
}

pub(crate) fn describe(block: &Json) -> String {
    let text = |key| Some(block.get(key)?.as_str()?.into_owned());
    match (text("text"), block.get("content").or_else(|| block.get("resource"))) {
        (Some(text), _) => text,
        (None, Some(inner)) => {
            text("role").map(|role| role + ": ").unwrap_or_default() + &describe(&inner)
        }
        (None, None) => {
            let facts: Vec<_> = ["type", "mimeType", "uri"].into_iter().filter_map(text).collect();
            format!("[{}; --json shows it]", facts.join(", "))
        }
    }
}
