//! Makes a session's sandbox.

use std::{net::TcpStream, sync::Arc};

use coilpen_proto::{
    internal::{Finished, PathAlias, Secret},
    status::{with_reason, with_retry},
    time, v1,
};
use coilpen_sandbox::{Limits, Resident, Sandbox, Shortfall, Streams, Tenure, WorkspaceAccess};
use tokio::{
    net::unix::pipe,
    sync::mpsc,
    time::{Duration, Instant, timeout},
};
use tonic::{Code, Status};
use uuid::Uuid;

use super::{
    Seat,
    desk::{Demise, Desk},
    frames::{Order, Wire, Wires},
    idle::DISK_LOOK_EVERY,
};
use crate::{
    Shared, aliases,
    disk::{Full, Meter},
    error::{Error, Result, blocking},
    job::{Cell, Job},
    masking::Masker,
    memory::Share,
    outcome, proxy,
    run::{HAND_OVER_ATTEMPTS, HAND_OVER_PATIENCE},
    workspace::Prepared,
    zygotes::Family,
};

const RETRY_DELAY: Duration = Duration::from_secs(5);

/// A session's sandbox, and all that lasts as long as it does.
pub(super) struct Live<'a> {
    pub link: Link,
    pub about: v1::Sandbox,
    pub prepared: Arc<Prepared>,
    pub share: Share<'a>,
    /// That of the last cell, or of the first that found no room, so that small additions add up.
    pub meter: Arc<Meter>,
    /// Whether the last cell found no room.
    pub was_full: bool,
    /// It is kept here, since no cell and no pause between two need last until a look.
    pub next_disk_look: Instant,
    /// Why it was made unable to write, if it was.
    pub full: Option<Full>,
    /// Those of its first job, which stay in force.
    pub limits: Limits,
    pub runtime_token: String,
    /// A variable may hold any secret that a cell has had.
    pub secrets: (Vec<Secret>, Masker),
    /// What was written between cells, for the next.
    pub backlog: [Vec<u8>; 2],
    pub idle_timeout: Duration,
    pub expiry: Instant,
    _seat: Seat,
    /// It keeps the build from being collected.
    _family: Arc<Family>,
}

/// The executor's hold on the processes.
pub(super) struct Link {
    pub resident: Resident,
    pub wires: Wires,
    pub pipes: [pipe::Receiver; 2],
    pub connections: mpsc::Receiver<TcpStream>,
    pub shortfalls: Vec<Shortfall>,
    /// Those that are rewritten in its output. Its home is shown as it is.
    pub aliases: Vec<PathAlias>,
    home: String,
}

/// Why a session got no sandbox.
pub(super) enum Unopened {
    TooMany(u64),
    Overloaded,
    Failed(Error),
}

impl From<Error> for Unopened {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

fn too_many(most: u64) -> String {
    format!("{most} of this tenant's sessions have a sandbox, which is the limit; delete one, or let one expire")
}

impl Unopened {
    pub fn outcome(&self) -> Finished {
        match self {
            Self::TooMany(most) => outcome::cell::over_limit(&too_many(*most)),
            Self::Overloaded => outcome::overloaded(),
            Self::Failed(error) => outcome::not_started(error),
        }
    }

    pub fn status(&self) -> Status {
        match self {
            Self::TooMany(most) => {
                with_retry(Code::ResourceExhausted, "TOO_MANY_SESSIONS", too_many(*most), RETRY_DELAY)
            }
            Self::Overloaded => {
                with_retry(Code::ResourceExhausted, "OVERLOADED", "the executor has no memory to spare", RETRY_DELAY)
            }
            Self::Failed(error) => {
                let code =
                    if matches!(error, Error::Environment(_)) { Code::FailedPrecondition } else { Code::Unavailable };
                with_reason(code, "SANDBOX_UNAVAILABLE", format!("no sandbox could be made: {error}"))
            }
        }
    }
}

impl<'a> Live<'a> {
    pub async fn open(
        shared: &'a Arc<Shared>,
        session: &'a str,
        job: &Arc<Job>,
        cell: &Cell,
    ) -> std::result::Result<Self, Unopened> {
        let seat = shared.sessions.seat(&job.tenant, cell.max_sessions).ok_or(Unopened::TooMany(cell.max_sessions))?;
        let family = shared.zygotes.family(&job.build_digest, &job.tenant, Tenure::Session).await?;
        let share = shared.memory.admit(session).await.ok_or(Unopened::Overloaded)?;
        let prepare = {
            let (shared, job) = (shared.clone(), job.clone());
            move || {
                let prepared = shared.workspaces.prepare(&job.tenant, &job.context)?;
                let meter = shared.disk.meter(&job, &prepared);
                Ok((meter.full(), Arc::new(meter), prepared))
            }
        };
        let (full, meter, prepared) = blocking(prepare).await?;
        let link = match Link::establish(shared, job, &family, &prepared, full).await {
            Ok(link) => link,
            Err(error) => {
                prepared.release().await;
                return Err(error.into());
            }
        };
        let about = v1::Sandbox {
            id: Uuid::now_v7().to_string(),
            is_new: true,
            replaced_because: String::new(),
            home: link.home.clone(),
            create_time: Some(time::now()),
            build_digest: job.build_digest.clone(),
        };
        Ok(Self {
            link,
            about,
            prepared: Arc::new(prepared),
            share,
            meter,
            was_full: false,
            next_disk_look: Instant::now() + DISK_LOOK_EVERY,
            full,
            limits: job.allowance.kernel,
            runtime_token: job.runtime_token.clone(),
            secrets: Default::default(),
            backlog: Default::default(),
            idle_timeout: cell.idle_timeout,
            expiry: Instant::now() + cell.max_lifetime,
            _seat: seat,
            _family: family,
        })
    }

