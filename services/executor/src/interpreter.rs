//! Where a build's interpreter keeps its files, and so what a jail must show.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::Stdio,
};

use coilpen_proto::internal::Build;
use coilpen_sandbox::{Tier, system_paths};

use crate::error::{Error, OnPath, Result};

/// Without a root of its own, a sandbox can tell that these exist, and libraries then fail if they cannot read them.
const SEEN_WITHOUT_A_ROOT: &[&str] = &[
    // `mimetypes`.
    "/etc/apache2/mime.types",
    "/etc/httpd/conf/mime.types",
    "/etc/httpd/mime.types",
    "/usr/local/etc/mime.types",
    // `dateutil.tz.gettz`.
    "/etc/localtime",
];
/// Where distributions keep their certificate authorities, as one file.
pub(crate) const CA_BUNDLES: &[&str] = &[
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];
/// What an installation needs beside its standard library: shared libraries, and conda's time zones.
const IN_PREFIX: &[&str] = &["lib", "lib64", "share/zoneinfo"];

#[derive(Clone, Debug)]
pub(crate) struct Interpreter {
    pub executable: PathBuf,
    pub prefix: PathBuf,
    pub exec_prefix: PathBuf,
    /// The folders of the standard library.
    pub library: Vec<PathBuf>,
}

impl Interpreter {
    /// Asks the interpreter, which is the operator's and runs without the build's packages.
    pub async fn describe(build: &Build, runtime: &Path) -> Result<Self> {
        let executable = PathBuf::from(&build.python_executable);
        let output = tokio::process::Command::new(&executable)
            .args(["-I", "-S"])
            .arg(runtime.join("coilpen_runtime/describe.py"))
            .env_clear()
            .stdin(Stdio::null())
            .kill_on_drop(true)
            .output()
            .await
            .on("run the build's interpreter, which every executor needs at", &executable)?;
        let fields: Vec<_> = output.stdout.split(|&byte| byte == 0).map(OsStr::from_bytes).collect();
        let (true, [version, prefix, exec_prefix, library @ ..]) = (output.status.success(), fields.as_slice()) else {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(Error::Other(format!("{} does not run: {}", executable.display(), said.trim())));
        };
        if !build.python_version.starts_with(&format!("{}.", version.display())) {
            let (here, wanted) = (version.display(), &build.python_version);
            let path = executable.display();
            return Err(Error::Other(format!(
                "{path} is Python {here} on this executor, and the build needs {wanted}"
            )));
        }
        let library = library.iter().map(PathBuf::from).collect();
        Ok(Self { executable, prefix: prefix.into(), exec_prefix: exec_prefix.into(), library })
    }

    /// Every host path that a jail shows. None lies within another. It blocks.
    pub fn visible_paths(&self, tier: Tier) -> Vec<PathBuf> {
        let mut paths: Vec<_> = ca_bundle().into_iter().collect();
        if tier == Tier::Landlock {
            paths.extend(SEEN_WITHOUT_A_ROOT.iter().map(PathBuf::from));
            paths.extend(cgroup_limits());
        }
        for prefix in [&self.prefix, &self.exec_prefix] {
            paths.extend(IN_PREFIX.iter().map(|part| prefix.join(part)));
        }
        paths.extend(self.library.iter().chain([&self.executable]).cloned());
        system_paths(paths)
    }
}

/// The files from which joblib, DuckDB and others learn how many CPUs and how much memory they have. It blocks.
fn cgroup_limits() -> Vec<PathBuf> {
    const FILES: [(&str, &str); 5] = [
        ("", "cpu.max"),
        ("", "memory.max"),
        ("cpu", "cpu.cfs_period_us"),
        ("cpu", "cpu.cfs_quota_us"),
        ("memory", "memory.limit_in_bytes"),
    ];
    let memberships = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let own = memberships.lines().filter_map(|line| line.splitn(3, ':').nth(2)?.strip_prefix('/'));
    let in_group =
        |group| FILES.map(|(controller, file)| Path::new("/sys/fs/cgroup").join(controller).join(group).join(file));
    own.chain([""]).flat_map(in_group).collect()
}

/// The real path of the host's certificate authorities. It blocks.
pub(crate) fn ca_bundle() -> Option<PathBuf> {
    CA_BUNDLES.iter().find_map(|path| Path::new(path).canonicalize().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jail_shows_an_installations_libraries_and_not_the_rest_of_its_prefix() {
        let prefix = tempfile::tempdir().unwrap();
        let at = |part: &str| prefix.path().join(part);
        for folder in ["bin", "lib/python3.12", "share/coilpen"] {
            std::fs::create_dir_all(at(folder)).unwrap();
        }
        std::fs::write(at("bin/python3"), "").unwrap();
        let library = vec![at("lib/python312.zip"), at("lib/python3.12")];
        let interpreter = Interpreter { executable: at("bin/python3"), prefix: at(""), exec_prefix: at(""), library };

        let own: Vec<_> =
            interpreter.visible_paths(Tier::Landlock).into_iter().filter(|path| path.starts_with(&prefix)).collect();
        assert_eq!(own, [at("bin/python3"), at("lib")]);
    }
}
