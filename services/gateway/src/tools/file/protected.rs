//! The files that a run may not read, which the `file` tool must not read for it.
//!
//! These are the rules of the runtime's `protected_files.py`. An end-to-end test holds the two to the same answers.

/// Why a file is closed to code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Protection {
    GitInternal,
    Source,
    Credential,
}

impl Protection {
    /// The guard's id, by which a grant can turn it off.
    pub(super) fn rule(self) -> &'static str {
        if self == Self::Source { "workspace_source_unreadable" } else { "sensitive_file" }
    }

    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::GitInternal => "one of Git's internal files",
            Self::Source => "source code",
            Self::Credential => "an environment, credential or secret file",
        }
    }
}

const SOURCE_SUFFIXES: &str = "py pyw pyi pyx pxd pyc pyo js mjs cjs jsx ts tsx vue svelte c h cc cpp cxx hpp rs go \
                               java kt scala groovy cs swift dart rb php pl lua r sh bash zsh ps1";
const COPY_SUFFIXES: &str = ".bak .backup .old .orig .tmp .gz ~";
const CREDENTIAL_FOLDERS: &str = ".ssh .gnupg .aws .azure .kube .secrets";
const CREDENTIAL_FILES: &str = ".envrc .flaskenv .netrc _netrc .pgpass .my.cnf .npmrc .pypirc .git-credentials \
                                .htpasswd .boto .s3cfg .dockercfg .vault-token .databrickscfg kubeconfig id_rsa \
                                id_dsa id_ecdsa id_ed25519";
const CREDENTIAL_SUFFIXES: &str = "env p12 pfx jks keystore ppk kdbx tfstate secret secrets";
const CREDENTIAL_WORDS: &str = "secret secrets credential credentials api_key api_keys apikey private_key";
const OWNERS: &str =
    "app client oauth db database aws azure gcp google application_default dev staging prod production";
const SERVICE_ACCOUNTS: &str = "service_account service_account_key serviceaccountkey";
const SETTINGS_SUFFIXES: &str = "json yaml yml toml ini cfg conf properties";
const TEMPLATE_WORDS: &str = "example sample template dist";

pub(super) const KEY_SEARCH_BYTES: u64 = 1 << 14;

fn among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

/// A file's own name in lower case, without what editors and tools append to it.
fn own_name(names: &[&str]) -> String {
    let lower = names.last().copied().unwrap_or_default().to_lowercase();
    let mut name = lower.as_str();
    while let Some(shorter) = COPY_SUFFIXES.split(' ').find_map(|suffix| name.strip_suffix(suffix)) {
        name = shorter;
    }
    name.to_owned()
}

/// Takes the names along a path.
pub(super) fn by_name(names: &[&str]) -> impl Iterator<Item = Protection> + use<> {
    let name = own_name(names);
    let is_source =
        name.rsplit_once('.').is_some_and(|(stem, suffix)| !stem.is_empty() && among(SOURCE_SUFFIXES, suffix));
    let is_kept_with_credentials = names.iter().rev().skip(1).any(|folder| among(CREDENTIAL_FOLDERS, folder))
        || names.ends_with(&[".docker", "config.json"]);
    let found = [
        names.contains(&".git").then_some(Protection::GitInternal),
        is_source.then_some(Protection::Source),
        (is_kept_with_credentials || is_credential(&name)).then_some(Protection::Credential),
    ];
    found.into_iter().flatten()
}

/// Whether only `holds_private_key` can tell.
pub(super) fn may_be_key(names: &[&str]) -> bool {
    [".pem", ".key"].iter().any(|suffix| own_name(names).ends_with(suffix))
}

pub(super) fn holds_private_key(start: &[u8]) -> bool {
    memchr::memmem::find(start, b"PRIVATE KEY-----").is_some()
}

fn is_credential(name: &str) -> bool {
    if among(CREDENTIAL_FILES, name) {
        return true;
    }
    let plain = name.trim_start_matches('.').replace('-', "_");
    let mut parts = plain.split('.');
    let (stem, suffixes) = (parts.next().unwrap_or_default(), Vec::from_iter(parts));
    if suffixes.iter().any(|suffix| among(TEMPLATE_WORDS, suffix)) {
        return false;
    }
    let last = suffixes.last().copied().unwrap_or_default();
    let names_credentials = among(CREDENTIAL_WORDS, stem)
        || stem.rsplit_once('_').is_some_and(|(owner, word)| among(OWNERS, owner) && among(CREDENTIAL_WORDS, word));
    name.strip_prefix(".env").is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-', '_']))
        || among(CREDENTIAL_SUFFIXES, last)
        || (last == "json" && (among(SERVICE_ACCOUNTS, stem) || stem.starts_with("client_secret_")))
        || (names_credentials && (suffixes.len() < 2 || among(SETTINGS_SUFFIXES, last)))
}
