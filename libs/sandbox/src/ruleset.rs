//! The Landlock ruleset that a sandbox applies to itself at hand-over.

use std::{os::fd::OwnedFd, path::Path};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, Scope, make_bitflags,
};

use crate::error::{Error, Result, Step};

/// The newest ABI whose rights have been thought through here.
const NEWEST_ABI: u8 = 6;

/// The kernel's Landlock ABI, or 0 if it has none.
pub(crate) fn kernel_abi() -> u8 {
    const VERSION_QUERY: libc::c_uint = 1;
    // SAFETY: with this flag the kernel requires a null attribute pointer, and reads no memory.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0, VERSION_QUERY) };
    version.clamp(0, u8::MAX.into()) as u8
}

/// What may be done beneath a path.
#[derive(Clone, Copy)]
pub(crate) enum Grant {
    /// Read, list and execute.
    Read,
    /// Read and write a device.
    Device,
    /// Read, and make, change and remove files, folders, links and pipes. Never execute.
    Write,
}

impl Grant {
    fn rights(self) -> BitFlags<AccessFs> {
        match self {
            Self::Read => make_bitflags!(AccessFs::{ReadFile | ReadDir | Execute}),
            Self::Device => make_bitflags!(AccessFs::{ReadFile | WriteFile}),
            Self::Write => make_bitflags!(AccessFs::{
                ReadFile | ReadDir | WriteFile | Truncate | MakeReg | MakeDir | MakeSym | MakeFifo | MakeSock
                    | RemoveFile | RemoveDir | Refer
            }),
        }
    }
}

/// A ruleset in the making. It denies whatever it is not told to allow.
pub(crate) struct Rules {
    ruleset: RulesetCreated,
    abi: ABI,
}

impl Rules {
    pub fn new(abi: u8) -> Result<Self> {
        let abi = ABI::from(i32::from(abi.min(NEWEST_ABI)));
        let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        let mut ruleset = strict.handle_access(AccessFs::from_all(abi)).step("choose Landlock's rights")?;
        if !Scope::from_all(abi).is_empty() {
            ruleset = ruleset.scope(Scope::from_all(abi)).step("choose Landlock's scopes")?;
        }
        Ok(Self { ruleset: ruleset.create().step("create a Landlock ruleset")?, abi })
    }

    pub fn allow(&mut self, path: impl AsRef<Path>, grant: Grant) -> Result<()> {
        let target = PathFd::new(&path).step_on("open", &path)?;
        let rule = PathBeneath::new(target, grant.rights() & AccessFs::from_all(self.abi));
        (&mut self.ruleset).add_rule(rule).step_on("add a Landlock rule for", &path).map(drop)
    }

    pub fn finish(self) -> Result<OwnedFd> {
        Option::from(self.ruleset).ok_or_else(|| Error::new("create a Landlock ruleset", "the kernel has no Landlock"))
    }
}
