//! The worked example, and its receipt in the hands of other software.

use std::{env, fs, path::Path, process::Command};

use base64::prelude::*;
use coilpen_proto::v1::{CreateEnvironmentRequest, ExecuteRequest};
use serde_json::{Value, json};

use super::sha256;
use crate::harness::{Home, Process, Server, request, result_of};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/checks");

/// The receipt with one byte of a member's content changed.
fn altered(receipt: &Value, pointer: &str, position: impl Fn(&[u8]) -> usize) -> Value {
    let mut receipt = receipt.clone();
    let member = receipt.pointer_mut(pointer).unwrap();
    let mut bytes = BASE64_STANDARD.decode(member.as_str().unwrap()).unwrap();
    let position = position(&bytes);
    bytes[position] ^= 1;
    *member = BASE64_STANDARD.encode(bytes).into();
    receipt
}

#[tokio::test]
async fn the_example_ends_in_a_receipt_that_verifies_elsewhere_and_fails_with_one_byte_changed() {
    let home = Home::new();
    let (server, client) = Server::small(&home, &[]).await;
    let programs = Path::new(env!("CARGO_BIN_EXE_coilpen")).parent().unwrap().display();
    let mut script: Command = home.coilpen_at(&Path::new(EXAMPLE).join("walkthrough.sh"), &[]);
    script.env("PATH", format!("{programs}:{}", env::var("PATH").unwrap()));
    let walked = Process::run(script.env("COILPEN_SERVER", format!("http://{}", server.address))).await;
    assert_eq!(walked.code, Some(0), "{walked:#?}");
    let mut rest = walked.stdout.as_str();
    for line in [
        "3 orders, invalid: A2\norders_are_valid failed: exit code 1, expected 0",
        "cannot leave clean:\n  orders_are_valid last exited with 1",
        "orders_are_valid refused: library_changed",
        "orders_are_valid passed: exit code 0",
        "entered publish\nthe mission is complete",
    ] {
        rest = rest.split_once(line).unwrap_or_else(|| panic!("{line}: {}", walked.stdout)).1;
    }

    let read = |name: &str| fs::read_to_string(home.path().join(name)).unwrap();
    let receipt: Value = serde_json::from_str(&read("receipt.json")).unwrap();
    let marker = br#""entry":""#;
    let entry = |payload: &[u8]| payload.windows(marker.len()).position(|it| it == marker).unwrap() + marker.len();
    let receipts =
        [receipt.clone(), altered(&receipt, "/payload", entry), altered(&receipt, "/signatures/0/sig", |_| 0)];
    for (receipt, code) in receipts.iter().zip([0, 1, 1]) {
        home.write("copy.json", receipt.to_string());
        let verified = Process::run(&mut home.coilpen(&["verify", "copy.json", "--key", "key.pem"])).await;
        assert_eq!(verified.code, Some(code), "{verified:?}");
    }

    let (name, requirements) = ("dsse".to_owned(), vec!["securesystemslib[crypto]==1.3.1".into()]);
    let wanted = CreateEnvironmentRequest { name: name.clone(), requirements, ..Default::default() };
    client.environments().create_environment(wanted).await.unwrap();
    let variables_json = json!({"receipts": receipts, "pem": read("key.pem")}).to_string();
    let run = ExecuteRequest { environment: name, variables_json, ..request(include_str!("verify_dsse.py")) };
    let statements = result_of(&client.execute(run).await);
    assert_eq!((&statements[1], &statements[2]), (&Value::Null, &Value::Null));
    let script = sha256(fs::read(format!("{EXAMPLE}/repository/check_orders.py")).unwrap());
    assert_eq!(statements[0]["_type"], "https://in-toto.io/Statement/v1");
    assert_eq!(statements[0]["subject"][0], json!({"name": "check_orders.py", "digest": {"sha256": script}}));
    assert_eq!(
        (&statements[0]["predicate"]["success"], &statements[0]["predicate"]["exit_code"]),
        (&json!(true), &json!(0))
    );
}
