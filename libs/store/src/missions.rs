//! Missions, and the evidence that their checks leave. Each write is on disk when it returns.

mod moves;
pub(crate) mod provenance;

use bytes::Bytes;
pub use moves::{Moved, Step};
pub use provenance::{Attempt, AttemptResult};
use sqlx::{Connection, Row, any::AnyRow};

pub use crate::ids::MissionId;
use crate::{Action, Attribution, Labels, Store, StoreError, TenantId, error::without_nul, record::named};

macro_rules! select_missions {
    ($rest:literal) => {
        concat!(
            "SELECT id, tenant_id, bot_id, thread_id, user_id, scan_id, build_digest, state, phase, entry, \
             entry_time, create_time, end_time, snapshot FROM missions ",
            $rest
        )
    };
}

named! {
    /// Whether a mission goes on.
    MissionState {
        /// It is in a phase.
        Active = "active",
        /// It passed its last gate.
        Completed = "completed",
        /// It was ended before that.
        Ended = "ended",
    }
}

/// A mission, without its lock and its libraries, which are large.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mission {
    /// Its id.
    pub id: MissionId,
    /// Whose it is.
    pub tenant: TenantId,
    /// The labels of its checks.
    pub labels: Labels,
    /// The build that they run in.
    pub build_digest: String,
    /// Whether it goes on.
    pub state: MissionState,
    /// The position of the active phase, or of the one that it ended in.
    pub phase: i64,
    /// How many entries into phases there have been.
    pub entry: i64,
    /// When the last of them was.
    pub entry_time: i64,
    /// When it started.
    pub create_time: i64,
    /// When it stopped being active.
    pub end_time: Option<i64>,
    /// The gateway's encoding of what it pinned.
    pub snapshot: Vec<u8>,
}

/// What came of starting a mission.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissionStart {
    /// It is committed.
    New,
    /// Its bot's thread has an active one.
    ThreadTaken,
    /// The tenant has as many active ones as it may.
    TooMany,
}

/// Which of a tenant's missions to list.
#[derive(Clone, Copy, Debug, Default)]
pub struct MissionFilter<'a> {
    /// Only this bot's, unless it is empty.
    pub bot_id: &'a str,
    /// Only this thread's, unless it is empty.
    pub thread_id: &'a str,
    /// Whether to leave out those that are over.
    pub active_only: bool,
}

impl Mission {
    fn from_row(row: &AnyRow) -> Result<Self, StoreError> {
        Ok(Self {
            id: MissionId(row.try_get("id")?),
            tenant: TenantId(row.try_get("tenant_id")?),
            labels: Labels::from_row(row)?,
            build_digest: row.try_get("build_digest")?,
            state: MissionState::from_name(row.try_get("state")?)?,
            phase: row.try_get("phase")?,
            entry: row.try_get("entry")?,
            entry_time: row.try_get("entry_time")?,
            create_time: row.try_get("create_time")?,
            end_time: row.try_get("end_time")?,
            snapshot: row.try_get("snapshot")?,
        })
    }
}

