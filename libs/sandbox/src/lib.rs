//! Kernel confinement for zygotes and sandboxes. All of Coilpen's `unsafe` code is in this crate.
//!
//! ```text
//! executor ── helper ─┬─ zygote ── sandbox, sandbox, …
//!                     └─ keeper, keeper, …    (one for each sandbox, on the namespaces tier)
//! ```
//!
//! [`Zygote`] and [`Sandbox`] are the executor's handles. The [`helper`] module is the other side: a single-threaded
//! process, because a threaded one may not change its namespaces.

mod channel;
mod doctor;
mod error;
mod exits;
mod footprint;
mod group;
pub mod helper;
mod helper_link;
mod identity;
pub mod layout;
mod limits;
mod probe;
mod process;
mod protocol;
mod removal;
mod resident;
mod ruleset;
mod sandbox;
mod seccomp;
pub mod socket;
mod supervisor;
mod system;
mod task;
mod tier;
mod zygote;

pub use doctor::Examination;
pub use error::Error;
pub use exits::{Ending, Exit};
pub use footprint::Footprint;
pub use group::{Group, Holding};
pub use identity::Identity;
pub use limits::{Limits, Shortfall};
pub use probe::{Host, Wishes};
pub use process::Usage;
pub use protocol::{Jail, Tenure, Workspace, WorkspaceAccess};
pub use removal::{reclaim, remove_tree};
pub use resident::{Checkpoint, Resident};
pub use sandbox::{Sandbox, Streams};
pub use supervisor::{Reason, Refusal};
pub use system::system_paths;
pub use task::{Task, TaskHost};
pub use tier::Tier;
pub use zygote::{Launch, Rehearsal, Warmed, Zygote};
