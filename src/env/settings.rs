//! `coilpen env settings`.

use std::path::PathBuf;

use clap::Args;
use coilpen_proto::v1::*;

use crate::{
    admin::{Action, answer, table},
    run::client::Client,
    text_file,
};

#[derive(Args)]
pub struct Settings {
    /// The tenant [default: the token's own]
    tenant: Option<String>,
    /// Change what the tenant is granted, and not its own lists (operator)
    #[arg(long)]
    grant: bool,
    /// Install only these, as in 'pandas,acme-*'; '' lifts the list
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',')]
    allow: Option<Vec<String>>,
    /// Never install these; '' lifts the list
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',')]
    deny: Option<Vec<String>>,
    /// Whether a package that has no wheel may be built from source
    #[arg(long, value_name = "BOOL", requires = "grant")]
    source_builds: Option<bool>,
    /// The tenant's own index, which replaces all of an earlier one; '' removes it
    #[arg(long, value_name = "URL", requires = "grant")]
    index_url: Option<String>,
    /// The user at that index
    #[arg(long, value_name = "NAME", requires = "index_url")]
    index_username: Option<String>,
    /// A file that holds the user's password, such as /dev/stdin
    #[arg(long, value_name = "FILE", requires = "index_username")]
    index_password_file: Option<PathBuf>,
    /// Certificate authorities to trust for that index, as PEM
    #[arg(long, value_name = "FILE", requires = "index_url")]
    index_ca_file: Option<PathBuf>,
    /// Take what that index lacks from the operator's
    #[arg(long, requires = "index_url")]
    index_fall_back: bool,
    #[arg(skip)]
    index: Option<PackageIndex>,
}

impl Action for Settings {
    type Answer = TenantPackageSettings;

    fn prepare(&mut self) -> anyhow::Result<()> {
        let read = |file: &Option<PathBuf>| file.as_deref().map_or(Ok(String::new()), text_file::read);
        if let Some(url) = self.index_url.clone().filter(|url| !url.is_empty()) {
            self.index = Some(PackageIndex {
                url,
                username: self.index_username.clone().unwrap_or_default(),
                password: read(&self.index_password_file)?.trim_end_matches('\n').to_owned(),
                ca_pem: read(&self.index_ca_file)?,
                fall_back: self.index_fall_back,
                has_password: false,
            });
        }
        Ok(())
    }

    async fn perform(self, client: &Client) -> anyhow::Result<Self::Answer> {
        let given = [
            ("index", self.index_url.is_some()),
            ("allowed_packages", self.allow.is_some()),
            ("denied_packages", self.deny.is_some()),
            ("allow_source_builds", self.source_builds.is_some()),
        ];
        let paths: Vec<_> = given.iter().filter(|(_, is_given)| *is_given).map(|(path, _)| path.to_string()).collect();
        let list = |list: Option<Vec<String>>| list.into_iter().flatten().filter(|it| !it.trim().is_empty()).collect();
        let settings = Some(PackageSettings {
            index: self.index,
            allowed_packages: list(self.allow),
            denied_packages: list(self.deny),
            allow_source_builds: self.source_builds.unwrap_or_default(),
        });

        let (tenant, mut service) = (self.tenant.unwrap_or_default(), client.environment_settings());
        let settings = if paths.is_empty() {
            answer(service.get_package_settings(client.authorize(GetPackageSettingsRequest { tenant })).await)?.settings
        } else if self.grant {
            let mut request = UpdateGrantedPackageSettingsRequest { tenant, settings, update_mask: None };
            request.update_mask.get_or_insert_default().paths = paths;
            answer(service.update_granted_package_settings(client.authorize(request)).await)?.settings
        } else {
            let mut request = UpdateOwnPackageSettingsRequest { tenant, settings, update_mask: None };
            request.update_mask.get_or_insert_default().paths = paths;
            answer(service.update_own_package_settings(client.authorize(request)).await)?.settings
        };
        Ok(settings.unwrap_or_default())
    }

    fn show(all: &Self::Answer) -> String {
        let [effective, granted, own] =
            [&all.effective, &all.granted, &all.own].map(|it| it.clone().unwrap_or_default());
        let row = |name: &str, list: fn(&PackageSettings) -> &[String]| {
            let cell = |settings| if list(settings).is_empty() { "-".to_owned() } else { list(settings).join(",") };
            [name.to_owned(), cell(&effective), cell(&granted), cell(&own)]
        };
        let rows = [row("allow", |it| &it.allowed_packages), row("deny", |it| &it.denied_packages)];
        format!(
            "Tenant: {}\nIndex: {}\nSource builds: {}\n\n{}",
            all.tenant,
            granted.index.as_ref().map_or_else(|| "the operator's".to_owned(), describe),
            if granted.allow_source_builds { "allowed" } else { "not allowed" },
            table::render(["LIST", "IN FORCE", "GRANTED", "OWN"], rows),
        )
    }
}

fn describe(index: &PackageIndex) -> String {
    let user = format!(", as {}", index.username);
    let notes = [
        (!index.username.is_empty(), user.as_str()),
        (index.has_password, " with a password"),
        (!index.ca_pem.is_empty(), ", with its own certificate authority"),
        (index.fall_back, ", then the operator's"),
    ];
    notes.iter().filter(|(applies, _)| *applies).fold(index.url.clone(), |text, (_, note)| text + note)
}
