//! Creating, reading and deleting knowledge bases.

use coilpen_proto::{time, v1};
use coilpen_store::{KnowledgeBase, Refused, Store, TenantId};
use tonic::Code;

use super::{Library, names};
use crate::{
    error::{CallError, Field},
    fields::label,
    paging::Pager,
    stored::now,
};

/// For each tenant.
const MOST_BASES: i64 = 1_000;

pub(super) fn no_base(key: &str) -> CallError {
    let message = format!("no knowledge base has the id or name {key:?}");
    CallError::new(Code::NotFound, "KNOWLEDGE_BASE_NOT_FOUND", message)
}

pub(crate) async fn find_base(store: &Store, tenant: &TenantId, key: &str) -> Result<KnowledgeBase, CallError> {
    if key.is_empty() {
        return Err(Field::Named("knowledge_base_id", "FIELD_MISSING").invalid("is missing"));
    }
    let base = if names::could_name_a_base(key) { store.knowledge_base(tenant, key).await? } else { None };
    base.ok_or_else(|| no_base(key))
}

fn shown(base: KnowledgeBase) -> v1::KnowledgeBase {
    let KnowledgeBase { id, name, description, create_time, file_count, size_bytes, .. } = base;
    let create_time = Some(time::from_micros(create_time));
    v1::KnowledgeBase { id, name, description, create_time, file_count, size_bytes }
}

impl Library {
    pub(crate) async fn create_base(
        &self,
        tenant: &TenantId,
        request: v1::CreateKnowledgeBaseRequest,
    ) -> Result<v1::KnowledgeBase, CallError> {
        names::check_base_name(&request.name)?;
        let base = KnowledgeBase::new(request.name, label(Field::Description, request.description)?, now());
        match self.0.store.create_knowledge_base(tenant, &base, MOST_BASES).await? {
            Ok(()) => Ok(shown(base)),
            Err(Refused::NameTaken(name)) => {
                let message = format!("a knowledge base is already named {name:?}");
                Err(CallError::new(Code::AlreadyExists, "KNOWLEDGE_BASE_EXISTS", message))
            }
            Err(_) => {
                let message = format!("a tenant may have {MOST_BASES} knowledge bases; delete one first");
                Err(CallError::new(Code::FailedPrecondition, "DOCUMENTS_FULL", message))
            }
        }
    }

    pub(crate) async fn base(&self, tenant: &TenantId, key: &str) -> Result<v1::KnowledgeBase, CallError> {
        find_base(&self.0.store, tenant, key).await.map(shown)
    }

    pub(crate) async fn bases(
        &self,
        tenant: &TenantId,
        request: v1::ListKnowledgeBasesRequest,
    ) -> Result<v1::ListKnowledgeBasesResponse, CallError> {
        let pager = Pager::new(request.page_size, &["knowledge bases", tenant.as_str()].map(str::as_bytes))?;
        let after = pager.place(&request.page_token, |name| names::could_name_a_base(name).then(|| name.to_owned()))?;
        let mut bases = self.0.store.knowledge_bases(tenant, &after.unwrap_or_default(), pager.limit()).await?;
        let next_page_token = pager.cut(&mut bases, |last| last.name.clone());
        Ok(v1::ListKnowledgeBasesResponse { knowledge_bases: bases.into_iter().map(shown).collect(), next_page_token })
    }

    pub(crate) async fn delete_base(
        &self,
        tenant: &TenantId,
        request: v1::DeleteKnowledgeBaseRequest,
    ) -> Result<(), CallError> {
        let base = find_base(&self.0.store, tenant, &request.knowledge_base_id).await?;
        if self.0.store.delete_knowledge_base(tenant, &base.id, if request.force { usize::MAX } else { 0 }).await? {
            return Ok(());
        }
        let message = format!("{:?} has files; delete them first, or use force to delete them with it", base.name);
        Err(CallError::new(Code::FailedPrecondition, "KNOWLEDGE_BASE_NOT_EMPTY", message))
    }
}
