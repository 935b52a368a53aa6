//! Documents go in from the command line, and come out in a session's home.

use coilpen_proto::v1::{session_service_client::SessionServiceClient, *};
use serde_json::Value;
use tonic::Code;

use crate::harness::{Client, Finished, Home, Process, Server, assert_refused};

const PRICES: &[u8] = b"Produit;Prix\r\nCaf\xe9 cr\xe8me;3,50 \x80\r\n";
const NOTES: &str = "годовой отчёт 報告.txt";

struct Desk {
    server: Server,
    client: Client,
    home: Home,
}

impl Desk {
    async fn coilpen(&self, args: &[&str]) -> Finished {
        let mut command = self.home.coilpen(args);
        Process::run(command.env("COILPEN_SERVER", &self.server.address).env("COILPEN_TOKEN", self.home.token())).await
    }

    async fn json(&self, args: &[&str]) -> Value {
        let finished = self.coilpen(&[args, &["--json"]].concat()).await;
        serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{}", finished.stderr))
    }

    async fn session(&self, base: &str) -> Result<String, tonic::Status> {
        let request = CreateSessionRequest { knowledge_base_ids: vec![base.into()], ..Default::default() };
        let created = SessionServiceClient::new(self.client.service()).create_session(request).await?;
        Ok(created.into_inner().session.unwrap().id)
    }

    /// What the cell printed, and its import warnings. An input without a slash is an attachment.
    async fn cell(&self, session: &str, inputs: &[&str], code: &str) -> (String, Vec<String>) {
        let (kb_files, attachment_ids) = inputs.iter().map(|it| it.to_string()).partition(|it| it.contains('/'));
        let code = format!("import json, os\nfrom pathlib import Path\n{code}");
        let request =
            RunCellRequest { session_id: session.into(), code, kb_files, attachment_ids, ..Default::default() };
        let answer = SessionServiceClient::new(self.client.service()).run_cell(request).await;
        let execution = answer.unwrap().into_inner().execution.unwrap();
        assert_eq!(execution.status(), Status::Succeeded, "{execution:?}");
        (execution.stdout.trim_end().into(), execution.cell.unwrap().import_warnings)
    }

    async fn quiet_cell(&self, session: &str, inputs: &[&str], code: &str) -> String {
        let (stdout, warnings) = self.cell(session, inputs, code).await;
        assert_eq!(warnings, [""; 0]);
        stdout
    }
}

