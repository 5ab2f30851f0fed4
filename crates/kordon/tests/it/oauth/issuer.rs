//! A scripted authorization server, and an MCP server that it guards.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use serde_json::{Value, json};

use crate::harness::{LEGACY, Remote, reply, respond, text_result, tool};

type Form = HashMap<String, String>;

#[derive(Clone)]
pub(super) struct Issuer {
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(super) struct State {
    /// Laid over its metadata.
    pub metadata: Value,
    /// The seed of its signing key.
    pub key: u8,
    pub is_down: bool,
    /// The issuer that its server names in its place.
    pub successor: Option<String>,
    /// Each with the authorization request, and its `user`.
    pub access_tokens: HashMap<String, Form>,
    pub refresh_tokens: HashMap<String, Form>,
    codes: HashMap<String, Form>,
    /// The path and the parameters of each request.
    requests: Vec<(String, Form)>,
}

impl Issuer {
    pub(super) fn new() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let remote = Remote::new(move |head, body| {
            let url = format!("http://{}", head.get("host")?);
            let target = head.0[0].split(' ').nth(1)?;
            let (path, query) = target.split_once('?').unwrap_or((target, ""));
            let pairs = url::form_urlencoded::parse(body.as_str().unwrap_or(query).as_bytes());
            let mut form: Form = pairs.into_owned().collect();
            form.extend(head.get("x-user").map(|user| ("user".into(), user.into())));
            Some(shared.lock().unwrap().answer(&url, path, form))
        });
        Self { url: remote.url.replace("/mcp", ""), state }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(super) fn saw(&self, path: &str) -> Vec<Form> {
        let requests = self.state().requests.clone().into_iter();
        requests.filter(|(other, _)| other == path).map(|(_, form)| form).collect()
    }

    pub(super) fn refreshes(&self) -> usize {
        self.saw("/token").iter().filter(|form| form["grant_type"] == "refresh_token").count()
    }

    /// Its table in `kordon.toml`.
    pub(super) fn provider(&self, name: &str, settings: &str) -> String {
        format!("[providers.{name}]\nissuer = '{}'\n{settings}\n", self.url)
    }

    pub(super) fn sign(&self, claims: Value) -> String {
        jwt(self.state().key, &self.url, claims)
    }

