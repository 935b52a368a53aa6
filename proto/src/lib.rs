//! The protobuf interfaces where Coilpen's services and clients meet, and the little that every user of them needs.

pub mod link;
pub mod location;
pub mod notebook;
pub mod status;
pub mod time;

pub use link::Link;

#[allow(missing_docs, clippy::all)]
mod coilpen {
    /// The public API.
    pub mod v1 {
        include!(concat!(env!("OUT_DIR"), "/coilpen.v1.rs"));
        include!(concat!(env!("OUT_DIR"), "/coilpen.v1.serde.rs"));
    }

    pub mod internal {
        /// What the services say to each other.
        pub mod v1 {
            include!(concat!(env!("OUT_DIR"), "/coilpen.internal.v1.rs"));
        }
    }
}

pub use coilpen::{internal::v1 as internal, v1};

impl std::fmt::Debug for internal::Secret {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Secret").field("name", &self.name).finish_non_exhaustive()
    }
}

/// The descriptors of the public API, with their comments, for reflection.
pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/public.binpb"));

/// The largest message that one service accepts from another. An outcome carries whole results, so this is far above
/// gRPC's default.
pub const MAX_INTERNAL_MESSAGE_BYTES: usize = 128 << 20;

/// The most code, or output, that the safety judge reads for one execution. It refuses anything longer.
pub const MAX_JUDGED_BYTES: usize = 2 << 20;

/// The ids of the preflight rules and runtime guards that a tenant's policy can turn off.
pub const OPTIONAL_RULES: &[&str] = &[
    "account_enum",
    "builtins_access",
    "descriptor_access",
    "dynamic_code_execution",
    "escape_probe",
    "fs_probe",
    "native_ffi",
    "process_spawn",
    "sandbox_introspection",
    "sensitive_file",
    "workspace_source_unreadable",
];
