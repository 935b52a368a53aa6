//! What is left of the evidence after `kill -9`, and after retention.

use std::env;

use nix::sys::signal::Signal;
use tonic::Code;

use super::*;
use crate::harness::{Process, eventually, unique};

async fn an_acknowledged_record_survives_kill_9(flags: &[&str]) {
    let mut site = Site::start(flags).await;
    site.write("answer.txt", "right");
    site.write("slow.py", "import time\ntime.sleep(600)\n");
    site.mission("cut", &[check_of("slow", "slow.py")]).await;
    site.mission("kept", &[gate()]).await;
    let mut agent = MissionServiceClient::new(site.agent.service());
    let slow = RunCheckRequest { context: thread("cut"), check_name: "slow".into(), ..Default::default() };
    let cut_off = tokio::spawn(async move { agent.run_check(slow).await });
    eventually("the slow check is recorded", async || site.records("cut").await.pop()).await;
    assert_eq!(site.exit("cut").await, ["slow is still running"]);

    let acknowledged = [site.check("kept", "other").await, site.pass("kept", "gate").await];
    site.server.process.signal(Signal::SIGKILL);
    site.server.process.finish().await;
    assert!(cut_off.await.unwrap().is_err());

    let forgetful = [flags, &["--keep-executions", "1s", "--retention-interval", "50ms"]].concat();
    (site.server, site.operator) = Server::small(&site.home, &forgetful).await;
    site.agent = site.operator.clone();
    let request = GetExecutionRequest { execution_id: acknowledged[1].execution_id.clone(), ..Default::default() };
    eventually("retention has removed the execution", async || {
        site.agent.rpc().get_execution(request.clone()).await.err().filter(|it| it.code() == Code::NotFound)
    })
    .await;
    assert_eq!(site.records("kept").await, acknowledged);
    assert!(site.exit("kept").await.is_empty());
    assert_eq!(site.exit("cut").await, ["slow last ended without an exit code (CAUSE_EXECUTOR_LOST)"]);
}

#[tokio::test]
async fn on_sqlite_an_acknowledged_record_survives_kill_9() {
    an_acknowledged_record_survives_kill_9(&[]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set COILPEN_TEST_POSTGRES_URL"]
async fn on_postgres_an_acknowledged_record_survives_kill_9() {
    let url = env::var("COILPEN_TEST_POSTGRES_URL").expect("set COILPEN_TEST_POSTGRES_URL");
    let psql = async |sql: String| {
        Process::run(std::process::Command::new("psql").args([&url, "--quiet", "-c", &sql])).await.assert(0, "");
    };
    let schema = format!("test_{}", unique().replace('-', ""));
    psql(format!("CREATE SCHEMA {schema}")).await;
    let own = format!("{url}{}options=-csearch_path%3D{schema}", if url.contains('?') { '&' } else { '?' });
    an_acknowledged_record_survives_kill_9(&["--database-url", &own]).await;
    psql(format!("DROP SCHEMA {schema} CASCADE")).await;
}

#[tokio::test]
async fn the_audit_log_finds_a_provenance_record_that_was_edited_or_removed() {
    let site = Site::start(&[]).await;
    site.mission("edited", &[gate()]).await;
    let failed = site.check("edited", "gate").await;
    let mut audit = audit_service_client::AuditServiceClient::new(site.operator.service());
    let mut verify = async || audit.verify_audit_log(VerifyAuditLogRequest::default()).await.unwrap().into_inner();
    let sql = async |statements: &str| {
        let mut command = std::process::Command::new("python3");
        command.args(["-c", include_str!("../audit/sql.py"), statements]).arg(site.home.data_dir().join("coilpen.db"));
        assert_eq!(Process::run(&mut command).await.code, Some(0));
    };
    audit_service_client::AuditServiceClient::new(site.operator.service())
        .seal_audit_log(SealAuditLogRequest::default())
        .await
        .unwrap();
    sql("CREATE TABLE before AS SELECT * FROM provenance").await;
    for change in ["result = 'passed'", "evidence = x'980100'", "entry = 2", "check_name = 'other'", ""] {
        assert!(verify().await.intact);
        sql(&if change.is_empty() {
            "DELETE FROM provenance".into()
        } else {
            format!("UPDATE provenance SET {change}")
        })
        .await;
        let problems = format!("{:?}", verify().await.problems);
        assert!(problems.contains(&format!("provenance record of the check {}", failed.execution_id)), "{problems}");
        sql("DELETE FROM provenance; INSERT INTO provenance SELECT * FROM before").await;
    }
}
