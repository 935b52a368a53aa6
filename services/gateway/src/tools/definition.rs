//! What a registered tool may be, and what it may be called with.

use std::{collections::BTreeMap, time::Duration};

use coilpen_proto::{time, v1::Tool};
use coilpen_store::StoreError;
use http::{HeaderName, HeaderValue, Uri};
use serde::de::IgnoredAny;
use serde_json::{Value, value::RawValue};
use url::Url;

use super::{ARGUMENTS, file};
use crate::error::{CallError, Field};

const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 2 << 10;
const MAX_SCHEMA_BYTES: usize = 16 << 10;
const MAX_URL_BYTES: usize = 2 << 10;
const MAX_HEADERS_BYTES: usize = 16 << 10;
const USUAL_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(600);
/// They frame the exchange, or would have the answer come in a form in which a credential cannot be found.
const OWN_HEADERS: [&str; 7] =
    ["host", "content-length", "transfer-encoding", "connection", "upgrade", "accept-encoding", "proxy-authorization"];

fn invalid(field: &'static str, problem: impl Into<String>) -> CallError {
    Field::Named(field, "INVALID_TOOL").invalid(problem)
}

fn within(field: &'static str, bytes: usize, most: usize) -> Result<(), CallError> {
    if bytes > most { Err(invalid(field, format!("has {bytes} bytes, and the limit is {most}"))) } else { Ok(()) }
}

/// By their names in lower case.
#[derive(Default)]
pub(super) struct Headers(pub(super) BTreeMap<String, String>);

impl Headers {
    /// No error repeats what was given, since a value may have been put where its name belongs.
    pub(super) fn parse(given: BTreeMap<String, String>) -> Result<Self, CallError> {
        within("headers", given.iter().map(|(name, value)| name.len() + value.len()).sum(), MAX_HEADERS_BYTES)?;
        let mut headers = BTreeMap::new();
        for (name, value) in given {
            let name = HeaderName::try_from(name).map_err(|_| invalid("headers", "has a name that HTTP forbids"))?;
            if OWN_HEADERS.contains(&name.as_str()) {
                return Err(invalid("headers", format!("cannot set {name}, which is the gateway's to set")));
            }
            if HeaderValue::try_from(value.trim()).is_err() {
                return Err(invalid("headers", format!("has a control character in the value of {name}")));
            }
            if headers.insert(name.to_string(), value.trim().to_owned()).is_some() {
                return Err(invalid("headers", format!("has {name} twice")));
            }
        }
        Ok(Self(headers))
    }

    /// What the vault encrypts.
    pub(super) fn secret(&self) -> Option<String> {
        (!self.0.is_empty()).then(|| Value::from_iter(self.0.clone()).to_string())
    }

    /// The reverse of `secret`.
    pub(super) fn open(secret: Option<String>) -> Result<Self, StoreError> {
        let parsed = serde_json::from_str(secret.as_deref().unwrap_or("{}"));
        parsed.map(Self).map_err(|_| StoreError::Unreadable("a tool's headers".into()))
    }
}

/// Returns the tool with its defaults spelled out, and its URL.
pub(super) fn check(tool: Tool, headers: &Headers) -> Result<(Tool, Url), CallError> {
    let is_plain = tool.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if !is_plain || !(1..=MAX_NAME_BYTES).contains(&tool.name.len()) {
        return Err(invalid("a tool's name", format!("must be 1 to {MAX_NAME_BYTES} letters, digits, '-' or '_'")));
    }
    if tool.name == file::NAME {
        return Err(invalid("a tool's name", "cannot be \"file\", which is built in"));
    }
    within("description", tool.description.len(), MAX_DESCRIPTION_BYTES)?;
    let timeout = tool.timeout.map_or(USUAL_TIMEOUT, time::to_std);
    if timeout.is_zero() || timeout > LONGEST_TIMEOUT {
        return Err(invalid("timeout", format!("must be above zero and at most {} s", LONGEST_TIMEOUT.as_secs())));
    }
    let url = check_url(&tool.url)?;
    let checked = Tool {
        input_schema_json: check_schema(&tool.input_schema_json)?,
        url: url.to_string(),
        timeout: Some(timeout.into()),
        header_names: headers.0.keys().cloned().collect(),
        create_time: None,
        update_time: None,
        ..tool
    };
    Ok((checked, url))
}

fn check_url(text: &str) -> Result<Url, CallError> {
    within("url", text.len(), MAX_URL_BYTES)?;
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.filter(|url| url.as_str().parse::<Uri>().is_ok());
    let url = url.ok_or_else(|| invalid("url", "must be a URL that begins with https:// or http://"))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(invalid("url", "cannot hold credentials, as it is read back; put them in a header"));
    }
    Ok(url)
}

fn check_schema(text: &str) -> Result<String, CallError> {
    let field = "input_schema_json";
    within(field, text.len(), MAX_SCHEMA_BYTES)?;
    let text = Some(text.trim()).filter(|text| !text.is_empty()).unwrap_or(r#"{"type": "object"}"#);
    let schema: Value = serde_json::from_str(text).map_err(|error| invalid(field, format!("is not JSON: {error}")))?;
    if !schema.is_object() || schema.get("type").is_some_and(|kind| kind != "object") {
        return Err(invalid(field, "must be a JSON Schema that describes an object"));
    }
    Ok(text.to_owned())
}

/// Catches an argument that was left out. The rest of the schema is the endpoint's to enforce.
pub(super) fn check_arguments(tool: &Tool, arguments: &RawValue) -> Result<(), CallError> {
    let given: BTreeMap<String, IgnoredAny> =
        serde_json::from_str(arguments.get()).map_err(|_| ARGUMENTS.invalid("must be a JSON object"))?;
    let schema: Value = serde_json::from_str(&tool.input_schema_json).unwrap_or_default();
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let missing: Vec<_> = required.filter(|name| !given.contains_key(*name)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    Err(ARGUMENTS.invalid(format!("lack {}, which {} requires", missing.join(", "), tool.name)))
}
