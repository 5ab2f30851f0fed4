//! Kordon as an authorization server knows it, and the requests that it makes there.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{Request, Response};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use crate::metadata::{Metadata, has};
use crate::web::{Web, failed};
use crate::{Error, Result, unguessable};

const BASIC: &str = "client_secret_basic";
const POST: &str = "client_secret_post";
const NONE: &str = "none";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Client {
    pub id: String,
    proof: Option<Proof>,
    /// The way to send the secret, if its registration named one.
    method: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Proof {
    Secret(Secret),
    /// In PEM.
    Key(Secret),
}

/// Text that is never printed.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret(pub String);

#[derive(Debug, Deserialize)]
pub(crate) struct Tokens {
    pub access_token: Secret,
    pub token_type: Option<String>,
    /// Some servers write it as a string.
    pub expires_in: Option<Value>,
    pub refresh_token: Option<Secret>,
    pub id_token: Option<Secret>,
}

#[derive(Deserialize)]
struct Registration {
    client_id: String,
    client_secret: Option<Secret>,
    token_endpoint_auth_method: Option<String>,
}

/// Describes Kordon, for a registration or as a client metadata document.
pub fn client_document(redirect: &Url) -> serde_json::Map<String, Value> {
    let kind = if kordon_web::is_loopback(redirect) { "native" } else { "web" };
    let members = [
        ("client_name", json!("Kordon")),
        ("application_type", json!(kind)),
        ("redirect_uris", json!([redirect])),
        ("grant_types", json!(["authorization_code", "refresh_token"])),
        ("response_types", json!(["code"])),
        ("token_endpoint_auth_method", json!(NONE)),
    ];
    members.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

impl Client {
    pub fn new(id: impl Into<String>, proof: Option<Proof>) -> Self {
        Self { id: id.into(), proof, method: None }
    }

    /// RFC 7591.
    pub(crate) async fn register(web: &Web, server: &Metadata, redirect: &Url) -> Result<Self> {
        let advice = "way to register; set `oauth.client_id` for this server";
        let url = server.endpoint(&server.registration_endpoint, advice)?;
        let method = choose(server, [NONE, BASIC, POST]).unwrap_or(NONE);
        let mut document = client_document(redirect);
        document.insert("token_endpoint_auth_method".into(), method.into());
        let request = Request::builder().method("POST").header(CONTENT_TYPE, "application/json");
        let response = web.send(url, request, Some(Value::from(document).to_string())).await?;
        let Registration { client_id, client_secret, token_endpoint_auth_method } =
            read(url, &response)?;
        let proof = client_secret.filter(|secret| !secret.0.is_empty()).map(Proof::Secret);
        Ok(Self { id: client_id, proof, method: token_endpoint_auth_method })
    }

    pub(crate) async fn tokens(
        &self,
        web: &Web,
        server: &Metadata,
        form: &[(&str, &str)],
    ) -> Result<Tokens> {
        let url = server.endpoint(&server.token_endpoint, "token endpoint")?;
        read(url, &self.post(web, server, url, form).await?)
    }

    /// Leaves out the parameters that are empty.
    pub(crate) async fn post(
        &self,
        web: &Web,
        server: &Metadata,
        url: &Url,
        form: &[(&str, &str)],
    ) -> Result<Response<Vec<u8>>> {
        let mut request = Request::builder()
            .method("POST")
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let method =
            self.method.as_deref().or(choose(server, [BASIC, POST, NONE])).unwrap_or(BASIC);
        let mut own = vec![("client_id", self.id.clone())];
        match (&self.proof, method) {
            (Some(Proof::Key(key)), _) => own.extend([
                (
                    "client_assertion_type",
                    "urn:ietf:params:oauth:client-assertion-type:jwt-bearer".into(),
                ),
                ("client_assertion", self.assertion(key, &server.issuer)?),
            ]),
            (None, _) | (_, NONE) => {}
            (Some(Proof::Secret(secret)), POST) => own.push(("client_secret", secret.0.clone())),
            (Some(Proof::Secret(secret)), _) => {
                let encode = |text: &str| {
                    String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()))
                };
                let pair =
                    BASE64_STANDARD.encode(format!("{}:{}", encode(&self.id), encode(&secret.0)));
                request = request.header(AUTHORIZATION, format!("Basic {pair}"));
                own.clear();
            }
        }
        let given = form.iter().filter(|(_, value)| !value.is_empty());
        let body = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(given)
            .extend_pairs(own)
            .finish();
        web.send(url, request, Some(body)).await
    }

    /// RFC 7523. Its audience is the issuer, which no other server can claim to be.
    fn assertion(&self, key: &Secret, issuer: &str) -> Result<String> {
        let now = jiff::Timestamp::now().as_second();
        let claims = json!({
            "iss": self.id, "sub": self.id, "aud": issuer, "iat": now, "exp": now + 60, "jti": unguessable()?,
        });
        let pem = key.0.as_bytes();
        let keys = [
            (Algorithm::ES256, EncodingKey::from_ec_pem(pem)),
            (Algorithm::RS256, EncodingKey::from_rsa_pem(pem)),
            (Algorithm::EdDSA, EncodingKey::from_ed_pem(pem)),
        ];
        keys.into_iter()
            .find_map(|(algorithm, key)| {
                jsonwebtoken::encode(&Header::new(algorithm), &claims, &key.ok()?).ok()
            })
            .ok_or_else(|| {
                Error::invalid("`private_key` is not a P-256, RSA or Ed25519 key in PKCS #8 PEM")
            })
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secret")
    }
}

fn choose(server: &Metadata, methods: [&'static str; 3]) -> Option<&'static str> {
    methods.into_iter().find(|method| has(&server.token_endpoint_auth_methods_supported, method))
}

/// Some servers send an error with the status 200.
fn read<T: DeserializeOwned>(url: &Url, response: &Response<Vec<u8>>) -> Result<T> {
    let (status, body) = (response.status(), serde_json::from_slice(response.body()));
    let body: Value = body.unwrap_or_default();
    let text = |name| body.get(name).and_then(Value::as_str);
    match text("error").filter(|_| !status.is_server_error()) {
        Some(code) => Err(Error::refused(code, text("error_description").unwrap_or_default())),
        None if !status.is_success() => Err(failed(url, status)),
        None => T::deserialize(body)
            .map_err(|_| Error::invalid("the authorization server's answer is not valid")),
    }
}
