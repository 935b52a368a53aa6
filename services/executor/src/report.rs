//! Reads a sandbox's account of its run. The code can write to the same channel, so none of it is trusted: it is
//! bounded and checked here, and can claim nothing that the code could not have brought about anyway.

use serde::{Deserialize, de::IgnoredAny};
use tokio::io::{AsyncRead, AsyncReadExt, BufReader};

/// Written before the first line of the code runs, so the code cannot get in ahead of it.
const CODE_BEGINS: u8 = b'B';
const REPORT: u8 = b'E';
const SUMMARY_BYTES: u64 = 400 << 10;
/// Checking more than this would hold up a runtime thread.
const INLINE_CHECK_BYTES: u64 = 256 << 10;

#[derive(Debug)]
pub(crate) struct Report {
    pub summary: Summary,
    pub result_json: String,
    pub variables_json: String,
}

/// What `run.py` says of the run.
#[derive(Debug, Default, Deserialize)]
pub(crate) struct Summary {
    pub ending: Ending,
    pub exit_code: i32,
    pub error: Option<Exception>,
    pub limit: Option<Limit>,
    pub errno: Option<i32>,
    pub skipped: Vec<(String, String)>,
    pub non_finite: bool,
    #[serde(default)]
    pub index_dropped: bool,
    /// Where a syntax error is.
    pub line: Option<i32>,
    pub text: Option<String>,
    #[serde(default)]
    pub violations: Vec<Violation>,
    /// Whether the first of `violations` is what ended the run.
    #[serde(default)]
    pub died_of_guard: bool,
    /// Why the way that a check ended says nothing of what it checks.
    pub inconclusive: Option<String>,
}

/// A call that a runtime guard refused.
#[derive(Debug, Deserialize)]
pub(crate) struct Violation {
    pub rule: Rule,
    pub reason: String,
    pub advice: String,
    pub line: u32,
    pub text: String,
}

/// The rules that `refusals.py` has. Code cannot put any other into its record.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Rule {
    WorkspaceSourceUnreadable,
    DynamicCodeExecution,
    SensitiveFile,
    FsProbe,
    DescriptorAccess,
}

impl Rule {
    pub fn id(self) -> &'static str {
        match self {
            Self::WorkspaceSourceUnreadable => "workspace_source_unreadable",
            Self::DynamicCodeExecution => "dynamic_code_execution",
            Self::SensitiveFile => "sensitive_file",
            Self::FsProbe => "fs_probe",
            Self::DescriptorAccess => "descriptor_access",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    #[default]
    Completed,
    Raised,
    Exited,
    ExportFailed,
    Syntax,
    /// A library or a variable could not be bound, so the code never began.
    Unprepared,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Exception {
    #[serde(rename = "type")]
    pub class: String,
    pub message: String,
    pub traceback: String,
}

/// The limit behind an exception.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Limit {
    Memory,
    FileSize,
    OpenFiles,
    Tasks,
    Disk,
    ResultSize,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Unreadable {
    /// The channel closed first.
    Missing,
    /// Something else was written to it.
    Garbled(String),
}

/// Reads the two marks and three lengths, then the summary, the result and the variables.
pub(crate) async fn read(channel: impl AsyncRead + Unpin, result_bytes: u64) -> Result<Report, Unreadable> {
    let mut channel = BufReader::new(channel);
    let mut mark = channel.read_u8().await.map_err(|_| Unreadable::Missing)?;
    let begun = mark == CODE_BEGINS;
    if begun {
        mark = channel.read_u8().await.map_err(|_| Unreadable::Missing)?;
    }
    if mark != REPORT {
        return Err(Unreadable::Garbled("it does not begin as a report does".into()));
    }
    let mut lengths = [0; 3];
    for length in &mut lengths {
        *length = channel.read_u64_le().await.map_err(|_| Unreadable::Missing)?;
    }
    if lengths.iter().zip([SUMMARY_BYTES, result_bytes, result_bytes]).any(|(&length, most)| length > most) {
        return Err(Unreadable::Garbled("a part of it is too long".into()));
    }
    let mut parts = [const { Vec::new() }; 3];
    for (part, length) in parts.iter_mut().zip(lengths) {
        if (&mut channel).take(length).read_to_end(part).await.ok() != Some(length as usize) {
            return Err(Unreadable::Missing);
        }
    }
    let checked = if lengths.iter().sum::<u64>() <= INLINE_CHECK_BYTES {
        check(parts)
    } else {
        tokio::task::spawn_blocking(|| check(parts)).await.unwrap_or_else(|error| Err(error.to_string()))
    };
    match checked.map_err(Unreadable::Garbled)? {
        report if begun && matches!(report.summary.ending, Ending::Syntax | Ending::Unprepared) => {
            Err(Unreadable::Garbled("it says that the code never began".into()))
        }
        report => Ok(report),
    }
}

fn check([summary, result, variables]: [Vec<u8>; 3]) -> Result<Report, String> {
    let summary = serde_json::from_slice(&summary).map_err(|_| "its summary is malformed")?;
    if variables.first().is_some_and(|&first| first != b'{') {
        return Err("its variables are no JSON object".into());
    }
    Ok(Report { summary, result_json: json_text(result)?, variables_json: json_text(variables)? })
}

fn json_text(bytes: Vec<u8>) -> Result<String, String> {
    let text = String::from_utf8(bytes).map_err(|_| "a value is not UTF-8")?;
    // Ignoring a value checks its grammar without recursion, and without rounding any number.
    if !text.is_empty() && serde_json::from_str::<IgnoredAny>(&text).is_err() {
        return Err("a value is not JSON".into());
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    const COMPLETED: &str = r#"{"ending":"completed","exit_code":0,"skipped":[],"non_finite":false}"#;

    fn framed(parts: [&[u8]; 3]) -> Vec<u8> {
        let lengths = parts.iter().flat_map(|part| (part.len() as u64).to_le_bytes());
        [CODE_BEGINS, REPORT].into_iter().chain(lengths).chain(parts.concat()).collect()
    }

    #[tokio::test]
    async fn deep_values_and_huge_integers_pass_unchanged() {
        let value = format!("{}{}{}", "[".repeat(5000), "9".repeat(5000), "]".repeat(5000));
        let report = read(&*framed([COMPLETED.as_bytes(), value.as_bytes(), b""]), 1 << 20).await.unwrap();
        assert_eq!(report.result_json, value);
    }

    #[tokio::test]
    async fn a_report_that_is_cut_short_is_missing() {
        let whole = framed([COMPLETED.as_bytes(), b"12", b"{}"]);
        for length in 0..whole.len() {
            assert_eq!(read(&whole[..length], 100).await.unwrap_err(), Unreadable::Missing);
        }
    }

    #[tokio::test]
    async fn anything_but_bounded_json_is_garbled() {
        let summary = COMPLETED.as_bytes();
        let invented = r#"{"violations":[{"rule":"mine","reason":"","advice":"","line":1,"text":""}],"#;
        let reports = [
            framed([COMPLETED.replacen('{', invented, 1).as_bytes(), b"", b""]),
            framed([b"{}", b"", b""]),
            framed([summary, b"{", b""]),
            framed([summary, b"\"\xff\"", b""]),
            framed([summary, b"", b"[]"]),
            framed([summary, &[b'1'; 101], b""]),
            framed([COMPLETED.replace("completed", "syntax").as_bytes(), b"", b""]),
            vec![0xff; 24],
        ];
        for report in reports {
            assert!(matches!(read(&*report, 100).await, Err(Unreadable::Garbled(_))));
        }
    }
}
