//! What a pinned check may do that a run may not.

use coilpen_proto::internal::{ScanRequest, ScanResponse};

const FIXTURE: &str = include_str!("../fixtures/pinned_check.py");

fn scan(code: &str, is_check: bool) -> ScanResponse {
    coilpen_policy::scan(&ScanRequest { code: code.into(), is_check, ..Default::default() })
}

#[test]
fn the_missions_repository_is_a_root_whose_source_is_data() {
    let marks =
        (1..).zip(FIXTURE.lines()).filter_map(|(number, line)| Some((number, line.split_once("# refused: ")?.1)));
    let violations = scan(FIXTURE, true).violations;
    let found: Vec<_> = violations.iter().map(|it| (it.matched_line, it.blocked_rule.as_str())).collect();
    assert_eq!(found, marks.collect::<Vec<_>>());
}

#[test]
fn it_is_no_root_for_a_run_nor_once_it_is_overwritten() {
    let listing = "os.listdir(os.environ['GENESIS_MISSION_REPO_PATH'])";
    assert_eq!(scan(listing, true).violations, []);
    assert_eq!(scan(listing, false).violations[0].blocked_rule, "fs_probe");
    let overwritten = format!("os.environ['GENESIS_MISSION_REPO_PATH'] = name\n{listing}");
    assert_eq!(scan(&overwritten, true).violations[0].blocked_rule, "fs_probe");
}

#[test]
fn a_check_that_changes_folder_may_read_source_by_a_relative_path() {
    let code = "os.chdir(os.environ['GENESIS_MISSION_REPO_PATH'])\nopen('app.py').read()";
    assert_eq!(scan(code, true).violations, []);
    assert_eq!(scan(code, false).violations[0].blocked_rule, "workspace_source_unreadable");
}

#[test]
fn a_library_is_reported_by_the_name_that_imports_it() {
    let imports = scan("import house_rules\nfrom shared.limits import MOST", true).imports;
    assert_eq!(imports.iter().map(|it| &it.module).collect::<Vec<_>>(), ["house_rules", "shared.limits"]);
}
