//! The log as JSON Lines, read from the store only as fast as the caller takes it.

use bytes::Bytes;
use coilpen_proto::v1;
use coilpen_store::{AuditFilter, Store, StoreError, TenantId};
use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};

use super::{AuditLog, list::field};
use crate::{
    audit::chain::{Chain, ENTRIES_PER_READ, Link},
    auth::Caller,
    error::CallError,
};

const CHUNK_BYTES: usize = 1 << 20;

type Pages = BoxStream<'static, Result<Vec<Link>, StoreError>>;

impl AuditLog {
    pub(crate) async fn export(
        &self,
        caller: &Caller,
        request: v1::ExportAuditLogRequest,
    ) -> Result<BoxStream<'static, Result<Bytes, CallError>>, CallError> {
        let asked = request.filter.unwrap_or_default();
        if request.with_seals && asked != (v1::AuditFilter { tenant: asked.tenant.clone(), ..Default::default() }) {
            return Err(field("with_seals").invalid("needs one tenant's whole log, and so takes no other filter"));
        }
        let (filter, store) = (self.filter(caller, asked).await?, self.store.clone());
        self.freshen(filter.tenant.as_ref()).await?;
        let pages = match filter.tenant.clone() {
            Some(tenant) if request.with_seals => whole(Chain::new(store, tenant)),
            Some(tenant) => matching(store, tenant, filter),
            None => tenants(store.clone())
                .map_ok(move |tenant| matching(store.clone(), tenant, filter.clone()))
                .try_flatten()
                .boxed(),
        };
        Ok(pages.map_ok(|page| stream::iter(chunks(&page)).map(Ok)).try_flatten().map_err(CallError::Store).boxed())
    }
}

fn whole(chain: Chain) -> Pages {
    stream::try_unfold(chain, |mut chain| async move { Ok(chain.next().await?.map(|page| (page, chain))) }).boxed()
}

fn matching(store: Store, tenant: TenantId, filter: AuditFilter) -> Pages {
    stream::try_unfold(Some(i64::MIN), move |first| {
        let (store, tenant, filter) = (store.clone(), tenant.clone(), filter.clone());
        async move {
            let Some(first) = first else { return Ok(None) };
            let page = store.audit_entries_between(&tenant, &filter, (first, i64::MAX), ENTRIES_PER_READ).await?;
            let next = page.get(ENTRIES_PER_READ as usize - 1).and_then(|last| last.sequence.checked_add(1));
            Ok(Some((page.into_iter().map(Link::Entry).collect(), next)))
        }
    })
    .boxed()
}

fn tenants(store: Store) -> BoxStream<'static, Result<TenantId, StoreError>> {
    stream::try_unfold((store, None), |(store, after): (Store, Option<String>)| async move {
        let next = store.tenants(after.as_deref(), 1).await?.pop();
        Ok(next.map(|tenant| (tenant.id, (store, Some(tenant.name)))))
    })
    .boxed()
}

fn chunks(page: &[Link]) -> Vec<Bytes> {
    let lines = page.iter().flat_map(|link| match link {
        Link::Seal(seal) => [seal.envelope.as_str(), "\n"],
        Link::Entry(entry) => [entry.text.as_str(), "\n"],
    });
    let text = Bytes::from(lines.collect::<String>());
    text.chunks(CHUNK_BYTES).map(|chunk| text.slice_ref(chunk)).collect()
}
