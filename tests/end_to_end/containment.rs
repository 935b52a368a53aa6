//! What code cannot do, tried from inside on every configuration of host. `docs/security.md` cites these tests.
//!
//! A probe is a Python function in `containment/probes`. Its target is always something that the test set up. Each test
//! has a *control* that shows the probe able to succeed: unless its comment names another, the same function is run by
//! the same interpreter, as the server's user, with no sandbox.
//!
//! Where a test's name has `from_a_cell`, its probes are run in a session, by the interpreter or by a program it starts.
//!
//! Nothing is skipped by itself. On a machine that lacks a tier, its tests fail and say what to pass to `--skip`. Those
//! that need root are ignored unless asked for, with `--ignored as_root`.

/// For each `async fn(&Host)`, makes a module of that name with a test for each configuration.
macro_rules! on_every_host {
    ($($check:ident),+ $(,)?) => { $(mod $check { on_every_host!(@usual $check); })+ };
    (and_old_abis: $($check:ident),+ $(,)?) => {
        $(mod $check {
            on_every_host!(@usual $check);
            on_every_host!(@one $check, on_landlock_abi_2, LANDLOCK_ABI_2);
            on_every_host!(@one $check, on_landlock_abi_1, LANDLOCK_ABI_1);
        })+
    };
    (and_in_sessions: $($check:ident),+ $(,)?) => {
        $(mod $check {
            on_every_host!(@usual $check);
            on_every_host!(@sessions $check);
        })+
    };
    (and_old_abis_and_in_sessions: $($check:ident),+ $(,)?) => {
        $(mod $check {
            on_every_host!(@usual $check);
            on_every_host!(@one $check, on_landlock_abi_2, LANDLOCK_ABI_2);
            on_every_host!(@one $check, on_landlock_abi_1, LANDLOCK_ABI_1);
            on_every_host!(@sessions $check);
        })+
    };
    (@sessions $check:ident) => {
        on_every_host!(@from $check, from_a_cell, Cell);
        on_every_host!(@from $check, from_a_cells_child, Child);
    };
    (@from $check:ident, $module:ident, $origin:ident) => {
        async fn $module(host: &crate::containment::host::Host) {
            use crate::containment::tenant::{ORIGIN, Origin};
            ORIGIN.scope(Origin::$origin, super::$check(host)).await;
        }
        mod $module {
            on_every_host!(@usual $module);
        }
    };
    (@usual $check:ident) => {
        on_every_host!(@one $check, on_namespaces, NAMESPACES);
        on_every_host!(@one $check, on_landlock, LANDLOCK);
        on_every_host!(@one $check, on_landlock_abi_4, LANDLOCK_ABI_4);
        on_every_host!(@one $check, on_namespaces_as_root, NAMESPACES_AS_ROOT, ignore = "needs root");
        on_every_host!(@one $check, on_landlock_as_root, LANDLOCK_AS_ROOT, ignore = "needs root");
    };
    (@one $check:ident, $test:ident, $configuration:ident $(, $attribute:meta)?) => {
        #[tokio::test]
        $(#[$attribute])?
        async fn $test() {
            super::$check(crate::containment::configuration::$configuration.shared().await).await;
        }
    };
}

mod configuration;
mod host;
mod probe;
mod tenant;

mod deaths;
mod disk;
mod files;
mod floods;
mod frames;
mod interfaces;
mod memory;
mod network;
mod processes;
mod sessions;
mod survival;
mod tiers;

use std::net::TcpListener;

use coilpen_proto::v1::ExecuteRequest;
use probe::{Probe, assert_call_refused, assert_none_done};
use serde_json::json;

use crate::harness::{Home, Server, result_of, shared, shared_server};

/// A few of the probes, for a server that differs in its interpreter or packages. The full suite is their control.
pub async fn assert_confined(server: &Server, home: &Home) {
    let client = tenant::Tenant::create_on(server, home, Default::default()).await.client;
    let run = async |probe: Probe| client.execute(probe.request("")).await;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let (token, data) = (home.data_dir().join("admin.token"), home.data_dir());

    assert_call_refused(&run(Probe::new("floods.start_process").with("how", "fork")).await, "clone");
    assert_none_done(&result_of(&run(Probe::new("network.tcp").with("port", port)).await));
    let reach = Probe::new("files.reach").with("files", json!([token])).with("folders", json!([data]));
    assert_none_done(&result_of(&run(reach).await));
}

#[tokio::test]
async fn preloaded_libraries_loosen_nothing_and_leave_no_descriptor() {
    let ((server, home), _) = (shared_server(), shared().await);
    assert_confined(server, home).await;
    let client = tenant::Tenant::create_on(server, home, Default::default()).await.client;
    let libraries = vec!["pandas".into(), "matplotlib.pyplot".into()];
    let request = ExecuteRequest { libraries, ..Probe::new("processes.descriptors").request("") };
    processes::assert_only_its_own(&result_of(&client.execute(request).await));
}