impl Store {
    /// Adds an active mission with its build's lock and its fetched libraries, each under its SHA-256, unless its
    /// thread has one or its tenant has `most`.
    pub async fn start_mission(
        &self,
        mission: &Mission,
        lock: &str,
        libraries: &[(String, Bytes)],
        most: u32,
        by: &Attribution,
    ) -> Result<MissionStart, StoreError> {
        let (id, tenant) = (mission.id.as_str(), mission.tenant.as_str());
        let mut connection = self.database.flushing_writer().await?;
        let mut transaction = connection.begin().await?;
        // Locks the tenant's row, so that two starts cannot both count the same last place as free.
        let turn = sqlx::query("UPDATE tenants SET revision = revision WHERE id = $1");
        turn.bind(tenant).execute(&mut *transaction).await?;
        let count = sqlx::query_scalar("SELECT COUNT(*) FROM missions WHERE tenant_id = $1 AND end_time IS NULL");
        let count: i64 = count.bind(tenant).fetch_one(&mut *transaction).await?;
        if count >= i64::from(most) {
            return Ok(MissionStart::TooMany);
        }

        let mut insert = sqlx::query(
            "INSERT INTO missions (id, tenant_id, build_digest, state, phase, entry, entry_time, create_time, \
             snapshot, lock_text, bot_id, thread_id, user_id, scan_id, attempts) \
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, 0) ON CONFLICT DO NOTHING",
        )
        .bind(id)
        .bind(tenant)
        .bind(mission.build_digest.as_str())
        .bind(mission.state.name())
        .bind(mission.phase)
        .bind(mission.entry)
        .bind(mission.entry_time)
        .bind(mission.create_time)
        .bind(mission.snapshot.as_slice())
        .bind(without_nul("lock", lock)?);
        for (column, label) in mission.labels.columns() {
            insert = insert.bind(without_nul(column, label)?);
        }
        if insert.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(MissionStart::ThreadTaken);
        }
        for (sha256, content) in libraries {
            let insert = sqlx::query(
                "INSERT INTO mission_libraries (mission_id, sha256, content) VALUES ($1, $2, $3) \
                 ON CONFLICT DO NOTHING",
            );
            insert.bind(id).bind(sha256.as_str()).bind(&content[..]).execute(&mut *transaction).await?;
        }
        by.log(&mut transaction, &mission.tenant, Action::StartMission, id).await?;
        transaction.commit().await?;
        Ok(MissionStart::New)
    }

    /// One of a tenant's missions.
    pub async fn mission(&self, tenant: &TenantId, id: &MissionId) -> Result<Option<Mission>, StoreError> {
        let query = sqlx::query(select_missions!("WHERE id = $1 AND tenant_id = $2"));
        let row = query.bind(id.as_str()).bind(tenant.as_str()).fetch_optional(&self.database.readers).await?;
        row.as_ref().map(Mission::from_row).transpose()
    }

    /// The active mission of a bot's thread, or else its latest.
    pub async fn mission_of_thread(&self, tenant: &TenantId, labels: &Labels) -> Result<Option<Mission>, StoreError> {
        let row = sqlx::query(select_missions!(
            "WHERE tenant_id = $1 AND bot_id = $2 AND thread_id = $3 ORDER BY end_time IS NULL DESC, id DESC LIMIT 1"
        ))
        .bind(tenant.as_str())
        .bind(without_nul("bot_id", &labels.bot_id)?)
        .bind(without_nul("thread_id", &labels.thread_id)?)
        .fetch_optional(&self.database.readers)
        .await?;
        row.as_ref().map(Mission::from_row).transpose()
    }

    /// Up to `limit` of a tenant's missions, newest first, starting past `after`.
    pub async fn missions(
        &self,
        tenant: &TenantId,
        filter: MissionFilter<'_>,
        after: Option<&MissionId>,
        limit: u32,
    ) -> Result<Vec<Mission>, StoreError> {
        let rows = sqlx::query(select_missions!(
            "WHERE tenant_id = $1 AND ($2 = '' OR bot_id = $2) AND ($3 = '' OR thread_id = $3) \
             AND ($4 = '' OR state = $4) AND ($5 = '' OR id < $5) ORDER BY id DESC LIMIT $6"
        ))
        .bind(tenant.as_str())
        .bind(without_nul("bot_id", filter.bot_id)?)
        .bind(without_nul("thread_id", filter.thread_id)?)
        .bind(if filter.active_only { MissionState::Active.name() } else { "" })
        .bind(after.map_or("", MissionId::as_str))
        .bind(i64::from(limit))
        .fetch_all(&self.database.readers)
        .await?;
        rows.iter().map(Mission::from_row).collect()
    }

    /// The lock of a mission's build.
    pub async fn mission_lock(&self, mission: &Mission) -> Result<String, StoreError> {
        let query = sqlx::query_scalar("SELECT lock_text FROM missions WHERE id = $1").bind(mission.id.as_str());
        Ok(query.fetch_one(&self.database.readers).await?)
    }

    /// A library that was fetched when the mission started.
    pub async fn mission_library(&self, mission: &Mission, sha256: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let query = sqlx::query_scalar("SELECT content FROM mission_libraries WHERE mission_id = $1 AND sha256 = $2");
        Ok(query.bind(mission.id.as_str()).bind(sha256).fetch_optional(&self.database.readers).await?)
    }

    /// Notes the digest that a mission's build took when it was made again from its lock.
    pub async fn repin_mission(&self, mission: &Mission, build_digest: &str) -> Result<(), StoreError> {
        let update = sqlx::query("UPDATE missions SET build_digest = $1 WHERE id = $2");
        let mut connection = self.database.flushing_writer().await?;
        update.bind(build_digest).bind(mission.id.as_str()).execute(&mut *connection).await?;
        Ok(())
    }
}
