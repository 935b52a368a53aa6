//! How uv reaches the operator's package index.
//!
//! uv ignores pip's configuration, which on many machines is the only place that names the mirror, its certificate or
//! the proxy. Each of pip's settings is passed on unless uv has its own.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use crate::{Error, interpreter::Interpreter, tether, variables::Variables};

const PIP_SETTINGS: &str = include_str!("../../python/pip_settings.py");

const INDEX_VARIABLES: &[&str] =
    &["UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"];
const INDEX_KEYS: &[&str] = &["index", "index-url", "extra-index-url", "find-links", "no-index"];
const PROXY_VARIABLES: &[&str] = &["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];
const AUTHORITY_VARIABLES: &[&str] = &["SSL_CERT_FILE", "SSL_CERT_DIR", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS"];

/// What `pip_settings.py` prints. Lists are separated by white space.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Pip {
    index_url: String,
    extra_index_url: String,
    find_links: String,
    no_index: String,
    trusted_host: String,
    cert: String,
    client_cert: String,
    proxy: String,
    timeout: String,
}

/// What to start uv with. Settings go in variables, because URLs hold passwords and any user can read a command line.
pub struct Access {
    pub variables: Variables,
    /// uv has no variable for this one.
    pub no_index: bool,
}

impl Access {
    pub async fn discover(interpreter: &Interpreter, variables: &Variables) -> Result<Self, Error> {
        let mut pip = Pip::default();
        tether::run("read pip's configuration", &interpreter.script(PIP_SETTINGS), interpreter, variables, |line| {
            if let Ok(settings) = serde_json::from_str(line) {
                pip = settings;
            }
        })
        .await?;
        Ok(Self::merge(&pip, &keys_in_uv_files(variables), variables))
    }

    fn merge(pip: &Pip, uv_keys: &[String], operator: &Variables) -> Self {
        let uv_has = |variables: &[&str], keys: &[&str]| {
            variables.iter().any(|name| operator.get(name).is_some())
                || uv_keys.iter().any(|key| keys.contains(&&**key))
        };
        let mut variables = operator.clone();
        let mut offer = |name: &str, value: &str| {
            if !value.is_empty() && operator.get(name).is_none() {
                variables.set(name, value);
            }
        };
        let words = |list: &str| list.split_whitespace().collect::<Vec<_>>().join(" ");

        let uses_pips_index = !uv_has(INDEX_VARIABLES, INDEX_KEYS);
        if uses_pips_index {
            offer("UV_DEFAULT_INDEX", &pip.index_url);
            offer("UV_INDEX", &words(&pip.extra_index_url));
            // pip passes over a folder that is not there, where uv would fail.
            let links = pip.find_links.split_whitespace().filter(|link| {
                let path = link.strip_prefix("file://").unwrap_or(link);
                path.contains("://") || Path::new(path).exists()
            });
            offer("UV_FIND_LINKS", &links.collect::<Vec<_>>().join(","));
            offer("UV_INSECURE_HOST", &words(&pip.trusted_host));
        }
        if !uv_has(AUTHORITY_VARIABLES, &["native-tls", "system-certs"]) {
            offer(if Path::new(&pip.cert).is_dir() { "SSL_CERT_DIR" } else { "SSL_CERT_FILE" }, &pip.cert);
        }
        if !uv_has(PROXY_VARIABLES, &["http-proxy", "https-proxy"]) {
            offer("ALL_PROXY", &pip.proxy);
        }
        offer("SSL_CLIENT_CERT", &pip.client_cert);
        // uv takes whole seconds only.
        if let Ok(seconds) = pip.timeout.parse::<f64>() {
            offer("UV_HTTP_TIMEOUT", &seconds.ceil().to_string());
        }
        let no_index = ["1", "true", "yes", "on"].contains(&pip.no_index.to_lowercase().as_str());
        Self { variables, no_index: uses_pips_index && no_index }
    }
}

/// The settings that uv's own files make, at the top or under `[pip]`. uv itself reports a file that does not parse.
fn keys_in_uv_files(variables: &Variables) -> Vec<String> {
    let files = if let Some(file) = variables.get("UV_CONFIG_FILE") {
        vec![PathBuf::from(file)]
    } else if variables.get("UV_NO_CONFIG").is_some_and(|value| value != "0" && value != "false") {
        Vec::new()
    } else {
        let home = variables.get("HOME").map(|home| Path::new(home).join(".config"));
        let own = variables.get("XDG_CONFIG_HOME").map(PathBuf::from).or(home);
        let shared = env::split_paths(variables.get("XDG_CONFIG_DIRS").unwrap_or("/etc/xdg".as_ref()));
        own.into_iter().chain(shared).chain(["/etc".into()]).map(|folder| folder.join("uv/uv.toml")).collect()
    };
    let mut keys = Vec::new();
    for table in files.iter().filter_map(|file| fs::read_to_string(file).ok()?.parse::<toml::Table>().ok()) {
        let pip = table.get("pip").and_then(toml::Value::as_table);
        keys.extend(table.keys().chain(pip.into_iter().flat_map(toml::Table::keys)).cloned());
    }
    keys
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pip() -> Pip {
        Pip {
            index_url: "https://mirror.test".into(),
            extra_index_url: "\nhttps://a.test\nhttps://b.test".into(),
            find_links: "/ /no/such/folder https://links.test".into(),
            no_index: "Yes".into(),
            cert: "/company.pem".into(),
            proxy: "http://proxy.test".into(),
            timeout: "2.5".into(),
            ..Pip::default()
        }
    }

    #[test]
    fn pips_settings_are_used_where_uv_has_none() {
        let access = Access::merge(&pip(), &[], &Variables::new([("HOME", "/")]));
        for (name, value) in [
            ("UV_DEFAULT_INDEX", "https://mirror.test"),
            ("UV_INDEX", "https://a.test https://b.test"),
            ("UV_FIND_LINKS", "/,https://links.test"),
            ("SSL_CERT_FILE", "/company.pem"),
            ("ALL_PROXY", "http://proxy.test"),
            ("UV_HTTP_TIMEOUT", "3"),
        ] {
            assert_eq!(access.variables.get(name).unwrap(), value);
        }
        assert!(access.no_index);
    }

    #[test]
    fn uvs_own_settings_win_and_indexes_are_never_mixed() {
        let operator = Variables::new([("https_proxy", "http://own.test"), ("SSL_CERT_FILE", "/own.pem")]);
        let access = Access::merge(&pip(), &["index".into()], &operator);
        for name in ["UV_DEFAULT_INDEX", "UV_INDEX", "UV_FIND_LINKS", "ALL_PROXY"] {
            assert_eq!(access.variables.get(name), None, "{name}");
        }
        assert_eq!(access.variables.get("SSL_CERT_FILE").unwrap(), "/own.pem");
        assert!(!access.no_index);
    }
}
