//! Identifiers. Each is a version 7 UUID, so that new rows land at the end of their index.

use std::fmt;

use uuid::Uuid;

pub(crate) fn fresh() -> String {
    Uuid::now_v7().to_string()
}

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub(crate) String);

        impl $name {
            /// One that has never been used.
            pub fn generate() -> Self {
                Self(fresh())
            }

            /// `None` for text that cannot be an id.
            pub fn parse(text: &str) -> Option<Self> {
                Uuid::try_parse(text).ok().map(|id| Self(id.to_string()))
            }

            /// Its text: hex digits and hyphens.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(&self.0)
            }
        }
    };
}

id! {
    /// Names a tenant.
    TenantId
}
id! {
    /// Names a token without revealing it.
    TokenId
}
id! {
    /// Names an execution, across all tenants.
    ExecutionId
}
id! {
    /// Names an environment for its whole life, and no later one that takes its name.
    EnvironmentId
}
id! {
    /// Names a session, across all tenants.
    SessionId
}
id! {
    /// Names a mission, across all tenants.
    MissionId
}