async fn files_arrive_byte_for_byte_with_companions(desk: &Desk, session: &str) {
    let index = "print([(it['fileName'], it.get('n')) for it in json.load(open('kb/docs/extracted_data.json'))])";
    assert_eq!(desk.quiet_cell(session, &[], index).await, "[]");
    desk.home.write("prix.csv", PRICES);
    desk.home.write(NOTES, "\u{feff}Итог".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    desk.json(&["kb", "upload", "docs", "prix.csv", "--fields", r#"{"n": 123456789012345678901}"#]).await;
    desk.json(&["kb", "upload", "docs", NOTES]).await;
    let listed = desk.quiet_cell(session, &[], &format!("{index}\nprint(os.listdir('kb/docs'))")).await;
    assert_eq!(listed, format!("[('prix.csv', 123456789012345678901), ('{NOTES}', None)]\n['extracted_data.json']"));

    let show = |path: &str| format!("print(Path('{path}').read_bytes().hex(), Path('{path}.md').read_text('utf-8'))");
    let prices = desk.quiet_cell(session, &["kb/docs/prix.csv"], &show("kb/docs/prix.csv")).await;
    let hex: String = PRICES.iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(prices, format!("{hex} | Produit | Prix |\n| --- | --- |\n| Café crème | 3,50 € |"));
    let notes = format!("kb/docs/{NOTES}");
    assert_eq!(desk.quiet_cell(session, &[&notes], &show(&notes)).await, "fffe180442043e043304 Итог");
}

async fn edits_and_deletions_are_kept(desk: &Desk, session: &str) {
    let prices = ["kb/docs/prix.csv"];
    desk.quiet_cell(session, &[], "Path('kb/docs/prix.csv').write_text('mine'); os.remove('kb/docs/prix.csv.md')")
        .await;
    let restart = RestartSessionRequest { session_id: session.into(), ..Default::default() };
    SessionServiceClient::new(desk.client.service()).restart_session(restart).await.unwrap();
    let look = "print(Path('kb/docs/prix.csv').read_text(), os.path.exists('kb/docs/prix.csv.md'))";
    assert_eq!(desk.quiet_cell(session, &prices, look).await, "mine False");
    desk.json(&["kb", "rm", "docs", "prix.csv"]).await;
    assert_eq!(desk.quiet_cell(session, &prices, look).await, "mine False");
}

async fn a_collision_and_a_failure_can_be_tried_again(desk: &Desk, session: &str) {
    desk.home.write("data.bin", vec![7; 5 << 20]);
    let uploaded = desk.json(&["attachment", "upload", "data.bin"]).await;
    desk.quiet_cell(session, &[], "Path('data.bin').write_text('mine')").await;
    let inputs = ["kb/other/broken.pdf", uploaded["attachments"][0]["id"].as_str().unwrap()];
    let size = "print(os.path.getsize('data.bin'))";
    let (kept, warnings) = desk.cell(session, &inputs, &format!("{size}; os.remove('data.bin')")).await;
    assert_eq!((kept.as_str(), warnings.len()), ("4", 2));
    assert!(warnings[0].contains("no knowledge base") && warnings[1].contains("was kept"), "{warnings:?}");

    desk.home.write("broken.pdf", "%PDF-1.7 and no more");
    desk.json(&["kb", "create", "other"]).await;
    desk.json(&["kb", "upload", "other", "broken.pdf"]).await;
    let (seen, warnings) = desk.cell(session, &inputs, &format!("{size}; print(os.listdir('kb/other'))")).await;
    assert_eq!(seen, "5242880\n['broken.pdf']");
    assert!(matches!(&warnings[..], [only] if only.contains("no companion: it is damaged")), "{warnings:?}");
    let record = "print([it['path'] for it in json.load(open('.aster/imported-inputs.json'))][-2:])";
    assert_eq!(desk.quiet_cell(session, &inputs, record).await, "['kb/other/broken.pdf', 'data.bin']");
}

async fn a_given_companion_is_kept_and_a_file_is_replaced_only_when_asked(desk: &Desk) {
    let long = "0123456789".repeat(300_000);
    desk.home.write("summary.md", &long);
    let upload = ["kb", "upload", "other", "broken.pdf", "--companion", "summary.md"];
    desk.coilpen(&upload).await.assert_complains(2, "KNOWLEDGE_FILE_EXISTS");
    desk.json(&[&upload[..], &["--replace"]].concat()).await;
    desk.coilpen(&["kb", "cat", "other", "broken.pdf", "--companion"]).await.assert(0, &long);
    desk.coilpen(&["kb", "delete", "other"]).await.assert_complains(1, "KNOWLEDGE_BASE_NOT_EMPTY");
    desk.coilpen(&["kb", "delete", "other", "--force"]).await.assert(0, "deleted\n");
}

async fn documents_reach_sessions(tier: &str) {
    let home = Home::new();
    let (server, client) = Server::small(&home, &["--isolation-tier", tier]).await;
    let desk = Desk { server, client, home };
    assert_refused(desk.session("docs").await, Code::NotFound);
    desk.json(&["kb", "create", "docs"]).await;
    let session = desk.session("docs").await.unwrap();
    files_arrive_byte_for_byte_with_companions(&desk, &session).await;
    edits_and_deletions_are_kept(&desk, &session).await;
    a_collision_and_a_failure_can_be_tried_again(&desk, &session).await;
    a_given_companion_is_kept_and_a_file_is_replaced_only_when_asked(&desk).await;
}

#[tokio::test]
async fn documents_reach_sessions_on_landlock() {
    documents_reach_sessions("landlock").await;
}

#[tokio::test]
async fn documents_reach_sessions_on_namespaces() {
    documents_reach_sessions("namespaces").await;
}
