//! Decides what a tenant's zygotes load, from what its runs import. Nothing here touches a process.

use std::collections::{BTreeSet, HashSet};

use super::profile::{self, package_of};

/// Modules by their dotted names.
pub(super) type Modules = BTreeSet<String>;

/// These start native threads or a runtime when imported or first used, and a fork would have neither.
const NEVER: &[&str] = &["polars", "duckdb", "grpc", "jax", "jaxlib", "tensorflow", "torch", "ray", "jpype"];
const MOST_MODULES: usize = 48;
const LONGEST_NAME: usize = 120;

/// What is known of one family's packages.
pub(super) struct Lessons {
    /// The top-level names that the build provides.
    packages: HashSet<String>,
    /// Modules that failed to load in a zygote, or that left it unfit to fork.
    banned: HashSet<String>,
}

impl Lessons {
    pub fn new(packages: HashSet<String>) -> Self {
        Self { packages, banned: HashSet::new() }
    }

    /// What a zygote made for a run with these imports would load.
    pub fn wanted<'a>(&self, imports: impl IntoIterator<Item = &'a String>) -> Modules {
        let imports = imports.into_iter().map(String::as_str).filter(|module| is_plain(module));
        let mut wanted = Modules::new();
        for module in imports.filter(|module| self.may_load(module)).take(MOST_MODULES) {
            wanted.extend(profile::companions(module).filter(|other| self.may_load(other)).map(String::from));
            wanted.insert(module.to_owned());
        }
        wanted
    }

    fn may_load(&self, module: &str) -> bool {
        let package = package_of(module);
        self.packages.contains(package)
            && !NEVER.contains(&package)
            && !self.banned.contains(package)
            && !self.banned.contains(module)
    }

    /// A zygote for `tried` did not come up. It may have named the culprits. If not, suspicion falls first on modules
    /// that are neither well known nor loaded in a zygote that works.
    pub fn learn_from_failure(&mut self, tried: &Modules, named: &[String], working: &Modules) {
        let those =
            |suspect: &dyn Fn(&String) -> bool| tried.iter().filter(|it| suspect(it)).cloned().collect::<Vec<_>>();
        let suspects = [
            those(&|module| named.contains(module)),
            those(&|module| !working.contains(module) && !profile::is_well_known(module)),
            those(&|module| !working.contains(module)),
            those(&|_| true),
        ];
        self.banned.extend(suspects.into_iter().find(|modules| !modules.is_empty()).unwrap_or_default());
    }
}

/// A name comes from submitted code and goes on a zygote's command line. Importing `__main__` would run a program.
fn is_plain(module: &str) -> bool {
    let plain_part = |part: &str| {
        !part.is_empty()
            && !part.starts_with("__")
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    module.len() <= LONGEST_NAME && module.split('.').all(plain_part)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn modules(names: &[&str]) -> Modules {
        names.iter().map(|name| name.to_string()).collect()
    }

    fn lessons() -> Lessons {
        Lessons::new(modules(&["faker", "lxml", "numpy", "pandas", "polars"]).into_iter().collect())
    }

    #[test]
    fn only_the_builds_own_forkable_modules_are_wanted() {
        let imports = modules(&["json", "polars", "lxml.etree", "faker.__main__", "--faker", "absent"]);
        assert_eq!(lessons().wanted(&imports), modules(&["lxml.etree"]));
    }

    #[test]
    fn a_well_known_library_brings_what_the_default_zygote_has_with_it() {
        assert_eq!(
            lessons().wanted(&modules(&["pandas"])),
            modules(&["numpy", "numpy.linalg", "numpy.random", "pandas"])
        );
    }

    #[test]
    fn a_failure_is_put_down_to_the_module_that_is_least_known() {
        let (mut lessons, tried) = (lessons(), modules(&["faker", "lxml", "pandas"]));
        lessons.learn_from_failure(&tried, &[], &modules(&["lxml"]));
        let wanted = lessons.wanted(&modules(&["faker.providers", "lxml", "pandas"]));
        assert!(wanted.contains("lxml") && wanted.contains("pandas") && !wanted.contains("faker.providers"));
    }

    #[test]
    fn every_failure_teaches_something_so_none_is_repeated() {
        let (mut lessons, tried) = (lessons(), modules(&["lxml"]));
        lessons.learn_from_failure(&tried, &["something else".into()], &tried);
        assert_eq!(lessons.wanted(&tried), Modules::new());
    }
}