    /// Returns once its processes are dead.
    pub async fn close(self, desk: &Desk, demise: Demise) {
        desk.bury(demise);
        self.link.resident.close().await;
        if let Some(prepared) = Arc::into_inner(self.prepared) {
            prepared.release().await;
        }
    }
}

impl Link {
    /// A sandbox may have died while idle. No code has run then, so another is tried.
    async fn establish(
        shared: &Shared,
        job: &Job,
        family: &Family,
        prepared: &Prepared,
        full: Option<Full>,
    ) -> Result<Self> {
        let mut attempt = 1;
        loop {
            let pool = family.pool_for_session().await;
            let aliases = aliases::of(&shared.host, family.paths(), &prepared.workspace, &job.environment);
            let hand_over = Self::hand_over(pool.take().await?, job, aliases, prepared, full);
            let late = |_| Error::Other("a sandbox did not open its session".into());
            match timeout(HAND_OVER_PATIENCE, hand_over).await.map_err(late)? {
                Err(error) if attempt < HAND_OVER_ATTEMPTS => tracing::debug!(%error, "trying another sandbox"),
                outcome => return outcome,
            }
            pool.discard_idle();
            attempt += 1;
        }
    }

    async fn hand_over(
        mut sandbox: Sandbox,
        job: &Job,
        mut aliases: Vec<PathAlias>,
        prepared: &Prepared,
        full: Option<Full>,
    ) -> Result<Self> {
        let (mut workspace, mut limits) = (prepared.workspace.clone(), job.allowance.kernel);
        if full.is_some() {
            (workspace.access, limits) = (WorkspaceAccess::Tidy, Limits { file_size_bytes: 0, ..limits });
        }
        let path_of =
            |shorthand| aliases.iter().find(|alias| alias.shorthand == shorthand).map(|alias| alias.path.clone());
        let [home, small_home] = [aliases::SCRATCH, aliases::HOME].map(|it| path_of(it).unwrap_or_default());
        // Libraries' own files would otherwise be listed among those that a cell changed.
        let variables = [
            ("HOME", home.clone()),
            ("XDG_CACHE_HOME", format!("{small_home}/.cache")),
            ("XDG_CONFIG_HOME", format!("{small_home}/.config")),
        ];
        let order = job.order(&aliases, &variables)?;
        aliases.retain(|alias| ![aliases::SCRATCH, aliases::HOME].contains(&alias.shorthand.as_str()));

        let (to_proxy, connections) = mpsc::channel(proxy::BACKLOG);
        let (streams, shortfalls) = sandbox.hand_over(workspace, &limits, Tenure::Session, to_proxy, &order).await?;
        let (resident, Streams { channel, stdout, stderr }) = (Resident::new(sandbox), streams);
        let (mut channel, (outputs, theirs)) = (Wire::new(channel), Wire::pair()?);
        if channel.send(&Order::Open, vec![theirs]).await.is_err() || channel.expect_ready().await.is_err() {
            let mut said = Vec::new();
            let _ =
                timeout(Duration::from_secs(1), tokio::io::AsyncReadExt::read_buf(&mut { stderr }, &mut said)).await;
            return Err(Error::Other(format!("a session's shell did not start: {}", String::from_utf8_lossy(&said))));
        }
        let (wires, pipes) = (Wires { channel, outputs }, [stdout, stderr]);
        Ok(Self { resident, wires, pipes, connections, shortfalls, aliases, home })
    }
}
