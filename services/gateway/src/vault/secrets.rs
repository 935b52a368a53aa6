//! The values that code can be given.
//!
//! No error here quotes a name. It may be a credential that was sent by mistake, and some of those begin with `secret_`.

use std::collections::BTreeMap;

use coilpen_proto::{internal, time, v1};
use coilpen_store::{Entry, EntryKind, EntryName, TenantId};
use tonic::Code;

use super::{Vault, key_unavailable, purpose, words};
use crate::{
    auth::Caller,
    error::{CallError, Field},
    stored,
};

const PREFIX: &str = "secret_";
const LONGEST_NAME: usize = 128;
/// Anything shorter turns up in ordinary output by chance, where its mask would spoil the output and give it away.
const FEWEST_CHARACTERS: usize = 6;
const MOST_VALUE_BYTES: usize = 16 << 10;
/// These two bound what an executor spends on masking.
const MOST_PER_EXECUTION: usize = 64;
const MOST_BYTES_PER_EXECUTION: usize = 64 << 10;

const NAME: Field = Field::Named("a secret's name", "INVALID_SECRET_NAME");
const VALUE: Field = Field::Named("a secret's value", "INVALID_SECRET_VALUE");
const SECRETS: Field = Field::Named("secrets", "INVALID_SECRETS");
const NAME_RULE: &str = "secret_ and then letters, digits and underscores, at most 128 in all, as in secret_api_key";

/// In lower case, so that no two names stand for one variable.
fn parse_name(text: &str) -> Option<String> {
    let is_plain = text.len() <= LONGEST_NAME && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_plain.then(|| text.to_ascii_lowercase()).filter(|name| name.starts_with(PREFIX) && name != PREFIX)
}

fn check_name(text: &str) -> Result<String, CallError> {
    parse_name(text).ok_or_else(|| NAME.invalid(format!("must be {NAME_RULE}")))
}

fn check_value(value: &str) -> Result<(), CallError> {
    let problem = if value.len() > MOST_VALUE_BYTES {
        format!("has {} bytes, and the limit is {MOST_VALUE_BYTES}", value.len())
    } else if value.contains('\0') {
        "cannot hold NUL, as no environment variable can; encode it, with base64 for example".to_owned()
    } else if value.trim().chars().count() < FEWEST_CHARACTERS {
        format!("must have at least {FEWEST_CHARACTERS} characters, or it could not be told from other output")
    } else {
        return Ok(());
    };
    Err(VALUE.invalid(problem))
}

fn missing(message: impl ToString) -> CallError {
    CallError::new(Code::NotFound, words(EntryKind::Secret).1, message)
}

fn present(entry: Entry) -> v1::Secret {
    v1::Secret {
        variable: entry.name.to_ascii_uppercase(),
        name: entry.name,
        create_time: Some(time::from_micros(entry.create_time)),
        update_time: Some(time::from_micros(entry.update_time)),
    }
}

impl Vault {
    pub(crate) async fn put_secret(&self, caller: &Caller, name: &str, value: &str) -> Result<v1::Secret, CallError> {
        let name = check_name(name)?;
        check_value(value)?;
        self.put(caller, EntryKind::Secret, &name, &(), Some(value)).await.map(present)
    }

    pub(crate) async fn delete_secret(&self, caller: &Caller, name: &str) -> Result<(), CallError> {
        match self.delete(caller, EntryKind::Secret, &check_name(name)?).await {
            Err(CallError::Worded { code: Code::NotFound, .. }) => Err(missing("no secret has that name")),
            other => other,
        }
    }

    pub(crate) async fn list_secrets(
        &self,
        tenant: &TenantId,
        request: &v1::ListSecretsRequest,
    ) -> Result<v1::ListSecretsResponse, CallError> {
        let (entries, next_page_token) =
            self.list(tenant, EntryKind::Secret, request.page_size, &request.page_token).await?;
        Ok(v1::ListSecretsResponse { secrets: entries.into_iter().map(present).collect(), next_page_token })
    }

    /// The secrets that a request names, as a sandbox gets them.
    pub(crate) async fn secrets_for(
        &self,
        tenant: &TenantId,
        names: &[String],
    ) -> Result<Vec<internal::Secret>, CallError> {
        if names.is_empty() {
            return Ok(Vec::new());
        } else if names.len() > MOST_PER_EXECUTION {
            return Err(SECRETS.invalid(format!("has {} names, and the limit is {MOST_PER_EXECUTION}", names.len())));
        }
        let mut entries = BTreeMap::new();
        for (index, name) in names.iter().enumerate() {
            let name = parse_name(name).ok_or_else(|| {
                SECRETS.invalid(format!("takes names, never values, and secrets[{index}] is not {NAME_RULE}"))
            })?;
            let entry = self.store.entry(EntryName { tenant, kind: EntryKind::Secret, name: &name }).await?;
            let advice = "`coilpen secret list` shows those that are stored";
            let entry = entry.ok_or_else(|| missing(format!("secrets[{index}] names no stored secret; {advice}")))?;
            entries.insert(name, entry.encrypted);
        }
        // After the entries, one of which may have just been moved to a new key.
        let keys = self.keys.read().await.map_err(key_unavailable)?;
        let reveal = |(name, encrypted): (String, Vec<u8>)| {
            let purpose = purpose(EntryName { tenant, kind: EntryKind::Secret, name: &name });
            let value = keys.decrypt(&purpose, stored::decode(encrypted)?).map_err(key_unavailable)?;
            Ok(internal::Secret { name: name.to_ascii_uppercase(), value })
        };
        let secrets = entries.into_iter().map(reveal).collect::<Result<Vec<_>, CallError>>()?;
        if secrets.iter().map(|secret| secret.value.len()).sum::<usize>() > MOST_BYTES_PER_EXECUTION {
            return Err(SECRETS.invalid(format!("names values of over {MOST_BYTES_PER_EXECUTION} bytes in all")));
        }
        Ok(secrets)
    }
}
