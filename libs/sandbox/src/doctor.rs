//! Says which tier this host gives, what is missing, and how to get it.

use std::{fmt, fs, path::Path};

use crate::{Host, Tier, Wishes, error::Result, ruleset};

/// The oldest kernel with every call that a tier makes: `mount_setattr` for one, and Landlock for the other.
const OLDEST_KERNEL: [(Tier, (u32, u32)); 2] = [(Tier::Namespaces, (5, 12)), (Tier::Landlock, (5, 13))];

/// What the host says about itself. It only chooses the advice: whether a tier works is found by trying it.
#[derive(Clone, Debug, Default)]
struct Clues {
    kernel: String,
    root: bool,
    container: bool,
    seccomp_filtered: bool,
    apparmor_restricts_namespaces: bool,
    unprivileged_namespaces_off: bool,
    no_namespaces_allowed: bool,
    kernel_landlock_abi: u8,
    landlock_switched_off: bool,
    ptrace_scope: u8,
    binary: String,
}

impl Clues {
    fn gather() -> Self {
        let read = |path: &str| fs::read_to_string(path).unwrap_or_default().trim().to_owned();
        let marks = ["/.dockerenv", "/run/.containerenv", "/var/run/secrets/kubernetes.io"];
        Self {
            kernel: read("/proc/sys/kernel/osrelease"),
            root: nix::unistd::geteuid().is_root(),
            container: marks.iter().any(|mark| Path::new(mark).exists())
                || std::env::var_os("KUBERNETES_SERVICE_HOST").is_some(),
            seccomp_filtered: read("/proc/self/status").lines().any(|line| line == "Seccomp:\t2"),
            apparmor_restricts_namespaces: read("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1",
            unprivileged_namespaces_off: read("/proc/sys/kernel/unprivileged_userns_clone") == "0",
            no_namespaces_allowed: read("/proc/sys/user/max_user_namespaces") == "0",
            kernel_landlock_abi: ruleset::kernel_abi(),
            landlock_switched_off: ruleset::switched_off(),
            ptrace_scope: read("/proc/sys/kernel/yama/ptrace_scope").parse().unwrap_or(0),
            binary: std::env::current_exe().unwrap_or_else(|_| "coilpen".into()).display().to_string(),
        }
    }

    fn kernel_is_before(&self, version: (u32, u32)) -> bool {
        let mut numbers = self.kernel.split(['.', '-']).map_while(|number| number.parse().ok());
        numbers.next().zip(numbers.next()).is_some_and(|running| running < version)
    }

    fn fix(&self, tier: Tier, wishes: &Wishes) -> String {
        if let Some((_, (major, minor))) =
            OLDEST_KERNEL.iter().find(|(of, at)| *of == tier && self.kernel_is_before(*at))
        {
            return format!("Move to Linux {major}.{minor} or later.");
        }
        match tier {
            Tier::Namespaces => self.namespaces_fix(),
            Tier::Landlock => self.landlock_fix(wishes),
        }
    }

    fn namespaces_fix(&self) -> String {
        if self.no_namespaces_allowed {
            "User namespaces are switched off. Run: sudo sysctl -w user.max_user_namespaces=65536".into()
        } else if self.container && self.seccomp_filtered {
            "The container's profiles forbid user namespaces. With Docker, add: --security-opt seccomp=unconfined \
             --security-opt apparmor=unconfined\nIn a pod, set seccompProfile.type and appArmorProfile.type to \
             Unconfined. No capability is needed."
                .into()
        } else if self.container {
            "The container may not mount. With Docker, add: --security-opt apparmor=unconfined\nIn a pod, set \
             appArmorProfile.type to Unconfined. As root, keep the capabilities SETUID, SETGID and SETFCAP."
                .into()
        } else if self.unprivileged_namespaces_off && !self.root {
            "Only root may make user namespaces. Run: sudo sysctl -w kernel.unprivileged_userns_clone=1".into()
        } else if self.apparmor_restricts_namespaces && !self.root {
            format!(
                "AppArmor keeps user namespaces from programs that have no profile. Run:\n\
                 echo 'abi <abi/4.0>, profile coilpen \"{}\" flags=(unconfined) {{ userns, }}' \
                 | sudo tee /etc/apparmor.d/coilpen\nsudo apparmor_parser -r /etc/apparmor.d/coilpen",
                self.binary
            )
        } else if self.seccomp_filtered {
            "A seccomp filter on this process forbids namespaces. In a systemd unit, set RestrictNamespaces=no, and \
             let SystemCallFilter allow @mount."
                .into()
        } else {
            "The kernel needs CONFIG_USER_NS, and no security module may forbid this process to make namespaces and \
             mount in them. It must not run in a chroot."
                .into()
        }
    }

    fn landlock_fix(&self, wishes: &Wishes) -> String {
        if wishes.max_landlock_abi == Some(0) {
            "The setting max_landlock_abi is 0. Raise it or remove it."
        } else if self.landlock_switched_off {
            "The kernel has Landlock and does not start it. Put `landlock,` at the front of the list in \
             /sys/kernel/security/lsm, add that list to the kernel's command line as `lsm=…`, and reboot."
        } else if self.kernel_landlock_abi == 0 && self.seccomp_filtered {
            "Either the kernel lacks Landlock, or this process's seccomp profile hides it. Allow the three landlock_* \
             calls, as the default profile of any current Docker does, or in a systemd unit @sandbox. gVisor has no \
             Landlock."
        } else if self.kernel_landlock_abi == 0 {
            "Use a kernel built with CONFIG_SECURITY_LANDLOCK."
        } else {
            "Coilpen must be able to install a seccomp filter with a listener. A process has only one, so it cannot run \
             under a runtime that intercepts system calls in that way."
        }
        .into()
    }

    /// What does not work on a host that does give the tier.
    fn shortcomings(&self, host: &Host) -> Vec<&'static str> {
        let (landlock, abi) = (host.tier == Tier::Landlock, host.landlock_abi);
        let notes = [
            (!landlock && abi == 0, "Landlock, a second lock on files, is not in use. It needs ABI 2 (Linux 5.19)."),
            (
                landlock && abi < 2,
                "Code cannot link a file into another folder, as Landlock ABI 1 cannot allow that safely, and moving one \
                 there copies it. Linux 5.19 lifts this.",
            ),
            (
                landlock && abi < 3,
                "Code cannot truncate a file by its path, as this Landlock ABI would not keep that to the workspace. \
                 Truncating an open file works. Linux 6.2 lifts this.",
            ),
            (
                landlock && (self.ptrace_scope > 2 || self.ptrace_scope == 2 && (self.container || !self.root)),
                "Code cannot change a file's mode or times, as the executor may not read which file is meant. Run: sudo \
                 sysctl -w kernel.yama.ptrace_scope=1",
            ),
            (
                landlock && self.root,
                "Sandboxes are uid 0 without any capability. Prefer to run Coilpen as a plain user.",
            ),
        ];
        notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect()
    }
}

