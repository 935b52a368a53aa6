//! Checks where an import is to come from. No error repeats the URL, which may hold a password.

use coilpen_proto::{internal::GitSource, v1::ImportRepositoryRequest};
use url::Url;

use crate::{
    error::{CallError, Field},
    fields::{check_length, label, not_negative},
};

const URL: Field = Field::Named("url", "INVALID_URL");
const REF: Field = Field::Named("ref", "INVALID_REF");
pub(super) const LOGIN: Field = Field::Named("the login", "INVALID_LOGIN");
const MAX_URL_BYTES: usize = 2048;

/// All but the password and the tenant's rules.
pub(crate) fn of(request: &ImportRepositoryRequest) -> Result<GitSource, CallError> {
    let username = match (request.username.as_str(), request.secret.as_str()) {
        ("", _) => "git".to_owned(),
        (_, "") => return Err(LOGIN.invalid("has a username and no secret")),
        (name, _) => label(LOGIN, name.to_owned())?,
    };
    Ok(GitSource {
        url: url(&request.url)?,
        r#ref: reference(&request.r#ref)?,
        depth: not_negative("depth", request.depth.into())? as u32,
        username,
        ..GitSource::default()
    })
}

/// In its normal form, which leaves git and curl no other way to read it.
fn url(text: &str) -> Result<String, CallError> {
    if text.len() > MAX_URL_BYTES {
        return Err(URL.invalid(format!("is longer than {MAX_URL_BYTES} bytes")));
    }
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| URL.invalid("must be an http:// or https:// URL; SSH and paths cannot be imported"))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(URL.invalid("holds a login; save the password in the vault, and name it in `secret`"));
    }
    if url.query().is_some() || url.fragment().is_some() {
        return Err(URL.invalid("has a query or a fragment; name a branch in `ref`, and a token in `secret`"));
    }
    Ok(url.into())
}

/// Git would take the rest as an option, a refspec, a pattern or an expression.
fn reference(text: &str) -> Result<String, CallError> {
    check_length(REF, text)?;
    let is_special = |character: char| character.is_control() || " ~^:?*[\\".contains(character);
    if text.starts_with(['-', '+']) || text.contains(is_special) || text.contains("..") || text.contains("@{") {
        return Err(REF.invalid(format!("is {text:?}, which is not the name of a branch, a tag or a commit")));
    }
    Ok(text.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_web_address_is_a_source_and_no_error_repeats_it() {
        assert_eq!(url(" HTTPS://Git.Example:443/a b.git\n").unwrap(), "https://git.example/a%20b.git");
        for text in [
            "",
            "/srv/hunter2",
            "file:///hunter2",
            "ext::hunter2",
            "git@git.example:hunter2",
            "--upload-pack=hunter2",
            "https://me:hunter2@git.example/a",
            "https://git.example/a?token=hunter2",
        ] {
            assert!(!url(text).unwrap_err().to_string().contains("hunter2"), "{text}");
        }
    }

    #[test]
    fn a_ref_is_a_name_and_nothing_more() {
        for text in ["", "main", "feature/größe", "v1.0+2", "refs/pull/7/head", "0a1b2c3"] {
            assert_eq!(reference(text).unwrap(), text);
        }
        for text in ["-b", "+main", "a:b", "main~1", "a..b", "a b", "refs/*", "@{-1}", "a\0"] {
            assert!(reference(text).is_err(), "{text}");
        }
    }
}
