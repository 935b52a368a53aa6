//! A project's page in the simple API. It is read as JSON or HTML, and written as JSON.

use std::collections::BTreeMap;

use html5gum::{Token, Tokenizer};
use pep508_rs::PackageName;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::Url;

pub const JSON: &str = "application/vnd.pypi.simple.v1+json";

/// What uv needs to know of a file.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct File {
    pub filename: String,
    pub url: String,
    pub hashes: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    requires_python: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    yanked: Option<Flag>,
    /// Whether its metadata is at the same URL, with `.metadata` added.
    #[serde(skip_serializing_if = "Option::is_none")]
    core_metadata: Option<Flag>,
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<u64>,
}

/// The API has these as a boolean, or as details that imply `true`.
#[derive(Deserialize, Serialize)]
#[serde(untagged)]
enum Flag {
    Plain(bool),
    Reason(String),
    Hashes(BTreeMap<String, String>),
}

impl File {
    pub fn at(url: &Url) -> Self {
        let last = url.path_segments().and_then(|mut segments| segments.next_back()).unwrap_or_default();
        let hash = url.fragment().and_then(|fragment| fragment.split_once('='));
        Self {
            filename: percent_decode_str(last).decode_utf8_lossy().into_owned(),
            url: url.to_string(),
            hashes: hash.map(|(algorithm, digits)| (algorithm.to_owned(), digits.to_owned())).into_iter().collect(),
            ..Self::default()
        }
    }

    /// Whether it has a plain name, which is that of one of the project's wheels or source archives.
    pub fn belongs_to(&self, project: &PackageName) -> bool {
        let name = &self.filename;
        let parts = if name.ends_with(".whl") { name.split_once('-') } else { name.rsplit_once('-') };
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-+!".contains(&byte))
            && parts.is_some_and(|(name, _)| name.parse().is_ok_and(|name: PackageName| name == *project))
    }
}

/// The files of a page that came from `url`, with their own URLs made absolute.
pub fn read_json(body: &[u8], url: &Url) -> serde_json::Result<Vec<File>> {
    #[derive(Deserialize)]
    struct Page {
        files: Vec<File>,
    }
    let Page { files } = serde_json::from_slice(body)?;
    Ok(files.into_iter().filter_map(|file| Some(File { url: url.join(&file.url).ok()?.into(), ..file })).collect())
}

/// Like [`read_json`].
pub fn read_html(body: &[u8], url: &Url) -> Vec<File> {
    let (mut base, mut files) = (url.clone(), Vec::new());
    for Ok(token) in Tokenizer::new(body) {
        let Token::StartTag(tag) = token else { continue };
        let attribute =
            |name: &str| tag.attributes.get(name.as_bytes()).map(|it| String::from_utf8_lossy(it).into_owned());
        let Some(target) = attribute("href").and_then(|href| base.join(&href).ok()) else { continue };
        match tag.name.as_slice() {
            b"base" => base = target,
            b"a" => files.push(File {
                requires_python: attribute("data-requires-python"),
                yanked: attribute("data-yanked").map(|_| Flag::Plain(true)),
                core_metadata: attribute("data-core-metadata").map(|value| Flag::Plain(value != "false")),
                ..File::at(&target)
            }),
            _ => {}
        }
    }
    files
}

pub fn write(project: &PackageName, files: &[File]) -> String {
    serde_json::json!({ "meta": { "api-version": "1.0" }, "name": project, "files": files }).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_of_a_page_say_the_same() {
        let url = Url::parse("https://index.test/simple/a-b/").unwrap();
        let html = br#"<base href="/f/"><A data-yanked href='a_b-1%2Bx-py3-none-any.whl?k=1&amp;l=2#sha256=00'
            data-requires-python="&gt;=3.9" data-core-metadata="true">x</a>"#;
        let json = br#"{"files": [{"filename": "a_b-1+x-py3-none-any.whl", "hashes": {"sha256": "00"}, "yanked": true,
            "url": "../../f/a_b-1%2Bx-py3-none-any.whl?k=1&l=2#sha256=00", "requires-python": ">=3.9",
            "core-metadata": true, "unknown": 1}]}"#;
        let (project, files) = ("A.B".parse().unwrap(), read_html(html, &url));
        assert_eq!(write(&project, &files), write(&project, &read_json(json, &url).unwrap()));
        assert!(files[0].belongs_to(&project) && !files[0].belongs_to(&"a".parse().unwrap()));
    }
}