/// The outcome of trying every tier. Its `Display` is the report.
pub struct Examination {
    wishes: Wishes,
    clues: Clues,
    trials: Vec<(Tier, Result<Host>)>,
}

impl Examination {
    /// Tries every tier, wished for or not.
    pub async fn of(wishes: &Wishes) -> Self {
        let mut trials = Vec::new();
        for tier in Tier::ALL {
            trials.push((tier, Host::try_tier(tier, wishes, None).await));
        }
        Self { wishes: *wishes, clues: Clues::gather(), trials }
    }

    /// What an executor with these wishes would use. `None` if it would refuse to start.
    pub fn chosen(&self) -> Option<Host> {
        self.trials.iter().filter(|(tier, _)| self.wishes.accept(*tier)).find_map(|(_, trial)| trial.clone().ok())
    }
}

impl fmt::Display for Examination {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { wishes, clues, trials } = self;
        let user = if clues.root { "as root" } else { "as a plain user" };
        let place = if clues.container { ", in a container" } else { "" };
        write!(out, "Linux {}, {user}{place}, with Landlock ABI {}", clues.kernel, clues.kernel_landlock_abi)?;
        if wishes.landlock_abi() < clues.kernel_landlock_abi {
            write!(out, " capped at {}", wishes.landlock_abi())?;
        }
        writeln!(out, ".\n")?;

        for (tier, trial) in trials {
            let ruled_out = if wishes.accept(*tier) { "" } else { " (ruled out by the settings)" };
            match trial {
                Ok(host) => {
                    writeln!(out, "{tier}: works{ruled_out}")?;
                    clues.shortcomings(host).iter().try_for_each(|note| writeln!(out, "  note: {note}"))?;
                }
                Err(error) => {
                    let fix = clues.fix(*tier, wishes).replace('\n', "\n       ");
                    writeln!(out, "{tier}: missing{ruled_out}\n  why: {error}\n  fix: {fix}")?;
                }
            }
        }
        match self.chosen() {
            Some(host) => write!(out, "\nCode runs on the {} tier.", host.tier),
            None => write!(out, "\nNo tier that the settings allow works here, and Coilpen has no unconfined mode."),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Identity;

    const WISHES: Wishes = Wishes { tier: None, minimum_tier: Tier::Landlock, max_landlock_abi: None, sandbox_uid: 1 };

    fn on(kernel: &str) -> Clues {
        Clues { kernel: kernel.into(), binary: "/opt/bin/coilpen".into(), ..Clues::default() }
    }

    #[test]
    fn each_common_host_gets_its_own_fix() {
        let ubuntu = Clues { apparmor_restricts_namespaces: true, ..on("6.8.0-31-generic") };
        let docker = Clues { container: true, seccomp_filtered: true, ..ubuntu.clone() };
        let cases = [
            (ubuntu, Tier::Namespaces, "profile coilpen \"/opt/bin/coilpen\" flags=(unconfined) { userns, }"),
            (docker.clone(), Tier::Namespaces, "--security-opt seccomp=unconfined"),
            (docker, Tier::Landlock, "landlock_*"),
            (Clues { no_namespaces_allowed: true, ..on("6.1.0") }, Tier::Namespaces, "user.max_user_namespaces="),
            (Clues { landlock_switched_off: true, ..on("6.1.0") }, Tier::Landlock, "lsm="),
            (on("5.4.0-150-generic"), Tier::Landlock, "Linux 5.13"),
        ];
        for (clues, tier, expected) in cases {
            let fix = clues.fix(tier, &WISHES);
            assert!(fix.contains(expected), "{fix}");
        }
    }

    #[test]
    fn an_old_landlock_abi_is_reported_with_what_it_costs() {
        let notes = |landlock_abi| {
            on("6.8.0").shortcomings(&Host { tier: Tier::Landlock, identity: Identity::Inherited, landlock_abi }).len()
        };
        assert_eq!([notes(1), notes(2), notes(3)], [2, 1, 0]);
    }
}
