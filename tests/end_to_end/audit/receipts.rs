//! `coilpen verify`, on receipts that securesystemslib signed with a key that has since been thrown away.

use super::Site;

const PASSED: &str = include_str!("receipts/passed.json");

#[tokio::test]
async fn the_exit_code_tells_a_forgery_from_bad_input_and_from_an_unmet_demand() {
    let site = Site::sqlite();
    for (name, contents) in [
        ("key.pem", include_str!("receipts/key.pem")),
        ("other.pem", &site.output("audit keys").await),
        ("passed.json", PASSED),
        ("failed.json", include_str!("receipts/failed.json")),
        ("foreign.json", include_str!("receipts/foreign.json")),
        ("changed.json", &PASSED.replacen("eyJf", "eyJg", 1)),
        ("cut.json", &PASSED[..99]),
        ("gate.py", "pass\n"),
    ] {
        site.home.write(name, contents);
    }
    for (arguments, code, said) in [
        ("passed.json --key key.pem --require-pass --subject gate.py", 0, "The check `gate` passed"),
        ("passed.json --key key.pem --json", 0, r#""verified":true"#),
        ("failed.json --key key.pem", 0, "did NOT pass"),
        ("foreign.json --key key.pem", 0, "https://example.com/review"),
        ("changed.json --key key.pem", 1, "has been changed"),
        ("passed.json --key other.pem --json", 1, r#""verified":false"#),
        ("cut.json --key key.pem", 2, "not a DSSE envelope"),
        ("passed.json --key data/signing.key", 2, "holds a private key"),
        ("passed.json --key gate.py", 2, "no public key"),
        ("failed.json --key key.pem --require-pass", 3, "did not pass"),
        ("foreign.json --key key.pem --require-pass", 3, "not the record of a check"),
        ("passed.json --key key.pem --subject key.pem", 3, "none of the receipt's subjects"),
    ] {
        let finished = site.run(&format!("verify {arguments}")).await;
        let is_said = finished.stdout.contains(said) || finished.stderr.contains(said);
        assert!(finished.code == Some(code) && is_said, "{arguments}: {finished:?}");
    }
}
