//! What a cell finds around it: its home, programs, secrets, the network and its environment.

use coilpen_proto::v1::secret_service_client::SecretServiceClient;

use super::*;
use crate::{
    harness::chat_endpoint::ChatEndpoint,
    sdk::{artifacts_of, with_sdk},
};

on_both_tiers!(
    the_home_is_the_workspace_and_python_is_the_sessions_own,
    multiprocessing_runs_functions_that_cells_define,
    clients_that_one_cell_made_work_in_the_next,
);

async fn the_home_is_the_workspace_and_python_is_the_sessions_own(site: &Site) {
    let notebook = site.open().await;
    let home = &notebook.session.sandbox.as_ref().unwrap().home;
    assert_eq!(home == "/home/user", site.tier == "namespaces", "{home}");
    assert_eq!(
        notebook.printed("import os\nprint(os.getcwd(), os.path.expanduser('~'))").await,
        format!("{home} {home}")
    );
    assert_eq!(notebook.printed("!echo 'import six; print(six.PY3)' > ~/script.py\n!python script.py").await, "True");
}

async fn multiprocessing_runs_functions_that_cells_define(site: &Site) {
    let notebook = site.open().await;
    notebook.printed("import concurrent.futures, multiprocessing\ndef square(n): return n * n").await;
    for pool in ["multiprocessing.Pool(2)", "concurrent.futures.ProcessPoolExecutor(2)"] {
        assert_eq!(
            notebook.printed(&format!("with {pool} as pool: print(sum(pool.map(square, range(4))))")).await,
            "14"
        );
    }
}

async fn clients_that_one_cell_made_work_in_the_next(site: &Site) {
    let (notebook, endpoint) = (site.open().await, ChatEndpoint::start().await);
    notebook.printed(&with_sdk("import json, urllib.request\nopener = urllib.request.build_opener()")).await;
    let ask =
        format!("opener.open('{}', json.dumps({{'messages': [0, {{'content': '{{}}'}}]}}).encode())", endpoint.url);
    // The endpoint reads this header only in lower case.
    notebook.printed("import http.client as h\nput = h.HTTPConnection.putheader\nh.HTTPConnection.putheader = lambda c, k, v: put(c, k.lower(), v)").await;
    for round in 1..=2 {
        let execution =
            notebook.run(&format!("print({ask}.status)\ngx.artifacts.write_text('{round}.txt', 'x')")).await;
        assert_eq!((&*execution.stdout, execution.destinations.len()), ("200\n", 1), "{execution:#?}");
        let artifacts = artifacts_of(&notebook.client, &about(&execution).workspace_thread_id).await;
        assert!(
            artifacts.len() == round && artifacts.iter().any(|it| it.execution_id == execution.id),
            "{artifacts:?}"
        );
    }
}

#[tokio::test]
async fn a_secret_is_set_for_one_cell_and_masked_in_all_that_follow() {
    const VALUE: &str = "zq_Live8Fh2kLm9Xw4Rt7Vb1Nc6";
    let notebook = NAMESPACES.open().await;
    let secret = PutSecretRequest { name: "secret_for_cells".into(), value: VALUE.into() };
    SecretServiceClient::new(notebook.client.service()).put_secret(secret).await.unwrap();
    let code = "import os\nkept = os.environ['SECRET_FOR_CELLS']\n!echo $SECRET_FOR_CELLS\nprint(len(kept))";
    let first = notebook.send(RunCellRequest { secrets: vec!["secret_for_cells".into()], ..cell(code) }).await;
    assert_eq!(first.stdout, format!("***\n{}\n", VALUE.len()));

    let code = "print(os.environ.get('SECRET_FOR_CELLS'), kept)\nglobals()[kept] = type(kept, (), {})()\n\
                display({'text/html': kept, 'application/json': [kept]}, raw=True, metadata={'m': kept}, display_id=kept)\n\
                open(kept, 'w').close()\nraise ValueError(kept)";
    let later = notebook.run(code).await;
    assert_eq!((&*later.stdout, later.displays[0].parts.len()), ("None ***\n", 2));
    assert!(!format!("{later:?}").contains(VALUE), "{later:#?}");
}

#[tokio::test]
async fn a_named_environment_has_only_its_packages_and_an_update_waits_for_a_restart() {
    let client = NAMESPACES.client().await;
    let request =
        CreateEnvironmentRequest { name: "lean".into(), requirements: vec!["six".into()], ..Default::default() };
    let environment = client.environments().create_environment(request).await.unwrap().into_inner().environment;
    assert_eq!(environment.unwrap().package_count, 1);
    let notebook =
        client.try_open(CreateSessionRequest { environment: "lean".into(), ..Default::default() }).await.unwrap();
    assert!(notebook.run("%pip install idna").await.stderr.contains("environment"));

    let update =
        UpdateEnvironmentRequest { name: "lean".into(), add_packages: vec!["idna".into()], ..Default::default() };
    client.environments().update_environment(update).await.unwrap();
    let stale = notebook.run("import idna").await;
    assert_eq!(
        (&*stale.error.unwrap().r#type, &*stale.warnings[0].code),
        ("ModuleNotFoundError", "environment_changed")
    );
    notebook.restart("").await;
    assert_eq!(notebook.printed("import idna, six\nprint(idna.__name__)").await, "idna");
}
