//! One zygote, replaced whenever it dies, and the idle sandboxes forked from it.

use std::{
    collections::VecDeque,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, Once, PoisonError},
    time::Duration,
};

use coilpen_sandbox::{Host, Launch, Rehearsal, Sandbox, Zygote};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    caches,
    error::{Error, Result, blocking},
    profile::Profile,
};

const START_PATIENCE: Duration = Duration::from_secs(300);
const FORK_PATIENCE: Duration = Duration::from_secs(30);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LAST_RETRY: Duration = Duration::from_secs(30);
/// A short run is over within this, and forking its replacement any sooner would take CPU time from it.
const REFILL_DELAY: Duration = Duration::from_millis(20);
/// For this long after the pool was found empty, demand is taken to be high, and new sandboxes skip their rehearsal.
const RUSH: Duration = Duration::from_millis(500);

/// How to make a pool's zygote.
pub(crate) struct Recipe {
    pub host: Host,
    pub profile: Profile,
    pub launch: Launch,
    /// Where the files that it offers are kept.
    pub caches: PathBuf,
}

#[derive(Clone)]
enum State {
    Starting,
    Ready(Arc<Zygote>),
    Failed(String),
}

#[derive(Default)]
struct Stock {
    idle: VecDeque<Sandbox>,
    last_miss: Option<Instant>,
}

pub(crate) struct Pool {
    recipe: Recipe,
    size: usize,
    state: watch::Sender<State>,
    stock: Mutex<Stock>,
    taken: Notify,
    started: Once,
    stop: CancellationToken,
}

impl Pool {
    /// Starts nothing until it is asked to.
    pub fn new(recipe: Recipe, size: usize, stop: CancellationToken) -> Arc<Self> {
        let (state, stock) = (watch::Sender::new(State::Starting), Mutex::default());
        Arc::new(Self { recipe, size, state, stock, taken: Notify::new(), started: Once::new(), stop })
    }

    fn stock(&self) -> MutexGuard<'_, Stock> {
        self.stock.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn start(self: &Arc<Self>) {
        self.started.call_once(|| {
            let pool = self.clone();
            tokio::spawn(async move {
                pool.stop.run_until_cancelled(pool.supervise()).await;
                pool.state.send_replace(State::Failed("the executor is stopping".into()));
                pool.stock().idle.clear();
            });
        });
    }

    pub fn is_ready(&self) -> bool {
        matches!(*self.state.borrow(), State::Ready(_))
    }

    /// Waits while the zygote starts.
    pub async fn zygote(self: &Arc<Self>) -> Result<Arc<Zygote>> {
        self.start();
        let mut states = self.state.subscribe();
        let settled = states.wait_for(|state| !matches!(state, State::Starting)).await.map(|state| state.clone());
        match settled {
            Ok(State::Ready(zygote)) => Ok(zygote),
            Ok(State::Failed(why)) => Err(Error::Other(why)),
            Ok(State::Starting) | Err(_) => Err(Error::Other("the zygote's pool has gone".into())),
        }
    }

    /// An idle sandbox, or else a new one.
    pub async fn take(self: &Arc<Self>) -> Result<Sandbox> {
        self.taken.notify_one();
        {
            let mut stock = self.stock();
            if let Some(sandbox) = stock.idle.pop_front() {
                return Ok(sandbox);
            }
            stock.last_miss = Some(Instant::now());
        }
        fork(&*self.zygote().await?, Rehearsal::Skip).await
    }

    /// Throws away the idle sandboxes. When one is found dead, whatever killed it has probably killed them all.
    pub fn discard_idle(&self) {
        self.stock().idle.clear();
        self.taken.notify_one();
    }

    async fn supervise(&self) {
        let profile = self.recipe.profile;
        let mut retry = FIRST_RETRY;
        loop {
            let began = Instant::now();
            match self.launch().await {
                Ok(zygote) => {
                    tracing::info!(?profile, seconds = began.elapsed().as_secs_f32(), "a zygote is ready");
                    let zygote = Arc::new(zygote);
                    self.state.send_replace(State::Ready(zygote.clone()));
                    tokio::select! {
                        () = zygote.died() => {}
                        () = self.keep_full(&zygote) => {}
                    }
                    tracing::warn!(?profile, "a zygote died, and is being replaced");
                    self.state.send_replace(State::Starting);
                    retry = FIRST_RETRY;
                }
                Err(error) => {
                    tracing::error!(?profile, %error, "a zygote did not start");
                    self.state.send_replace(State::Failed(error.to_string()));
                    retry = (retry * 2).min(LAST_RETRY);
                }
            }
            sleep(retry).await;
        }
    }

    async fn launch(&self) -> Result<Zygote> {
        let Recipe { host, profile, launch, caches } = &self.recipe;
        let late = |_| Error::Other(format!("a zygote had not loaded its libraries after {START_PATIENCE:?}"));
        let (zygote, warmed) = timeout(START_PATIENCE, Zygote::start(*host, launch.clone())).await.map_err(late)??;
        for problem in warmed.problems {
            tracing::warn!(?profile, problem, "a library was not preloaded");
        }
        for (name, contents) in warmed.caches {
            let folder = caches.clone();
            if let Err(error) = blocking(move || caches::keep(&folder, &name, contents)).await {
                tracing::warn!(%error, "a zygote's cache was not kept");
            }
        }
        Ok(zygote)
    }

    fn rushed(&self) -> bool {
        self.stock().last_miss.is_some_and(|miss| miss.elapsed() < RUSH)
    }

    async fn keep_full(&self, zygote: &Zygote) {
        loop {
            while self.stock().idle.len() < self.size {
                match fork(zygote, if self.rushed() { Rehearsal::Skip } else { Rehearsal::Run }).await {
                    Ok(sandbox) => self.stock().idle.push_back(sandbox),
                    Err(error) => {
                        tracing::warn!(%error, "a pool could not be refilled");
                        sleep(Duration::from_secs(1)).await;
                    }
                }
            }
            self.taken.notified().await;
            if !self.rushed() && !self.stock().idle.is_empty() {
                // A second run cuts the wait short.
                let _ = timeout(REFILL_DELAY, self.taken.notified()).await;
            }
        }
    }
}

async fn fork(zygote: &Zygote, rehearsal: Rehearsal) -> Result<Sandbox> {
    match timeout(FORK_PATIENCE, zygote.fork(rehearsal)).await {
        Ok(forked) => Ok(forked?),
        Err(_) => {
            zygote.kill();
            Err(Error::Other(format!("a zygote had not forked after {FORK_PATIENCE:?}, and was replaced")))
        }
    }
}
