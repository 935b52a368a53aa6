//! Finds out what this host can enforce, by trying it.

use crate::{
    Identity, Jail, Tier,
    error::{Error, Result},
    helper_link::HelperLink,
    ruleset,
};

/// The confinement that this host was seen to give.
#[derive(Clone, Copy, Debug)]
pub struct Host {
    /// The tier of every sandbox.
    pub tier: Tier,
    /// Who sandboxes run as.
    pub identity: Identity,
    /// The Landlock ABI in use, or 0 for none.
    pub landlock_abi: u8,
}

impl Host {
    /// Builds a jail and a sandbox's namespaces, and throws them away. As root, sandboxes will run as `sandbox_uid`.
    pub async fn probe(tier: Option<Tier>, sandbox_uid: u32) -> Result<Self> {
        // ABI 1 forbids every rename between folders, which ordinary code needs.
        let landlock_abi = Some(ruleset::kernel_abi()).filter(|&abi| abi >= 2).unwrap_or(0);
        let tier = tier.unwrap_or(Tier::Namespaces);
        let host = Self { tier, identity: Identity::choose(sandbox_uid)?, landlock_abi };
        let trial = async { HelperLink::start(host, Jail::default()).await?.start_keeper().await };
        match trial.await {
            Ok(_) => Ok(host),
            Err(error) => Err(Error::new(
                "use the namespaces tier",
                format!(
                    "{error}. It needs Linux 5.12 or later with user namespaces allowed: check the sysctls \
                     user.max_user_namespaces and kernel.apparmor_restrict_unprivileged_userns, and in a container \
                     its seccomp profile"
                ),
            )),
        }
    }
}
