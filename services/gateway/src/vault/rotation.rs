//! Moves everything that is encrypted to the current key.
//!
//! Each value names its key and is replaced only if it is still as it was read, and no key is ever taken out of the
//! file. So a rotation can stop anywhere, or run beside another, or beside any change.

use std::collections::BTreeMap;

use coilpen_proto::v1::{EncryptionKey, EncryptionKeyState, ReencryptSecretsRequest, ReencryptSecretsResponse};
use coilpen_store::{Attribution, EntryKind, EntryName, Tenant};
use prost::Message;

use super::{Vault, key_unavailable, purpose};
use crate::{
    auth::Caller,
    encryption::{Encrypted, Keys},
    environments::PackageSettings,
    error::{CallError, Field},
    tenancy::attribution,
};

const KINDS: [EntryKind; 3] = [EntryKind::Secret, EntryKind::Tool, EntryKind::Connection];
const PAGE: u32 = 100;
const MOST_KEYS_LISTED: usize = 1000;
const MOST_UNREADABLE_LISTED: usize = 100;

/// One pass over every encrypted value.
pub(crate) struct Rotation<'a> {
    caller: &'a Caller,
    keys: &'a Keys,
    /// The id of the key to move values to. `None` if they are only counted.
    target: Option<&'a str>,
    /// How many values were left with each key.
    left: BTreeMap<String, i64>,
    report: ReencryptSecretsResponse,
}

impl<'a> Rotation<'a> {
    fn new(caller: &'a Caller, keys: &'a Keys, target: Option<&'a str>) -> Self {
        Self { caller, keys, target, left: BTreeMap::new(), report: ReencryptSecretsResponse::default() }
    }

    /// What to store in a value's place, unless it stays as it is. `name` is for the operator.
    pub(crate) fn renew(&mut self, purpose: &str, stored: Encrypted, name: impl Fn() -> String) -> Option<Encrypted> {
        let key_id = stored.key_id.clone();
        match self.keys.decrypt(purpose, stored) {
            Ok(secret) if self.target.is_some_and(|target| target != key_id) => {
                return self.keys.encrypt(purpose, &secret).ok();
            }
            Ok(_) => {}
            Err(_) => {
                self.report.unreadable_count += 1;
                if self.report.unreadable.len() < MOST_UNREADABLE_LISTED {
                    self.report.unreadable.push(name());
                }
            }
        }
        *self.left.entry(key_id).or_default() += 1;
        None
    }

    pub(crate) fn moved(&mut self, count: u64) {
        self.report.reencrypted_count += count.cast_signed();
    }

    pub(crate) fn attribution(&self) -> Attribution {
        attribution(self.caller, &serde_json::json!({ "key_id": self.target }))
    }

    fn into_report(mut self) -> ReencryptSecretsResponse {
        let mut keys = Vec::new();
        for (id, line) in self.keys.listed() {
            // A key that is written twice is needed once.
            let value_count = self.left.remove(id).unwrap_or(0);
            let state = match value_count {
                _ if keys.is_empty() => EncryptionKeyState::Current,
                0 => EncryptionKeyState::Unused,
                _ => EncryptionKeyState::Needed,
            };
            let line = line.try_into().unwrap_or(i32::MAX);
            keys.push(EncryptionKey { id: id.to_owned(), line, value_count, state: state.into() });
        }
        let state = EncryptionKeyState::Missing.into();
        keys.extend(self.left.into_iter().map(|(id, value_count)| EncryptionKey { id, line: 0, value_count, state }));
        keys.truncate(MOST_KEYS_LISTED);
        ReencryptSecretsResponse { keys, ..self.report }
    }
}

impl Vault {
    pub(crate) async fn reencrypt(
        &self,
        caller: &Caller,
        settings: &PackageSettings,
        request: ReencryptSecretsRequest,
    ) -> Result<ReencryptSecretsResponse, CallError> {
        if request.new_key && request.validate_only {
            return Err(Field::Named("validate_only", "INVALID_ROTATION").invalid("excludes new_key"));
        }
        let mut reencrypted_count = 0;
        if !request.validate_only {
            let keys = if request.new_key { self.keys.add_key().await } else { self.keys.read().await };
            let keys = keys.map_err(key_unavailable)?;
            let mut moving = Rotation::new(caller, &keys, keys.listed().next().map(|(id, _)| id));
            self.visit_all(settings, &mut moving).await?;
            reencrypted_count = moving.report.reencrypted_count;
        }
        // A key is dropped on the word of this count, so it is of what is stored, whatever was saved meanwhile.
        let keys = self.keys.read().await.map_err(key_unavailable)?;
        let mut counting = Rotation::new(caller, &keys, None);
        self.visit_all(settings, &mut counting).await?;
        Ok(ReencryptSecretsResponse { reencrypted_count, ..counting.into_report() })
    }

    async fn visit_all(&self, settings: &PackageSettings, rotation: &mut Rotation<'_>) -> Result<(), CallError> {
        let mut after = None;
        loop {
            let mut tenants = self.store.tenants(after.as_deref(), PAGE).await?;
            for tenant in &tenants {
                for kind in KINDS {
                    self.visit(tenant, kind, rotation).await?;
                }
                settings.reencrypt(tenant, rotation).await?;
            }
            let Some(last) = tenants.pop() else { return Ok(()) };
            after = Some(last.name);
        }
    }

    async fn visit(&self, tenant: &Tenant, kind: EntryKind, rotation: &mut Rotation<'_>) -> Result<(), CallError> {
        let mut after = String::new();
        loop {
            let entries = self.store.entries_after(EntryName { tenant: &tenant.id, kind, name: &after }, PAGE).await?;
            let Some(last) = entries.last() else { return Ok(()) };
            after.clone_from(&last.name);
            let mut renewed = Vec::new();
            for entry in entries.into_iter().filter(|entry| !entry.encrypted.is_empty()) {
                let at = EntryName { tenant: &tenant.id, kind, name: &entry.name };
                // One that is damaged counts as unreadable, and does not keep the rest from being moved.
                let stored = Encrypted::decode(entry.encrypted.as_slice()).unwrap_or_default();
                let name = || format!("{}: {}", tenant.name, at.subject());
                if let Some(encrypted) = rotation.renew(&purpose(at), stored, name) {
                    renewed.push((entry, encrypted.encode_to_vec()));
                }
            }
            if !renewed.is_empty() {
                let by = rotation.attribution();
                rotation.moved(self.store.reencrypt_entries(&tenant.id, kind, &renewed, &by).await?);
            }
        }
    }
}
