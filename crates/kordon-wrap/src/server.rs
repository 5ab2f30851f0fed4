//! Speaks MCP on standard input and output. Kordon translates for clients of the newer era.

use std::collections::HashMap;
use std::io::{self, Write};
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use kordon_labels::Effect;
use kordon_wire::{Json, Message, Method, Notification, Object, Request, Revision, RpcError};
use serde_json::{Map, Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::sync::Semaphore;
use tokio::task::{AbortHandle, JoinSet};

use crate::declaration::{Args, Document, Tool};
use crate::parameter::{self, Kind, present};
use crate::run::Runner;
use crate::steps;
use crate::template::{Binding, Values, arguments};

const TIMEOUT_SECONDS: u32 = 60;
const MAX_OUTPUT_BYTES: usize = 256 << 10;
/// Further calls wait their turn, and the wait counts towards their time.
const CALLS_AT_ONCE: usize = 8;

type Answer = Result<Value, RpcError>;

struct Server {
    document: Document,
    turns: Semaphore,
}

pub(crate) async fn serve(document: Document) -> io::Result<()> {
    let server = Arc::new(Server { document, turns: Semaphore::new(CALLS_AT_ONCE) });
    let mut tasks = JoinSet::new();
    let mut running: HashMap<String, AbortHandle> = HashMap::new();
    let mut lines = BufReader::new(tokio::io::stdin()).split(b'\n');
    while let Some(line) = lines.next_segment().await? {
        while tasks.try_join_next().is_some() {}
        running.retain(|_, task| !task.is_finished());
        match Message::parse(line.into()) {
            Ok(Message::Request(request)) => {
                let id = request.id.text().into();
                running.insert(id, tasks.spawn(server.clone().respond(request)));
            }
            Ok(Message::Notification(Notification { method: Method::Cancelled, params })) => {
                params
                    .get("requestId")
                    .and_then(|id| running.get(id.text()))
                    .map(AbortHandle::abort);
            }
            Ok(_) => {}
            Err(malformed) => send(&malformed.into_response())?,
        }
    }
    tasks.shutdown().await;
    Ok(())
}

impl Server {
    async fn respond(self: Arc<Self>, Request { id, method, params }: Request) -> io::Result<()> {
        let answer = self.answer(&method, &params).await;
        send(&Message::response(
            id,
            answer.map(|it| Json::from(it).to_object().unwrap_or_default()),
        ))
    }

    async fn answer(&self, method: &Method, params: &Object) -> Answer {
        let subject = method.subject_key().and_then(|key| params.str(key)).unwrap_or_default();
        let given =
            || params.object("arguments").to_json().decode().map_err(RpcError::invalid_params);
        match method {
            Method::Initialize => Ok(self.greeting(params)),
            Method::Ping => Ok(json!({})),
            Method::ListTools => Ok(json!({"tools": self.tools()})),
            Method::ListResources => Ok(json!({"resources": self.resources()})),
            Method::ListTemplates => Ok(json!({"resourceTemplates": []})),
            Method::ListPrompts => Ok(json!({"prompts": self.prompts()})),
            Method::CallTool => self.call(&subject, &given()?).await,
            Method::ReadResource => self.read(&subject).await,
            Method::GetPrompt => self.prompt(&subject, given()?),
            _ => Err(RpcError::method_not_found(method)),
        }
    }

    fn greeting(&self, params: &Object) -> Value {
        let asked = params.str("protocolVersion").and_then(|it| it.parse::<Revision>().ok());
        let revision = asked.filter(|it| !it.is_modern()).unwrap_or(Revision::NEWEST_LEGACY);
        let greeting = json!({
            "protocolVersion": revision.as_str(),
            "capabilities": {"tools": {}, "resources": {}, "prompts": {}},
            "serverInfo": {"name": self.document.name, "version": env!("CARGO_PKG_VERSION")},
            "instructions": self.document.instructions,
        });
        present(greeting).into()
    }

    fn tools(&self) -> Value {
        let describe = |name, Tool { description, effect, parameters, .. }: &Tool| {
            json!({
                "name": name,
                "description": description,
                "inputSchema": parameter::schema(parameters),
                "annotations": {"readOnlyHint": effect.is_read(), "destructiveHint": *effect >= Effect::Destructive},
            })
        };
        self.document.tools.iter().map(|(name, tool)| describe(name, tool.get_ref())).collect()
    }

    fn resources(&self) -> Value {
        let resources = self.document.resources.iter().map(|(name, it)| {
            present(json!({"name": name, "uri": it.uri, "description": it.description, "mimeType": it.mime_type}))
        });
        resources.collect()
    }

    fn prompts(&self) -> Value {
        let prompts = self.document.prompts.iter().map(|(name, prompt)| {
            let arguments = prompt.parameters.iter().map(|(name, it)| (name, it.get_ref())).map(|(name, it)| {
                present(json!({"name": name, "description": it.description, "required": it.is_required()}))
            });
            json!({"name": name, "description": prompt.description, "arguments": arguments.collect::<Value>()})
        });
        prompts.collect()
    }

    async fn call(&self, name: &str, given: &Map<String, Value>) -> Answer {
        let tool = self.document.tools.get(name).ok_or_else(|| unknown("tool", name))?.get_ref();
        let work = async {
            let values = self.with_settings(parameter::bind(&tool.parameters, given)?);
            match &tool.args {
                Some(args) => self.run(args, &values).await,
                None => steps::run(&tool.steps, self.runner(), &values).await,
            }
        };
        let outcome = self.in_time(tool.timeout_seconds, work).await;
        let (Ok(text) | Err(text)) = &outcome;
        Ok(json!({"content": [{"type": "text", "text": text}], "isError": outcome.is_err()}))
    }

    async fn read(&self, uri: &str) -> Answer {
        let resource = self.document.resources.values().find(|resource| resource.uri == uri);
        let resource = resource
            .ok_or_else(|| unknown("resource", uri).with_code(RpcError::RESOURCE_NOT_FOUND))?;
        let text =
            self.in_time(None, self.run(&resource.args, &self.with_settings(Values::new()))).await;
        let text = text.map_err(|cause| RpcError::new(RpcError::INTERNAL, cause))?;
        Ok(
            json!({"contents": [present(json!({"uri": uri, "mimeType": resource.mime_type, "text": text}))]}),
        )
    }

    fn prompt(&self, name: &str, mut given: Map<String, Value>) -> Answer {
        let prompt = self.document.prompts.get(name).ok_or_else(|| unknown("prompt", name))?;
        // A prompt's arguments always arrive as text.
        for (name, value) in &mut given {
            if prompt
                .parameters
                .get(name)
                .is_some_and(|it| it.get_ref().kind != Kind::String || it.get_ref().list)
                && let Some(typed) = value.as_str().and_then(|text| text.parse().ok())
            {
                *value = typed;
            }
        }
        let text = parameter::bind(&prompt.parameters, &given)
            .and_then(|values| prompt.text.get_ref().text(&self.with_settings(values)))
            .map_err(RpcError::invalid_params)?;
        Ok(json!({"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}))
    }

    async fn run(&self, args: &Args, values: &Values) -> Result<String, String> {
        Ok(self.runner().run(&arguments(args, values)?).await?.into_text())
    }

    async fn in_time(
        &self,
        seconds: Option<NonZeroU32>,
        work: impl Future<Output = Result<String, String>>,
    ) -> Result<String, String> {
        let seconds = seconds.or(self.document.timeout_seconds).map_or(TIMEOUT_SECONDS, Into::into);
        let in_turn = async {
            let _turn = self.turns.acquire().await;
            work.await
        };
        tokio::time::timeout(Duration::from_secs(seconds.into()), in_turn).await.map_err(|_| {
            format!("it was ended after {seconds} s, and may have done part of its work")
        })?
    }

    fn runner(&self) -> Runner<'_> {
        let max_output = self.document.max_output_bytes.map_or(MAX_OUTPUT_BYTES, Into::into);
        Runner { command: self.document.command.get_ref(), max_output }
    }

    fn with_settings(&self, mut values: Values) -> Values {
        for (name, setting) in &self.document.settings {
            let binding =
                setting.value().map_or_else(Binding::Unusable, |it| Binding::Values(vec![it]));
            values.insert(name.clone(), binding);
        }
        values
    }
}

fn send(message: &Message) -> io::Result<()> {
    io::stdout().write_all(&message.encode("", "\n"))
}

fn unknown(what: &str, name: &str) -> RpcError {
    RpcError::invalid_params(format_args!("There is no {what} {name:?}"))
}
