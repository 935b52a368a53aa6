//! The audit log from the command line, with someone at the database's own prompt.

mod receipts;

use std::{env, process::Command};

use nix::sys::signal::Signal;

use crate::harness::{Finished, Home, Process, Server, unique};

/// A data folder, and the database that goes with it.
struct Site {
    home: Home,
    postgres: Option<String>,
}

impl Site {
    fn sqlite() -> Self {
        Self { home: Home::new(), postgres: None }
    }

    fn postgres() -> Self {
        let url = env::var("COILPEN_TEST_POSTGRES_URL").expect("COILPEN_TEST_POSTGRES_URL must name a database");
        let (schema, separator) =
            (format!("audit_{}", unique().replace('-', "")), if url.contains('?') { '&' } else { '?' });
        let site =
            Self { home: Home::new(), postgres: Some(format!("{url}{separator}options=-csearch_path%3D{schema}")) };
        site.sql(&format!("CREATE SCHEMA {schema}"));
        site
    }

    /// Returns the rows, if it is a query.
    fn sql(&self, statements: &str) -> String {
        let output = match &self.postgres {
            Some(url) => Command::new("psql").args(["-XqAt", url, "-c", statements]).output(),
            None => Command::new("python3")
                .args(["-c", include_str!("audit/sql.py"), statements])
                .arg(self.home.data_dir().join("coilpen.db"))
                .output(),
        };
        let output = output.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.home.coilpen(&line.split(' ').collect::<Vec<_>>());
        command.envs(self.postgres.iter().map(|url| ("COILPEN_DATABASE_URL", url)));
        command
    }

    async fn run(&self, line: &str) -> Finished {
        Process::run(&mut self.command(line)).await
    }

    async fn output(&self, line: &str) -> String {
        let finished = self.run(line).await;
        assert_eq!(finished.code, Some(0), "{line}: {finished:?}");
        finished.stdout
    }

    async fn finds(&self, line: &str, problem: &str) {
        let finished = self.run(line).await;
        assert!(finished.code == Some(1) && finished.stdout.contains(problem), "{problem}: {finished:?}");
    }

    /// Seal 1 covers the entries 1 and 2, and seals 2 to 4 one each. Returns the head.
    async fn fill(&self) -> String {
        let mut head = self.output("audit seal").await;
        for _ in 0..3 {
            self.output("token create").await;
            head = self.output("audit seal").await;
        }
        head.trim().to_owned()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if let Some((_, schema)) = self.postgres.as_ref().and_then(|url| url.rsplit_once("%3D")) {
            self.sql(&format!("DROP SCHEMA {schema} CASCADE"));
        }
    }
}

macro_rules! on_both {
    ($($name:ident),+) => {
        mod sqlite {
            $(#[tokio::test]
            async fn $name() {
                super::$name(super::Site::sqlite()).await;
            })+
        }

        mod postgres {
            $(#[tokio::test]
            #[ignore = "needs PostgreSQL and psql: set COILPEN_TEST_POSTGRES_URL"]
            async fn $name() {
                super::$name(super::Site::postgres()).await;
            })+
        }
    };
}

on_both!(each_kind_of_tampering_is_named, runs_are_sealed_across_a_kill_and_only_retention_may_trim);

