//! Finds, before any code runs, a package that the code needs and its environment lacks.

use coilpen_proto::{
    internal::{Build, Finished, Import, ScanResponse},
    v1::{Cause, Outcome, Stage, Status},
};

use super::endings;

/// What an executor adds to every build.
const OWN_MODULES: [&str; 4] = ["__main__", "coilpen_runtime", "genesis", "genesis_sdk"];
const MOST_NAMED: usize = 16;

/// The packages behind well-known modules. A name is never guessed from a module's: agents invent modules, and
/// attackers publish packages under the names that they invent.
const PACKAGES: &str = include_str!("packages.txt");

fn package_for(module: &str) -> Option<&'static str> {
    let mut rows = PACKAGES.lines().map(|row| row.split_once(' ').unwrap_or((row, row)));
    rows.find_map(|(known, package)| (known == module).then_some(package))
}

/// The top-level modules that the code cannot do without and cannot have, each once, with its line.
pub(super) fn modules<'a>(scan: &'a ScanResponse, build: &Build) -> Vec<(&'a str, i32)> {
    if scan.touches_import_system || build.modules_are_incomplete || build.modules.is_empty() {
        return Vec::new();
    }
    let mut missing: Vec<(&str, i32)> = Vec::new();
    for Import { module, line, .. } in scan.imports.iter().filter(|import| import.unconditional) {
        let top = module.split('.').next().unwrap_or(module);
        let present = OWN_MODULES.contains(&top) || build.modules.binary_search_by(|it| it.as_str().cmp(top)).is_ok();
        if !present && missing.len() < MOST_NAMED && missing.iter().all(|(other, _)| *other != top) {
            missing.push((top, *line));
        }
    }
    missing
}

/// `None` if nothing is missing.
pub(super) fn ending(missing: &[(&str, i32)], environment: &str) -> Option<Finished> {
    let advice = missing.iter().map(|&(module, line)| {
        let place = if line == 0 { "in `libraries`".to_owned() } else { format!("line {line}") };
        let remedy = match package_for(module) {
            Some(package) => format!("Add it to a named environment, or create one with the package {package}."),
            None => "Check the name, and add its package to a named environment. Workspace files cannot be imported."
                .to_owned(),
        };
        format!("The environment {environment:?} has no module {module} ({place}). {remedy}")
    });
    not_found(
        missing,
        advice.chain(["None of the code ran. Code cannot install packages itself.".to_owned()]).collect(),
    )
}

/// The same for a check, whose packages no change to an environment can add to.
pub(super) fn ending_of_check(missing: &[(&str, i32)]) -> Option<Finished> {
    let advice = "A check imports only the packages that its mission pinned, and the libraries that it declares. \
                  Mend the blueprint or the environment, and start a new mission.";
    not_found(missing, vec![advice.to_owned()])
}

fn not_found(missing: &[(&str, i32)], next_steps: Vec<String>) -> Option<Finished> {
    let (first, _) = missing.first()?;
    let failure = endings::failure(Stage::Preflight, Outcome::NotStarted, Cause::MissingPackage, next_steps);
    Some(endings::ending(Status::UserError, "ModuleNotFoundError", format!("No module named '{first}'"), failure))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scan(imports: &[(&str, bool)]) -> ScanResponse {
        let import = |&(module, unconditional): &(&str, bool)| Import { module: module.into(), line: 3, unconditional };
        ScanResponse { imports: imports.iter().map(import).collect(), ..ScanResponse::default() }
    }

    fn build() -> Build {
        Build { modules: vec!["json".into(), "os".into()], ..Build::default() }
    }

    #[test]
    fn only_the_first_component_of_an_unconditional_import_is_checked() {
        let scan = scan(&[("os.nope", true), ("genesis", true), ("maybe", false), ("cv2.a", true), ("cv2.b", true)]);
        assert_eq!(modules(&scan, &build()), [("cv2", 3)]);
    }

    #[test]
    fn nothing_is_missing_when_something_else_may_provide_it() {
        let scan = scan(&[("cv2", true)]);
        assert_eq!(modules(&ScanResponse { touches_import_system: true, ..scan.clone() }, &build()), []);
        assert_eq!(modules(&scan, &Build { modules_are_incomplete: true, ..build() }), []);
    }

    #[test]
    fn a_package_is_suggested_only_from_the_table() {
        let steps =
            ending(&[("yaml", 1), ("polars", 2), ("made_up", 0)], "default").unwrap().failure.unwrap().next_steps;
        assert!(steps[0].ends_with("the package PyYAML.") && steps[1].ends_with("the package polars."), "{steps:?}");
        assert!(steps[2].contains("Check the name") && steps[2].contains("`libraries`"), "{steps:?}");
    }
}
