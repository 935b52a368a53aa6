//! The names in a `ContentRef`: `executions/ID/PART`.

use coilpen_proto::v1;
use coilpen_store::ExecutionId;

/// What can be read of an execution by reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Code,
    Stdout,
    Stderr,
    Result,
    Variables,
}

impl Part {
    const ALL: [Self; 5] = [Self::Code, Self::Stdout, Self::Stderr, Self::Result, Self::Variables];

    fn name_and_type(self) -> (&'static str, &'static str) {
        match self {
            Self::Code => ("code", "text/x-python"),
            Self::Stdout => ("stdout", "application/octet-stream"),
            Self::Stderr => ("stderr", "application/octet-stream"),
            Self::Result => ("result", "application/json"),
            Self::Variables => ("variables", "application/json"),
        }
    }

    pub(super) fn reference(self, id: &ExecutionId, size_bytes: i64) -> v1::ContentRef {
        let (name, mime_type) = self.name_and_type();
        v1::ContentRef { name: format!("executions/{id}/{name}"), size_bytes, mime_type: mime_type.to_owned() }
    }
}

pub(crate) fn parse_content_name(name: &str) -> Option<(ExecutionId, Part)> {
    let (id, part) = name.strip_prefix("executions/")?.split_once('/')?;
    Some((ExecutionId::parse(id)?, Part::ALL.into_iter().find(|known| known.name_and_type().0 == part)?))
}