async fn each_kind_of_tampering_is_named(site: Site) {
    let pinned = format!("audit verify --head {}", site.fill().await);
    site.sql("CREATE TABLE entries AS SELECT * FROM audit_entries; CREATE TABLE seals AS SELECT * FROM audit_seals");
    let swap = "UPDATE audit_entries SET sequence = sequence + 10 WHERE sequence < 3; \
                UPDATE audit_entries SET sequence = 13 - sequence WHERE sequence > 10";
    let copy = "INSERT INTO audit_entries SELECT tenant_id, 6, source_id, kind, status, bot_id, thread_id, user_id, \
                create_time, entry FROM audit_entries WHERE sequence = 5";
    for (tampering, problem) in [
        ("UPDATE audit_entries SET entry = replace(entry, 'create', 'revoke') WHERE sequence = 3", "entry 3: changed"),
        ("UPDATE audit_entries SET bot_id = 'another' WHERE sequence = 4", "entry 4: changed"),
        ("DELETE FROM audit_entries WHERE sequence = 2", "entry 2: missing"),
        ("DELETE FROM audit_entries WHERE sequence = 5", "entry 5: missing"),
        (copy, "entry 6: no good seal"),
        (swap, "entry 1 to entry 2: another entry has been moved"),
        (
            "UPDATE audit_seals SET envelope = replace(envelope, 'eyJ0', 'eyJ1') WHERE number = 2",
            "seal 2: its signature",
        ),
        ("UPDATE audit_seals SET number = 9 WHERE number = 2", "seal 9: seal 2 has been put in its place"),
        ("DELETE FROM audit_seals WHERE number = 2; DELETE FROM audit_entries WHERE sequence = 3", "seal 2: missing"),
        ("DELETE FROM audit_seals WHERE number = 1; DELETE FROM audit_entries WHERE sequence < 3", "seal 1: missing"),
        (
            "DELETE FROM audit_seals WHERE number = 4; DELETE FROM audit_entries WHERE sequence = 5",
            "seal 4: it is the pinned",
        ),
    ] {
        site.sql(tampering);
        site.finds(&pinned, problem).await;
        site.sql(
            "DELETE FROM audit_entries; INSERT INTO audit_entries SELECT * FROM entries; \
             DELETE FROM audit_seals; INSERT INTO audit_seals SELECT * FROM seals",
        );
    }
    assert!(site.output(&pinned).await.contains("intact (entries: 5, seals: 4"));
    site.sql("UPDATE admin_changes SET detail = '[]' WHERE action = 'create_tenant'");
    site.finds("audit verify --all-tenants --json", "RECORD_EDITED").await;
}

async fn runs_are_sealed_across_a_kill_and_only_retention_may_trim(site: Site) {
    site.home.write("job.py", "pass");
    site.output("run job.py").await;
    assert_eq!(site.sql("SELECT status FROM audit_entries WHERE kind = 'execution'"), "succeeded");

    let mut server = Server::start(&mut site.command("serve"));
    let killed = server.client(&site.home).await.run("1 / 0").await;
    server.process.signal(Signal::SIGKILL);
    server.process.finish().await;
    assert!(site.output("audit list --status user_error --since 1h").await.contains(&killed.id));
    site.sql("UPDATE executions SET status = 'succeeded'");
    site.finds("audit verify", &format!("the record of the execution {} has been changed", killed.id)).await;

    let server = Server::start(&mut site.command("serve --keep-executions 1ms --keep-audit 1ms"));
    let rows = "SELECT (SELECT COUNT(*) FROM audit_entries) + (SELECT COUNT(*) FROM executions)";
    crate::harness::until("all is trimmed", || site.sql(rows) == "0").await;
    drop(server);
    site.output("token create").await;
    assert!(site.output("audit verify").await.contains("intact (entries: 1, seals: 2"));
    site.sql("DELETE FROM audit_seals WHERE number = (SELECT MIN(number) FROM audit_seals)");
    site.finds("audit verify", "missing, and retention has not signed for that").await;
}

#[tokio::test]
async fn an_export_verifies_offline_with_the_public_keys_alone() {
    let site = Site::sqlite();
    let (head, old_key) = (site.fill().await, site.output("audit keys").await);
    let (keys, export) = (site.output("audit rotate-key").await, site.output("audit export --with-seals").await);
    let (auditor, check) = (Site::sqlite(), format!("audit verify-export log.jsonl --key keys.pem --head {head}"));
    auditor.home.write("keys.pem", keys);
    auditor.home.write("log.jsonl", export.replace('\n', "\r\n"));
    assert!(auditor.output(&check).await.contains("intact (entries: 6, seals: 5"));
    assert!(!auditor.home.data_dir().exists());

    auditor.home.write("keys.pem", old_key);
    auditor.finds(&check, "seal 5: no trusted key").await;
    auditor.home.write("log.jsonl", export.replace("create_tenant", "delete_tenant"));
    auditor.finds(&check, "entry 1: changed").await;
    auditor.home.write("log.jsonl", export.lines().take(3).collect::<Vec<_>>().join("\n"));
    auditor.finds(&check, "seal 4: it is the pinned head").await;
    auditor.home.write("log.jsonl", site.output("audit export").await);
    auditor.run(&check).await.assert_complains(2, "has no seals");
}
