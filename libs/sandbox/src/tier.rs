//! The sets of kernel mechanisms that a sandbox can be built from.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// How a sandbox is confined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    /// Namespaces of its own and a read-only root, with seccomp, rlimits and, where the kernel has it, Landlock.
    Namespaces,
}

impl Tier {
    /// The name that settings and executions use.
    pub fn name(self) -> &'static str {
        match self {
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
        match name {
            "namespaces" => Ok(Self::Namespaces),
            _ => Err(format!("there is no tier called {name:?}; the only one is \"namespaces\"")),
        }
    }
}
