//! Finds out what this host can enforce, by trying it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    Identity, Jail, Tier,
    doctor::Examination,
    error::{Error, Result},
    helper_link::HelperLink,
    ruleset,
};

/// The operator's say in how sandboxes are confined.
#[derive(Clone, Copy, Debug)]
pub struct Wishes {
    /// The tier to use, in place of the strongest that the host gives.
    pub tier: Option<Tier>,
    /// The weakest tier to accept.
    pub minimum_tier: Tier,
    /// Act as if the kernel's Landlock ABI were no newer than this.
    pub max_landlock_abi: Option<u8>,
    /// Who sandboxes run as on the `namespaces` tier, when the executor is root.
    pub sandbox_uid: u32,
}

impl Wishes {
    pub(crate) fn accept(&self, tier: Tier) -> bool {
        tier >= self.minimum_tier && self.tier.is_none_or(|forced| forced == tier)
    }

    pub(crate) fn landlock_abi(&self) -> u8 {
        ruleset::kernel_abi().min(self.max_landlock_abi.unwrap_or(u8::MAX))
    }
}

/// The confinement that this host was seen to give.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Host {
    /// The tier of every sandbox.
    pub tier: Tier,
    /// Who sandboxes run as.
    pub identity: Identity,
    /// The Landlock ABI in use, or 0 for none.
    pub landlock_abi: u8,
}

impl Host {
    /// The strongest tier that works and is wished for. The error says how to fix the host.
    pub async fn probe(wishes: &Wishes) -> Result<Self> {
        Self::probe_as(wishes, None).await
    }

    /// With no `identity` given, root drops to the sandbox uid where the tier allows.
    pub(crate) async fn probe_as(wishes: &Wishes, identity: Option<Identity>) -> Result<Self> {
        for tier in Tier::ALL.into_iter().filter(|&tier| wishes.accept(tier)) {
            match Self::try_tier(tier, wishes, identity).await {
                Ok(host) => return Ok(host),
                Err(error) => tracing::info!(%tier, %error, "this tier is not available; `coilpen doctor` has the fix"),
            }
        }
        Err(Error::new("confine code on this host", format!("\n{}", Examination::of(wishes).await)))
    }

    /// Goes through each step that the tier needs of the kernel, and throws the result away.
    pub(crate) async fn try_tier(tier: Tier, wishes: &Wishes, identity: Option<Identity>) -> Result<Self> {
        let abi = wishes.landlock_abi();
        let host = match tier {
            // ABI 1 forbids every rename between folders, and here Landlock is only a second lock.
            Tier::Namespaces => {
                let landlock_abi = if abi >= 2 { abi } else { 0 };
                Self {
                    tier,
                    identity: identity.map_or_else(|| Identity::choose(wishes.sandbox_uid), Ok)?,
                    landlock_abi,
                }
            }
            Tier::Landlock if abi == 0 => return Err(Error::new("use Landlock", "it is not available")),
            // With no mounts to bring them within reach, another user could enter neither an interpreter under a home
            // folder nor the data folder. So root stays uid 0, and gives up every capability.
            Tier::Landlock => Self { tier, identity: Identity::Inherited, landlock_abi: abi },
        };
        let helper = HelperLink::start(host, Jail::default()).await?;
        helper.try_confinement().await?;
        helper.start_keeper().await?;
        Ok(host)
    }

    /// Where a sandbox finds the host's folder `on_host`, which a root of its own would have at `placed`.
    pub fn inside(&self, on_host: &Path, placed: &str) -> PathBuf {
        match self.tier {
            Tier::Namespaces => placed.into(),
            Tier::Landlock => on_host.into(),
        }
    }
}
