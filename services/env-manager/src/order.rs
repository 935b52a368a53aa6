//! A request for a build, once it has been checked.

use coilpen_proto::internal::{MakeBuildRequest, NetworkRules, make_build_request};

use crate::{
    Error, Fault,
    digest::Digest,
    interpreter::choice::Wanted,
    lock::{LockFile, MOST_PACKAGES},
    package_rules::{PackageRules, refuse_sdk},
    relay::PrivateIndex,
    requirement::Requirement,
};

#[derive(Debug, Default)]
pub struct Order {
    pub tenant: String,
    pub requirements: Vec<Requirement>,
    pub python: Wanted,
    pub basis: Basis,
    pub rules: PackageRules,
    pub index: Option<PrivateIndex>,
    pub network: NetworkRules,
    pub allows_source_builds: bool,
}

#[derive(Debug, Default)]
pub enum Basis {
    #[default]
    Nothing,
    Previous(LockFile),
    Exact(LockFile),
}

impl Order {
    pub fn of_operator(requirements: &[String]) -> Result<Self, Error> {
        Ok(Self { requirements: parse_requirements(requirements)?, ..Self::default() })
    }

    pub fn of_tenant(request: MakeBuildRequest) -> Result<Self, Error> {
        let order = Self {
            requirements: parse_requirements(&request.requirements)?,
            python: Wanted::parse(&request.python_version)?,
            basis: match &request.basis {
                None => Basis::Nothing,
                Some(make_build_request::Basis::PreviousLock(text)) => Basis::Previous(LockFile::parse(text)?),
                Some(make_build_request::Basis::ExactLock(text)) => Basis::Exact(LockFile::parse(text)?),
            },
            rules: PackageRules::parse(&request.allowed_packages, &request.denied_packages)?,
            index: request.index.map(PrivateIndex::parse).transpose()?,
            network: request.network.unwrap_or_default(),
            allows_source_builds: request.allow_source_builds,
            tenant: request.tenant_id,
        };
        if order.owner().is_some() && order.tenant.is_empty() {
            return Err(Fault::InvalidTenant.because("a build from a private index or from source needs a tenant"));
        }
        Ok(order)
    }

    /// What keeps its build and its cache apart, unless any tenant may share them. A source build can rewrite its
    /// cache, so even the same tenant's builds from wheels have another.
    pub fn owner(&self) -> Option<Digest> {
        let kind = if self.allows_source_builds { "source" } else { "wheels" };
        (self.allows_source_builds || self.index.is_some()).then(|| Digest::of([&self.tenant, kind]))
    }
}

fn parse_requirements(texts: &[String]) -> Result<Vec<Requirement>, Error> {
    if texts.len() > MOST_PACKAGES {
        return Err(Fault::InvalidRequirement.because(format!("there may be {MOST_PACKAGES} requirements at most")));
    }
    let parse = |text: &String| {
        let requirement = Requirement::parse(text).map_err(|message| Fault::InvalidRequirement.because(message))?;
        refuse_sdk(requirement.name().as_ref()).map(|()| requirement)
    };
    texts.iter().map(parse).collect()
}
