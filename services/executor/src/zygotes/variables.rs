//! A zygote's environment variables, which its sandboxes inherit. Nothing comes from the executor's own.

use std::path::Path;

use crate::interpreter;

const FIXED: &[(&str, &str)] = &[
    ("PATH", "/usr/bin:/bin"),
    ("USER", "sandbox"),
    ("LANG", "C.UTF-8"),
    ("TZ", "UTC"),
    ("MPLBACKEND", "Agg"),
    // The host's file is out of reach, and OpenSSL takes being refused it more gravely than not finding it.
    ("OPENSSL_CONF", "/dev/null"),
    // Left alone, these libraries start pools of threads, which a fork would not bring along.
    ("OPENBLAS_NUM_THREADS", "1"),
    ("OMP_NUM_THREADS", "1"),
    ("MKL_NUM_THREADS", "1"),
    ("NUMEXPR_NUM_THREADS", "1"),
    ("POLARS_MAX_THREADS", "1"),
    ("ARROW_IO_THREADS", "1"),
    ("JE_ARROW_MALLOC_CONF", "background_thread:false"),
    ("_RJEM_MALLOC_CONF", "background_thread:false"),
    // Other allocators and further arenas reserve memory that would count against the limit.
    ("ARROW_DEFAULT_MEMORY_POOL", "system"),
    ("MALLOC_ARENA_MAX", "1"),
    // A run starts no process, so `n_jobs=-1` has to mean one.
    ("JOBLIB_MULTIPROCESSING", "0"),
    ("LOKY_MAX_CPU_COUNT", "1"),
];

/// Both paths are as the zygote sees them. It blocks.
pub(crate) fn of_zygote(home: &Path, site_packages: &Path) -> Vec<(String, String)> {
    // An interpreter built elsewhere looks for certificates where its builder kept them.
    let authorities = interpreter::ca_bundle().unwrap_or_else(|| site_packages.join("certifi/cacert.pem"));
    // requests would otherwise trust its own bundle alone, and not what the operator has added.
    let paths =
        [("HOME", home), ("TMPDIR", home), ("SSL_CERT_FILE", &authorities), ("REQUESTS_CA_BUNDLE", &authorities)];
    let paths = paths.map(|(name, path)| (name.into(), path.to_string_lossy().into_owned()));
    FIXED.iter().map(|&(name, value)| (name.into(), value.into())).chain(paths).collect()
}
