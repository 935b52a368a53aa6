//! The sets of kernel mechanisms that a sandbox can be built from.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// How a sandbox is confined. A greater tier is a stronger one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    /// Landlock, seccomp and rlimits, in the executor's own namespaces. It needs no privilege at all.
    Landlock,
    /// Namespaces of its own and a read-only root, with seccomp, rlimits and, where the kernel has it, Landlock.
    Namespaces,
}

impl Tier {
    /// Every tier, from the strongest.
    pub const ALL: [Self; 2] = [Self::Namespaces, Self::Landlock];

    /// The name that settings and executions use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Landlock => "landlock",
            Self::Namespaces => "namespaces",
        }
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Tier {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|tier| tier.name() == name);
        found.ok_or_else(|| format!("there is no tier called {name:?}; choose \"namespaces\" or \"landlock\""))
    }
}
