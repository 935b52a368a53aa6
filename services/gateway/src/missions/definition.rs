//! Checks a blueprint, and puts it in its normal form. Each error says where in the blueprint it is.

use std::collections::HashSet;

use coilpen_proto::{location::check_repo_id, time, v1};
use prost::Message;

use super::inputs;
use crate::{
    environments::EnvName,
    error::{CallError, Field},
    tenancy::{LONGEST_TIMEOUT, SHORTEST_TIMEOUT},
};

pub(super) const BLUEPRINT: Field = Field::Named("the blueprint", "INVALID_BLUEPRINT");
const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except \
                        finally for from global if import in is lambda nonlocal not or pass raise return try while \
                        with yield";
const MAX_BYTES: usize = 64 << 10;
const MAX_FILES: usize = 128;
const MAX_LIBRARIES: usize = 16;
/// With the limit on libraries, it keeps a page of provenance records within 4 MiB.
const MAX_PATH_BYTES: usize = 512;

/// The end of a sentence about some part of a blueprint.
type Problem = String;

pub(super) fn check(mut blueprint: v1::Blueprint) -> Result<v1::Blueprint, CallError> {
    (blueprint.create_time, blueprint.update_time) = (None, None);
    blueprint.environment = EnvName::refer(&blueprint.environment)?.as_str().to_owned();
    check_whole(&mut blueprint).map_err(|problem| BLUEPRINT.invalid(problem))?;
    Ok(blueprint)
}

fn check_whole(blueprint: &mut v1::Blueprint) -> Result<(), Problem> {
    let bytes = blueprint.encoded_len();
    require(bytes <= MAX_BYTES, || format!("takes {bytes} bytes, and the limit is {} KiB", MAX_BYTES >> 10))?;
    check_name(&blueprint.name)?;
    require(!blueprint.phases.is_empty(), || "has no phases".into())?;
    let checks = blueprint.phases.iter().flat_map(|phase| &phase.required_checks);
    let files: usize = checks.map(|check| 1 + check.libraries.len()).sum();
    require(files <= MAX_FILES, || format!("names {files} scripts and libraries, and the limit is {MAX_FILES}"))?;
    each("input", &mut blueprint.inputs, |input| &input.name, |input| inputs::check_declaration(input))?;
    let check_phase = |phase: &mut v1::Phase| each("check", &mut phase.required_checks, |it| &it.name, check_script);
    each("phase", &mut blueprint.phases, |phase| &phase.name, check_phase)
}

fn each<T>(
    noun: &str,
    parts: &mut [T],
    name_of: fn(&T) -> &String,
    check: impl Fn(&mut T) -> Result<(), Problem>,
) -> Result<(), Problem> {
    let mut seen = HashSet::new();
    for part in parts {
        let name = name_of(part).clone();
        let checked = check_name(&name).and_then(|()| check(part));
        checked.map_err(|problem| format!("has the {noun} {name:?}, which {problem}"))?;
        require(seen.insert(name.clone()), || format!("has the {noun} {name:?} twice"))?;
    }
    Ok(())
}

fn check_script(check: &mut v1::RequiredCheck) -> Result<(), Problem> {
    check_path("script_path", &mut check.script_path)?;
    check_sha256(&mut check.sha256)?;
    let code = check.expected_exit_code;
    require((0..=255).contains(&code), || format!("expects the exit code {code}; a process exits with 0 to 255"))?;
    let is_in_range = |timeout| (SHORTEST_TIMEOUT..=LONGEST_TIMEOUT).contains(&time::to_std(timeout));
    require(check.timeout.is_none_or(is_in_range), || {
        format!("needs a timeout from {SHORTEST_TIMEOUT:?} to {LONGEST_TIMEOUT:?}, or none")
    })?;
    require(check.libraries.len() <= MAX_LIBRARIES, || format!("has more than {MAX_LIBRARIES} libraries"))?;
    each("library", &mut check.libraries, |library| &library.name, check_library)
}

fn check_library(library: &mut v1::CheckLibrary) -> Result<(), Problem> {
    let name = library.name.as_str();
    let is_identifier = !name.contains(['.', '-']) && !name.starts_with(|first: char| first.is_ascii_digit());
    require(is_identifier && !KEYWORDS.split(' ').any(|keyword| keyword == name), || {
        "needs a name that `import` takes, with no dots".into()
    })?;
    let is_ours = ["genesis", "genesis_sdk", "__main__"].contains(&name) || name.starts_with("coilpen_");
    require(!is_ours, || "has a name that Coilpen's own modules use".into())?;
    check_path("path", &mut library.path)?;
    check_sha256(&mut library.sha256)?;
    if library.source.is_empty() {
        return require(library.commit.is_empty(), || "has a commit and no source".into());
    }
    check_repo_id(&library.source).map_err(|problem| format!("has a source whose name {problem}"))?;
    require(is_digest(&mut library.commit, &[40, 64]), || {
        "needs the full id of a commit of its source; a branch or a tag can move".into()
    })
}

fn check_name(name: &str) -> Result<(), Problem> {
    check_repo_id(name).map_err(|problem| format!("has a name that {problem}"))
}

fn check_path(field: &str, path: &mut String) -> Result<(), Problem> {
    let is_plain = path.len() <= MAX_PATH_BYTES && !path.contains(char::is_control);
    require(is_plain, || format!("has a {field} of more than {MAX_PATH_BYTES} bytes, or with a control character"))?;
    let location = v1::WorkspacePath { path: path.clone(), ..Default::default() };
    location.check()?;
    *path = location.names().collect::<Vec<_>>().join("/");
    require(!path.is_empty(), || format!("has no {field}"))
}

fn check_sha256(sha256: &mut str) -> Result<(), Problem> {
    require(is_digest(sha256, &[0, 64]), || "has a sha256 that is not 64 hex digits".into())
}

/// It also puts the text in lower case.
fn is_digest(text: &mut str, lengths: &[usize]) -> bool {
    text.make_ascii_lowercase();
    lengths.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn require(holds: bool, problem: impl FnOnce() -> Problem) -> Result<(), Problem> {
    if holds { Ok(()) } else { Err(problem()) }
}
