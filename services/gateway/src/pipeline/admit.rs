//! Checks a request, and fills in what it left out.

use std::time::Duration;

use coilpen_proto::{internal::Limits, time, v1};
use coilpen_store::Labels;
use prost::Message;
use serde::de::IgnoredAny;
use sha2::{Digest, Sha256};

use crate::{
    error::{CallError, Field},
    offload::offload,
    present::bounds::cut,
};

const DEFAULT_ENVIRONMENT: &str = "default";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(1);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_NAME_BYTES: usize = 256;
const MAX_LIBRARIES: usize = 128;

/// A request that is well formed.
#[derive(Debug)]
pub(super) struct Admitted {
    /// With its defaults spelled out, and without its `request_id`.
    pub(super) request: v1::ExecuteRequest,
    pub(super) request_id: Option<String>,
    pub(super) labels: Labels,
    pub(super) limits: Limits,
    /// The same for any two requests that mean the same.
    pub(super) request_sha256: String,
    pub(super) code_sha256: String,
}

pub(super) async fn admit(request: v1::ExecuteRequest) -> Result<Admitted, CallError> {
    offload(request.code.len() + request.variables_json.len(), || check(request)).await
}

fn check(mut request: v1::ExecuteRequest) -> Result<Admitted, CallError> {
    let request_id = label(Field::RequestId, std::mem::take(&mut request.request_id))?;
    let labels = labels(request.context.get_or_insert_default().clone())?;
    check_variables(&request.variables_json)?;
    if !request.return_var.is_empty() {
        check_return_var(&request.return_var)?;
    }
    check_libraries(&request.libraries)?;
    match request.environment.as_str() {
        "" | DEFAULT_ENVIRONMENT => request.environment = DEFAULT_ENVIRONMENT.to_owned(),
        _ => return Err(CallError::EnvironmentNotFound(cut(request.environment, MAX_NAME_BYTES))),
    }
    let limits = limits(request.timeout.map_or(DEFAULT_TIMEOUT, time::to_std));
    request.timeout = limits.timeout;

    Ok(Admitted {
        request_id: Some(request_id).filter(|id| !id.is_empty()),
        labels,
        limits,
        request_sha256: hex::encode(Sha256::digest(request.encode_to_vec())),
        code_sha256: hex::encode(Sha256::digest(&request.code)),
        request,
    })
}

fn limits(timeout: Duration) -> Limits {
    let timeout = timeout.clamp(SHORTEST_TIMEOUT, LONGEST_TIMEOUT);
    Limits {
        timeout: Some(timeout.into()),
        // One busy thread meets the timeout first. This limit is for code that keeps many busy.
        cpu_seconds: (2 * timeout).as_secs_f64().ceil() as u64 + 1,
        memory_bytes: 1 << 30,
        file_size_bytes: 50 << 20,
        open_files: 128,
        tasks: 64,
        spill_bytes: 32 << 20,
        result_bytes: 32 << 20,
        disk_bytes: 10 << 30,
        inodes: 200_000,
    }
}

pub(super) fn labels(context: v1::Context) -> Result<Labels, CallError> {
    Ok(Labels {
        bot_id: label(Field::Context("bot_id"), context.bot_id)?,
        thread_id: label(Field::Context("thread_id"), context.thread_id)?,
        user_id: label(Field::Context("user_id"), context.user_id)?,
    })
}

fn label(field: Field, text: String) -> Result<String, CallError> {
    check_length(field, &text)?;
    match text.chars().find(|character| character.is_control()) {
        Some(control) => Err(field.invalid(format!("contains the control character {control:?}"))),
        None => Ok(text),
    }
}

fn check_length(field: Field, text: &str) -> Result<(), CallError> {
    if text.len() > MAX_NAME_BYTES {
        return Err(field.invalid(format!("has a value of {} bytes, and the limit is {MAX_NAME_BYTES}", text.len())));
    }
    Ok(())
}

/// The text goes to Python as it is. Skipping over it builds no numbers and uses no stack, so neither size nor depth
/// matters here.
fn check_variables(json: &str) -> Result<(), CallError> {
    if json.is_empty() {
        return Ok(());
    }
    if let Err(error) = serde_json::from_str::<IgnoredAny>(json) {
        return Err(Field::Variables.invalid(format!("is not valid JSON: {error}")));
    }
    if !json.trim_ascii_start().starts_with('{') {
        return Err(Field::Variables.invalid("must be a JSON object, with a member for each variable"));
    }
    Ok(())
}

fn check_return_var(name: &str) -> Result<(), CallError> {
    check_length(Field::ReturnVar, name)?;
    if !is_identifier(name) {
        return Err(Field::ReturnVar.invalid(format!("must be the name of one variable, and {name:?} is not")));
    }
    Ok(())
}

fn check_libraries(libraries: &[String]) -> Result<(), CallError> {
    let field = Field::Libraries;
    if libraries.len() > MAX_LIBRARIES {
        return Err(field.invalid(format!("has {} entries, and the limit is {MAX_LIBRARIES}", libraries.len())));
    }
    for library in libraries {
        check_length(field, library)?;
        if !library.split('.').all(is_identifier) {
            let problem = format!("takes module names as `import` does, such as \"scipy.stats\", not {library:?}");
            return Err(field.invalid(problem));
        }
    }
    Ok(())
}

fn is_identifier(name: &str) -> bool {
    let mut characters = name.chars();
    characters.next().is_some_and(|first| first == '_' || unicode_ident::is_xid_start(first))
        && characters.all(unicode_ident::is_xid_continue)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_timeout_is_clamped_and_sets_the_cpu_limit() {
        for (asked_ms, timeout_ms, cpu_seconds) in
            [(0, 1000, 3), (1250, 1250, 4), (10_000, 10_000, 21), (1 << 40, 600_000, 1201)]
        {
            let limits = limits(Duration::from_millis(asked_ms));
            assert_eq!(limits.timeout.map(time::to_std), Some(Duration::from_millis(timeout_ms)));
            assert_eq!(limits.cpu_seconds, cpu_seconds);
        }
    }

    #[test]
    fn variables_may_be_any_size_of_number_and_any_depth() {
        let deep = format!(r#"{{"a": {}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
        for json in [&deep, &format!(r#" {{"n": {}}}"#, "9".repeat(5000)), r#"{"x": 1e999, "s": "\ud800"}"#] {
            assert!(check_variables(json).is_ok());
        }
    }

    /// Fingerprints are stored, so a request must have the same one in every release.
    #[test]
    fn the_fingerprint_is_fixed_and_ignores_whether_defaults_are_spelled_out() {
        let bare = v1::ExecuteRequest { code: "x".into(), request_id: "one".into(), ..Default::default() };
        let spelled_out = v1::ExecuteRequest {
            environment: "default".into(),
            timeout: Some(DEFAULT_TIMEOUT.into()),
            context: Some(v1::Context::default()),
            ..bare.clone()
        };
        let fixed = hex::encode(Sha256::digest(b"\x0a\x01x\x12\x07default\x1a\x02\x08\x0a\x32\x00"));
        assert_eq!(check(bare).unwrap().request_sha256, fixed);
        assert_eq!(check(spelled_out).unwrap().request_sha256, fixed);
    }
}
