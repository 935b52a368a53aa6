//! A change to one layer of a tenant's package settings.

use coilpen_proto::v1::{PackageIndex, PackageSettings};
use coilpen_store::PolicyLayer;
use url::Url;

use super::{Layers, patterns};
use crate::{
    encryption::Encrypted,
    error::{CallError, Field},
};

const INDEX: &str = "index";
const ALLOWED: &str = "allowed_packages";
const DENIED: &str = "denied_packages";
const SOURCE_BUILDS: &str = "allow_source_builds";

const MAX_TEXT_BYTES: usize = 8 << 10;
const MAX_PEM_BYTES: usize = 512 << 10;

/// Values that are each well formed, and that whoever may write to the layer may ask for. `None` changes nothing.
pub(crate) struct SettingsPatch {
    pub(super) layer: PolicyLayer,
    index: Option<Option<PackageIndex>>,
    /// Taken out of the index, so that it cannot be stored or shown with it.
    password: String,
    allowed: Option<Vec<String>>,
    denied: Option<Vec<String>>,
    source_builds: Option<bool>,
}

impl SettingsPatch {
    pub(crate) fn parse(
        layer: PolicyLayer,
        values: Option<PackageSettings>,
        mask: Option<Vec<String>>,
    ) -> Result<Self, CallError> {
        let (mut values, mask) = (values.unwrap_or_default(), mask.unwrap_or_default());
        if let Some(path) = mask.iter().find(|path| ![INDEX, ALLOWED, DENIED, SOURCE_BUILDS].contains(&path.as_str())) {
            let problem = format!("names {path:?}; it takes {INDEX}, {ALLOWED}, {DENIED} and {SOURCE_BUILDS}");
            return Err(Field::PackageSetting("update_mask").invalid(problem));
        }
        let applies = |name, is_present| if mask.is_empty() { is_present } else { mask.iter().any(|it| it == name) };
        let (sets_index, sets_source_builds) =
            (applies(INDEX, values.index.is_some()), applies(SOURCE_BUILDS, values.allow_source_builds));
        if layer == PolicyLayer::Own && (sets_index || sets_source_builds) {
            return Err(CallError::NotGranted("only the operator's grant can set an index or source builds".into()));
        }

        let list = |name, list: &[String]| applies(name, !list.is_empty()).then(|| patterns::parse(name, list));
        let mut index = values.index.take().filter(|_| sets_index).map(check_index).transpose()?;
        Ok(Self {
            layer,
            password: index.as_mut().map(|index| std::mem::take(&mut index.password)).unwrap_or_default(),
            index: sets_index.then_some(index),
            allowed: list(ALLOWED, &values.allowed_packages).transpose()?,
            denied: list(DENIED, &values.denied_packages).transpose()?,
            source_builds: sets_source_builds.then_some(values.allow_source_builds),
        })
    }

    pub(super) fn index_and_password(&self) -> Option<(&PackageIndex, &str)> {
        let index = self.index.as_ref()?.as_ref()?;
        index.has_password.then_some((index, &self.password))
    }

    pub(super) fn apply(&self, layers: &mut Layers, password: Option<Encrypted>) -> Result<(), CallError> {
        let settings = match self.layer {
            PolicyLayer::Granted => &mut layers.granted,
            PolicyLayer::Own => {
                let granted = &layers.granted.allowed_packages;
                if let Some(wider) = self.allowed.iter().flatten().find(|pattern| !patterns::allows(granted, pattern)) {
                    let granted = granted.join(", ");
                    return Err(CallError::NotGranted(format!("{wider:?} is not within what is granted: {granted}")));
                }
                &mut layers.own
            }
        };
        if let Some(index) = &self.index {
            settings.index.clone_from(index);
            layers.password = password;
        }
        if let Some(allowed) = &self.allowed {
            settings.allowed_packages.clone_from(allowed);
        }
        if let Some(denied) = &self.denied {
            settings.denied_packages.clone_from(denied);
        }
        settings.allow_source_builds = self.source_builds.unwrap_or(settings.allow_source_builds);
        Ok(())
    }
}

/// No message quotes a value, since a secret may have been put in the wrong field.
fn check_index(index: PackageIndex) -> Result<PackageIndex, CallError> {
    let invalid = |field, problem: &str| Err(Field::PackageSetting(field).invalid(problem));
    for (field, text) in
        [("index.url", &index.url), ("index.username", &index.username), ("index.password", &index.password)]
    {
        if text.len() > MAX_TEXT_BYTES || text.contains(char::is_control) {
            return invalid(field, &format!("must be one line of at most {MAX_TEXT_BYTES} bytes"));
        }
    }
    let url = match Url::parse(index.url.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url,
        _ => return invalid("index.url", "must be an http or https URL, such as https://packages.example/simple"),
    };
    if !url.username().is_empty() || url.password().is_some() {
        return invalid("index.url", "is shown to others, so it cannot hold credentials; give them on their own");
    } else if url.query().is_some() || url.fragment().is_some() {
        return invalid("index.url", "cannot have a query or a fragment");
    } else if index.username.is_empty() && !index.password.is_empty() {
        return invalid("index.username", "is needed with a password; for a token it is often __token__");
    } else if index.has_password && index.password.is_empty() {
        return invalid("index.password", "must be sent again: a new index keeps nothing of the old one");
    }
    let pem = &index.ca_pem;
    let is_certificates = pem.contains("-----BEGIN CERTIFICATE-----") && !pem.contains("PRIVATE KEY-----");
    if !pem.is_empty() && (!is_certificates || pem.len() > MAX_PEM_BYTES) {
        return invalid("index.ca_pem", "must hold certificates as PEM, in at most 512 KiB, and no private key");
    }
    Ok(PackageIndex { url: url.into(), has_password: !index.password.is_empty(), ..index })
}
