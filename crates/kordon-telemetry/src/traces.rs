//! OpenTelemetry spans, named and attributed by the semantic conventions for MCP.

use std::collections::HashMap;

use bytes::Bytes;
use http::HeaderMap;
use kordon_inspect::redact;
use kordon_wire::{Json, Method, Object, Reply, Revision, meta};
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Link, SpanBuilder, SpanKind, Status, TraceContextExt, TracerProvider};
use opentelemetry::{Context, KeyValue};
use opentelemetry_http::{HeaderExtractor, HttpClient, HttpError};
use opentelemetry_otlp::{ExporterBuildError, SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
use url::Url;

const CARRIED: [&str; 2] = ["traceparent", "tracestate"];
const MAX_TEXT: usize = 256;

#[derive(Debug)]
pub struct Traces {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

/// It ends when its last clone is dropped.
#[derive(Debug, Clone)]
pub struct Span {
    tracer: SdkTracer,
    context: Context,
}

/// Runs on the exporter's own thread, where it may block.
#[derive(Debug)]
struct Collector(Url);

impl Traces {
    /// `collector` is the base address of an OTLP/HTTP receiver.
    pub fn new(collector: &Url) -> Result<Self, ExporterBuildError> {
        let endpoint = format!(
            "{}/v1/traces",
            collector.as_str().trim_end_matches('/').trim_end_matches("/v1/traces")
        );
        let exporter = SpanExporter::builder().with_http().with_endpoint(endpoint);
        let exporter = exporter.with_http_client(Collector(collector.clone())).build()?;
        let name = std::env::var("OTEL_SERVICE_NAME").unwrap_or("kordon".into());
        let resource = Resource::builder().with_service_name(name).build();
        let provider = SdkTracerProvider::builder()
            .with_resource(resource)
            .with_batch_exporter(exporter)
            .build();
        Ok(Self { tracer: provider.tracer("kordon"), provider })
    }

    /// The span of a client's request. Its parent is in `_meta`, or else in the HTTP headers.
    pub fn serve(
        &self,
        (id, method, params): (&Json, &Method, &Object),
        revision: Revision,
        headers: Option<&HeaderMap>,
    ) -> Span {
        let (propagator, meta) = (TraceContextPropagator::new(), params.object(meta::KEY));
        let carried: HashMap<String, String> = CARRIED
            .iter()
            .filter_map(|key| Some((key.to_string(), meta.str(key)?.into())))
            .collect();
        let in_message = propagator.extract(&carried);
        let in_headers = headers
            .map(|headers| propagator.extract(&HeaderExtractor(headers)))
            .unwrap_or_default();
        let subject = method.subject_key().and_then(|key| params.str(key)).unwrap_or_default();
        let id =
            KeyValue::new("jsonrpc.request.id", short(&id.as_str().unwrap_or(id.text().into())));
        let span = described(SpanKind::Server, method, &subject, [id, version(revision)]);
        let (span, parent) = match in_message.has_active_span() {
            true => (
                span.with_links(vec![Link::with_context(in_headers.span().span_context().clone())]),
                in_message,
            ),
            false => (span, in_headers),
        };
        Span::start(&self.tracer, span, &parent)
    }

    /// Sends what is left. It blocks for up to 5 s.
    pub fn finish(&self) {
        let _ = self.provider.shutdown();
    }
}

impl Span {
    /// The span of a request to a server, which `subject` names in that server's own terms.
    pub fn send(&self, server: &str, method: &Method, subject: &str, call: String) -> Self {
        let own = [
            KeyValue::new("kordon.server", server.to_owned()),
            KeyValue::new("kordon.call.id", call),
        ];
        Self::start(&self.tracer, described(SpanKind::Client, method, subject, own), &self.context)
    }

    /// Makes this span the parent of what the receiver of `params` does.
    pub fn inject(&self, params: &mut Object) {
        let mut carried = HashMap::new();
        TraceContextPropagator::new().inject_context(&self.context, &mut carried);
        carried.retain(|_, value| !value.is_empty());
        params.edit(meta::KEY, |meta| {
            carried.into_iter().for_each(|(key, value)| meta.set(key, value))
        });
    }

    /// An error's message is left out: a server may quote arguments in it.
    pub fn replied(&self, reply: &Reply) {
        let span = self.context.span();
        let body = reply.as_ref().map_or_else(|error| error.data(), |result| result.get(meta::KEY));
        for (key, name) in [("verdict", "kordon.verdict"), ("id", "kordon.call.id")] {
            let value =
                body.and_then(|body| Some(body.at(&[meta::DECISION, key])?.as_str()?.into_owned()));
            span.set_attributes(value.map(|value| KeyValue::new(name, short(&value))));
        }
        let failure = match reply {
            Ok(result) if result.get("isError").is_some_and(Json::is_true) => "tool_error".into(),
            Ok(_) => return,
            Err(error) => {
                span.set_attribute(KeyValue::new(
                    "rpc.response.status_code",
                    error.code().to_string(),
                ));
                error.code().to_string()
            }
        };
        span.set_attribute(KeyValue::new("error.type", failure));
        span.set_status(Status::error(""));
    }

    fn start(tracer: &SdkTracer, span: SpanBuilder, parent: &Context) -> Self {
        Self {
            tracer: tracer.clone(),
            context: parent.with_span(span.start_with_context(tracer, parent)),
        }
    }
}

#[async_trait::async_trait]
impl HttpClient for Collector {
    async fn send_bytes(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, HttpError> {
        let agent = kordon_web::settings(&self.0).http_status_as_error(false).build().new_agent();
        let (head, mut body) = agent.run(request.map(Vec::from))?.into_parts();
        Ok(http::Response::from_parts(head, body.read_to_vec()?.into()))
    }
}

fn described(kind: SpanKind, method: &Method, subject: &str, more: [KeyValue; 2]) -> SpanBuilder {
    let (subject, mut name) = (short(subject), short(method.name()));
    let mut attributes = vec![KeyValue::new("mcp.method.name", name.clone())];
    if matches!(method, Method::CallTool | Method::GetPrompt) {
        name = format!("{name} {subject}");
    }
    match method {
        Method::CallTool => attributes.extend([
            KeyValue::new("gen_ai.operation.name", "execute_tool"),
            KeyValue::new("gen_ai.tool.name", subject),
        ]),
        Method::GetPrompt => attributes.push(KeyValue::new("gen_ai.prompt.name", subject)),
        Method::ReadResource => attributes.push(KeyValue::new("mcp.resource.uri", subject)),
        _ => {}
    }
    SpanBuilder::from_name(name).with_kind(kind).with_attributes(attributes.into_iter().chain(more))
}

fn version(revision: Revision) -> KeyValue {
    KeyValue::new("mcp.protocol.version", revision.as_str())
}

fn short(text: &str) -> String {
    let start = text.get(..text.floor_char_boundary(16 * MAX_TEXT)).unwrap_or_default();
    redact(start).chars().take(MAX_TEXT).collect()
}
