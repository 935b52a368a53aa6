//! The runtime is embedded by a macro, and cargo cannot see which files a macro reads.

fn main() {
    for package in ["coilpen_documents", "coilpen_runtime", "coilpen_session", "genesis", "genesis_sdk"] {
        println!("cargo::rerun-if-changed=runtime/{package}");
    }
}
