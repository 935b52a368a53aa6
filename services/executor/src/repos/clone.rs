//! Clones a repository into a stage, through the proxy, within a time and a size.

use std::{
    convert::Infallible,
    env,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use coilpen_egress::Purpose;
use coilpen_proto::{internal::GitSource, v1::Destination};
use tokio::sync::mpsc;
use url::Url;

use super::{
    error::RepoError,
    git::{Complaint, Git, NO_CONVERSIONS, pair},
    head::is_object_id,
    stage_with_git,
    staging::Stage,
};
use crate::{Shared, error::blocking, interpreter::ca_bundle, proxy, workspace::Owner};

/// The clone's name in its stage.
pub(crate) const CLONE: &str = "repository";
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// `printf` is built into the shell, so the password is never an argument.
const CREDENTIAL_HELPER: &str = r#"!f() { printf 'username=%s\npassword=%s\n' "$LOGIN_NAME" "$LOGIN_SECRET"; }; f"#;

/// Says whether what a folder holds would fit in the workspace. It blocks.
pub(crate) type Fits = Arc<dyn Fn(&Path) -> Result<(), RepoError> + Send + Sync>;

pub(crate) struct Cloning<'a> {
    pub tenant: &'a str,
    pub source: &'a GitSource,
    pub owner: Owner,
    pub timeout: Duration,
    pub fits: Fits,
}

impl Cloning<'_> {
    /// Returns a stage that holds [`CLONE`], with no process left in it. The destinations are to be audited either way.
    pub async fn run(&self, shared: &Shared) -> (Result<Stage, RepoError>, Vec<Destination>) {
        let heard = Arc::new(Mutex::new(Vec::<Destination>::new()));
        let hears = heard.clone();
        let hear = move |destination| hears.lock().unwrap_or_else(PoisonError::into_inner).push(destination);
        let (connections, mut arrivals) = mpsc::channel(proxy::BACKLOG);
        let rules = self.source.network.clone().unwrap_or_default();
        let work = async {
            let _turn = shared.repos.turns.take(self.tenant).await;
            let files = vec![("template/info/attributes", NO_CONVERSIONS)];
            let (stage, mut git) = stage_with_git(shared, self.owner, files).await?;
            git.connections = Some(connections);
            self.equip(&mut git).await?;
            tokio::select! {
                cloned = self.clone_with(&git) => cloned?,
                Err(error) = self.watch_size(stage.folder()) => return Err(error),
            }
            self.check_size(stage.folder()).await.map(|()| stage)
        };
        let outcome = tokio::select! {
            outcome = tokio::time::timeout(self.timeout, work) => outcome.unwrap_or(Err(RepoError::TimedOut(self.timeout))),
            never = shared.proxy.serve_task(&rules, Purpose::Git, &mut arrivals, hear) => match never {},
        };

        let destinations = std::mem::take(&mut *heard.lock().unwrap_or_else(PoisonError::into_inner));
        // Git knows only that a proxy said no.
        let outcome = match (outcome, destinations.iter().find(|it| !it.blocked_rule.is_empty())) {
            (Err(_), Some(it)) if it.blocked_rule == coilpen_egress::Rule::Unresolved.name() => {
                Err(RepoError::CloneFailed(it.reason.clone()))
            }
            (Err(_), Some(refused)) => Err(RepoError::Refused(refused.reason.clone())),
            (outcome, _) => outcome,
        };
        (outcome, destinations)
    }

    async fn equip(&self, git: &mut Git) -> Result<(), RepoError> {
        git.variables.extend(proxy::variables().into_iter().map(|(name, value)| (name.to_owned(), value)));
        let named = || Path::new(&env::var_os("SSL_CERT_FILE")?).canonicalize().ok();
        if let Some(authorities) = blocking(move || Ok(named().or_else(ca_bundle))).await? {
            git.variables.push(pair(("GIT_SSL_CAINFO", &authorities.to_string_lossy())));
            git.readable.push(authorities);
        }
        if let Some(password) = &self.source.password {
            let url = Url::parse(&self.source.url).map_err(|error| RepoError::CloneFailed(error.to_string()))?;
            // A helper and not a header, which git would go on sending after a redirect to another host.
            let key = format!("credential.{}.helper", url.origin().ascii_serialization());
            git.settings.push(pair((&key, CREDENTIAL_HELPER)));
            git.variables.extend([("LOGIN_NAME", &*self.source.username), ("LOGIN_SECRET", &password.value)].map(pair));
        }
        Ok(())
    }

    async fn clone_with(&self, git: &Git) -> Result<(), RepoError> {
        let GitSource { url, r#ref: wanted, depth, .. } = self.source;
        let depth = (*depth > 0).then(|| format!("--depth={depth}"));
        let mut clone = vec!["clone", "--quiet", "--template=template", "--no-recurse-submodules"];
        clone.extend(depth.as_deref());
        if !wanted.is_empty() {
            clone.extend(["--no-checkout", "--no-single-branch"]);
        }
        let failed = |complaint| RepoError::CloneFailed(self.masked(complaint));
        git.run(&[&clone[..], &["--", url, CLONE]].concat(), |_| {}).await?.map_err(failed)?;
        if wanted.is_empty() {
            return Ok(());
        }

        let in_clone = async |words: &[&str]| git.run(&[&["-C", CLONE], words].concat(), |_| {}).await;
        // Without the suffix, a source could stand in for a commit with a branch of the same name.
        let pinned = is_object_id(wanted).then(|| format!("{wanted}^{{commit}}"));
        if in_clone(&["checkout", "--quiet", "--force", pinned.as_ref().unwrap_or(wanted), "--"]).await?.is_ok() {
            return Ok(());
        }
        // A clone brings only branches and tags, and only as deep as it was told.
        let mut fetch = vec!["fetch", "--quiet", "--no-recurse-submodules"];
        fetch.extend(depth.as_deref().into_iter().chain(["origin", wanted]));
        let missing = |complaint| RepoError::NoSuchRef(wanted.clone(), self.masked(complaint));
        in_clone(&fetch).await?.map_err(missing)?;
        let fetched = pinned.as_deref().unwrap_or("FETCH_HEAD");
        in_clone(&["checkout", "--quiet", "--force", fetched, "--"]).await?.map_err(failed)
    }

    /// Git repeats what a server says, and a server may repeat what it was sent.
    fn masked(&self, Complaint(text): Complaint) -> String {
        let text = if text.contains("terminal prompts disabled") {
            "the source asks for a login; name a secret, which is offered to the URL's own origin only".to_owned()
        } else {
            text
        };
        let Some(password) = &self.source.password else { return text };
        let basic = STANDARD.encode(format!("{}:{}", self.source.username, password.value));
        text.replace(&basic, "***").replace(&password.value, "***")
    }

    async fn check_size(&self, stage: PathBuf) -> Result<(), RepoError> {
        let fits = self.fits.clone();
        blocking(move || Ok(fits(&stage))).await?
    }

    async fn watch_size(&self, stage: PathBuf) -> Result<Infallible, RepoError> {
        loop {
            let began = Instant::now();
            self.check_size(stage.clone()).await?;
            tokio::time::sleep(LOOK_EVERY.max(began.elapsed())).await;
        }
    }
}
