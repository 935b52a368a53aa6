//! Seals, and the keys that sign them.

use clap::Args;
use coilpen_proto::v1::*;

use super::audit;
use crate::{
    admin::{Action, answer, every_page},
    run::client::Client,
};

/// The one that is named, or all.
pub async fn tenants(client: &Client, named: String, all: bool) -> anyhow::Result<Vec<String>> {
    if !all {
        return Ok(vec![named]);
    }
    every_page(async |page_token| {
        let request = ListTenantsRequest { page_token, ..Default::default() };
        let page = answer(client.tenants().list_tenants(client.authorize(request)).await)?;
        Ok((page.tenants.into_iter().map(|tenant| tenant.name).collect(), page.next_page_token))
    })
    .await
}

/// A backlog, such as an upgrade leaves, takes several calls.
pub async fn seal_all(client: &Client, tenant: String) -> anyhow::Result<SealAuditLogResponse> {
    loop {
        let request = SealAuditLogRequest { tenant: tenant.clone(), new_key: false };
        let sealed = answer(audit(client).seal_audit_log(client.authorize(request)).await)?;
        if sealed.complete {
            return Ok(sealed);
        }
    }
}

#[derive(Args)]
pub struct Seal {
    /// The tenant whose log it is [default: the token's own]
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,
}

impl Action for Seal {
    type Answer = SealAuditLogResponse;

    async fn perform(self, client: &Client) -> anyhow::Result<Self::Answer> {
        seal_all(client, self.tenant.unwrap_or_default()).await
    }

    fn show(sealed: &Self::Answer) -> String {
        sealed.head.clone()
    }
}

#[derive(Args)]
pub struct Keys {}

impl Action for Keys {
    type Answer = ListSigningKeysResponse;

    async fn perform(self, client: &Client) -> anyhow::Result<Self::Answer> {
        let keys = every_page(async |page_token| {
            let request = ListSigningKeysRequest { page_token, page_size: 0 };
            let page = answer(audit(client).list_signing_keys(client.authorize(request)).await)?;
            Ok((page.keys, page.next_page_token))
        });
        Ok(ListSigningKeysResponse { keys: keys.await?, ..Default::default() })
    }

    fn show(answer: &Self::Answer) -> String {
        answer.keys.iter().map(|key| key.public_key_pem.trim_end()).collect::<Vec<_>>().join("\n")
    }
}

#[derive(Args)]
pub struct RotateKey {}

impl Action for RotateKey {
    type Answer = ListSigningKeysResponse;

    async fn perform(self, client: &Client) -> anyhow::Result<Self::Answer> {
        let request = SealAuditLogRequest { new_key: true, ..Default::default() };
        answer(audit(client).seal_audit_log(client.authorize(request)).await)?;
        Keys {}.perform(client).await
    }

    fn show(answer: &Self::Answer) -> String {
        Keys::show(answer)
    }
}