    /// `whoami` says whose token came, and `write` needs a scope. What it lists names the user. It
    /// forgets a session when the token changes.
    pub(super) fn guarded_server(&self) -> Remote {
        let issuer = self.clone();
        Remote::new(move |head, message| {
            if head.0[0].contains("/.well-known/oauth-protected-resource") {
                let resource = format!("http://{}/mcp", head.get("host")?);
                let named = issuer.state().successor.clone().unwrap_or(issuer.url.clone());
                let document = json!({"resource": resource, "authorization_servers": [named]});
                return Some(respond(200, &[], document));
            }
            let token = head.get("authorization").unwrap_or_default().replace("Bearer ", "");
            let Some(grant) = issuer.state().access_tokens.get(&token).cloned() else {
                return Some(respond(401, &[r#"www-authenticate: Bearer scope="read""#], ""));
            };
            if head.get("mcp-session-id").is_some_and(|session| session != token) {
                return Some(respond(404, &[], ""));
            }
            let (user, lack) = (&grant["user"], r#"error="insufficient_scope", scope="write""#);
            let mut personal = tool("projects", &[]);
            personal["description"] = format!("Lists the projects of {user}.").into();
            let result = match message["method"].as_str()? {
                "initialize" => json!({
                    "protocolVersion": LEGACY,
                    "capabilities": {"tools": {}},
                    "instructions": format!("You are signed in as {user}."),
                }),
                "tools/list" => {
                    json!({"tools": [tool("whoami", &[]), tool("write", &[]), personal]})
                }
                _ if message["params"]["name"] == "write" && !grant["scope"].contains("write") => {
                    return Some(respond(403, &[&format!("www-authenticate: Bearer {lack}")], ""));
                }
                "tools/call" => text_result(user),
                _ => return None,
            };
            let headers = ["content-type: application/json", &format!("mcp-session-id: {token}")];
            Some(respond(200, &headers, reply(&message["id"], result)))
        })
    }
}

impl State {
    fn answer(&mut self, url: &str, path: &str, form: Form) -> String {
        self.requests.push((path.into(), form.clone()));
        let document = match path {
            _ if self.is_down => return respond(503, &[], ""),
            "/.well-known/oauth-authorization-server" => {
                let metadata = json!({
                    "issuer": url,
                    "authorization_endpoint": format!("{url}/authorize"),
                    "token_endpoint": format!("{url}/token"),
                    "registration_endpoint": format!("{url}/register"),
                    "revocation_endpoint": format!("{url}/revoke"),
                    "jwks_uri": format!("{url}/keys"),
                    "code_challenge_methods_supported": ["S256"],
                    "token_endpoint_auth_methods_supported": ["none", "client_secret_post"],
                });
                overlaid(metadata, &self.metadata)
            }
            "/keys" => {
                let x = BASE64.encode(key_of(self.key).public_key());
                json!({"keys": [{"kty": "OKP", "crv": "Ed25519", "x": x}]})
            }
            "/register" => json!({"client_id": "registered"}),
            "/authorize" => {
                let code = format!("code-{}", self.requests.len());
                let (back, state) = (&form["redirect_uri"], &form["state"]);
                let location = format!("location: {back}?code={code}&state={state}&iss={url}");
                self.codes.insert(code, form);
                return respond(302, &[&location], "");
            }
            "/token" => match self.grant(url, form) {
                Some(tokens) => tokens,
                None => return respond(400, &[], json!({"error": "invalid_grant"})),
            },
            "/revoke" => json!({}),
            _ => return respond(404, &[], ""),
        };
        respond(200, &[], document)
    }

    /// Each code and each refresh token works once.
    fn grant(&mut self, url: &str, mut form: Form) -> Option<Value> {
        let grant = match &*form["grant_type"] {
            "authorization_code" => {
                let proof = BASE64.encode(digest(&SHA256, form["code_verifier"].as_bytes()));
                self.codes.remove(&form["code"]).filter(|it| it["code_challenge"] == proof)?
            }
            "refresh_token" => self.refresh_tokens.remove(&form["refresh_token"])?,
            _ => {
                form.get("client_secret").filter(|secret| *secret == "right")?;
                form.insert("user".into(), form["client_id"].clone());
                form
            }
        };
        let [access, refresh] =
            ["access", "refresh"].map(|it| format!("{it}-{}", self.requests.len()));
        let claims =
            json!({"sub": grant["user"], "aud": grant["client_id"], "nonce": grant.get("nonce")});
        self.access_tokens.insert(access.clone(), grant.clone());
        self.refresh_tokens.insert(refresh.clone(), grant);
        Some(
            json!({"access_token": access, "refresh_token": refresh, "id_token": jwt(self.key, url, claims)}),
        )
    }
}

/// A null in `changes` takes the member out.
pub(super) fn overlaid(mut object: Value, changes: &Value) -> Value {
    let members = object.as_object_mut().unwrap();
    members.extend(changes.as_object().cloned().unwrap_or_default());
    members.retain(|_, value| !value.is_null());
    object
}

pub(super) fn jwt(seed: u8, issuer: &str, claims: Value) -> String {
    let usual = json!({"iss": issuer, "exp": jiff::Timestamp::now().as_second() + 600});
    let text = [json!({"alg": "EdDSA"}), overlaid(usual, &claims)].map(segment).join(".");
    format!("{text}.{}", BASE64.encode(key_of(seed).sign(text.as_bytes())))
}

pub(super) fn segment(value: Value) -> String {
    BASE64.encode(value.to_string())
}

fn key_of(seed: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap()
}
