//! Takes the host's paths and the indexes' addresses out of what a tenant reads.

use std::{path::Path, sync::LazyLock};

use regex::{Captures, Regex};

/// A URL goes whole, since a token may be in its path or its query as well as before its host.
static URL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[A-Za-z][A-Za-z0-9+.-]*://\S*[^\s`'").,:]"#));
/// An absolute path, or one that uv has made relative to its working folder. The second group is its last part.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(^|[\s`'"(\[=:,]|-[IL])(?:(?:/|[^\s`'"]*(?:\.staging-|uv-caches))(?:[^\s`'"]*/)?)([^\s`'"/]+)"#)
});

#[expect(clippy::unwrap_used, reason = "the patterns are constants, and the tests use them")]
fn pattern(text: &str) -> Regex {
    Regex::new(text).unwrap()
}

/// Cuts each URL down to its scheme and host, which is as much as the operator's log may hold.
pub fn origins_only(text: &str) -> String {
    let origin = |url: &Captures| match reqwest::Url::parse(&url[0]) {
        Ok(url) => format!("{}/…", url.origin().ascii_serialization()),
        Err(_) => "<URL>".to_owned(),
    };
    URL.replace_all(text, origin).into_owned()
}

#[derive(Clone, Debug)]
pub struct Redaction {
    /// Known in full, since a space in one would end the match of a pattern.
    folders: Vec<String>,
}

impl Redaction {
    pub fn new<'a>(folders: impl IntoIterator<Item = &'a Path>) -> Self {
        let folders = folders.into_iter().filter(|folder| folder.parent().is_some());
        Self { folders: folders.map(|folder| format!("{}/", folder.display())).collect() }
    }

    pub fn apply(&self, text: &str) -> String {
        let text = text.replace(|letter: char| letter.is_control() && letter != '\n', " ");
        let text = self.folders.iter().fold(text, |text, folder| text.replace(folder, "/"));
        PATH.replace_all(&URL.replace_all(&text, "<URL>"), |path: &Captures| format!("{}…/{}", &path[1], &path[2]))
            .into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_operator_is_told_which_index_failed_and_no_more() {
        let shown = origins_only("Failed to fetch: `https://me:pw@index.test:8443/t0ken/a?key=1`.");
        assert_eq!(shown, "Failed to fetch: `https://index.test:8443/…`.");
    }

    #[test]
    fn urls_and_host_paths_go_and_the_reason_stays() {
        let redaction = Redaction::new([Path::new("/srv/my data")]);
        for (text, shown) in [
            ("Failed to fetch: `https://me:p'w@index.test/t0ken/a/`.", "Failed to fetch: `<URL>`."),
            ("for url (http://index.test/a?key=1)", "for url (<URL>)"),
            ("File \"/srv/my data/uv/setup.py\", line 3", "File \"…/setup.py\", line 3"),
            ("cc -I/opt/python/include src/a.c", "cc -I…/include src/a.c"),
            ("at data/builds/.staging-x/build\n/etc", "at …/build\n…/etc"),
            ("a>=1 and/or b, 1 / 2 \u{1b}[2J", "a>=1 and/or b, 1 / 2  [2J"),
        ] {
            assert_eq!(redaction.apply(text), shown);
        }
    }
}
