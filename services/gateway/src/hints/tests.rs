use prost::Message;

use super::*;

fn reminders(hints: &Hints, code: &str) -> usize {
    hints.advise(code, None).map_or(0, |advice| advice.agent_reminders.len())
}

#[test]
fn each_built_in_topic_is_noticed_in_any_case() {
    let hints = Hints::default();
    for code in [
        "import boto3",
        "# with the AWS SDK",
        "'aws-cli'",
        "EKS_CLUSTER = 1",
        "from kubernetes import client",
        "print('Helm')",
        "run(['kubectl'])",
        "cloud_deployment()",
        "# Cloud\n# monitoring",
    ] {
        assert_eq!(reminders(&hints, code), 1, "{code}");
    }
}

#[test]
fn part_of_a_word_or_of_a_phrase_sets_nothing_off() {
    for code in ["", "timedelta(weeks=2)", "helmet = overwhelm", "boto30", "éks ekså", "word cloud", "laws cli"] {
        assert_eq!(Hints::default().advise(code, None), None, "{code}");
    }
}

#[test]
fn the_error_counts_and_shared_advice_is_given_once() {
    let error = v1::Error { message: "No module named 'boto3'".into(), ..Default::default() };
    let advice = Hints::default().advise("helm, kubectl", Some(&error)).unwrap();
    assert_eq!(advice.agent_reminders.len(), 2);
    assert_eq!(advice.sandbox_tools_recommended, ["sandbox_action"]);
    assert_eq!(advice.sandbox_tools_reference, "The aws-eks-sandbox-operations skill");
}

#[test]
fn another_table_replaces_the_built_in_one() {
    let hints = Hints::parse("[[hint]]\nwords = ['Überweisung']\nreminder = 'Ask first.'").unwrap();
    assert_eq!((reminders(&hints, "ÜBERWEISUNG"), reminders(&hints, "boto3")), (1, 0));
    assert_eq!(reminders(&Hints::parse("# none\n").unwrap(), "boto3"), 0);
}

#[test]
fn a_bad_table_is_refused_with_its_line() {
    for (rest, expected) in [
        ("words = ['a']\nreminder = oops", "line 4: "),
        ("words = ['a']\nreminder = 'r'\ntool = []", "line 5: unknown field `tool`"),
        ("words = ['a']", "line 2: missing field `reminder`"),
        ("words = 'a'\nreminder = 'r'", "line 3: invalid type"),
        ("words = [\n'a',\n'c++']\nreminder = 'r'", "line 5: \"c++\" is not a word"),
        ("words = ['']\nreminder = 'r'", "line 3: \"\" is not a word"),
        ("words = []\nreminder = 'r'", "line 4: this reminder has no `words`"),
        ("words = ['a']\nreminder = ' '", "line 4: `reminder` is empty"),
    ] {
        let error = Hints::parse(&format!("\n[[hint]]\n{rest}")).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn all_the_advice_of_a_table_fits_in_16_kib() {
    let table = |count| -> String {
        (0..count).map(|index| format!("[[hint]]\nwords = ['a']\nreminder = '{index:1014}'\n")).collect()
    };
    let advice = Hints::parse(&table(16)).unwrap().advise("a", None).unwrap();
    assert!(advice.agent_reminders.len() == 16 && advice.encoded_len() <= 16 << 10);
    assert!(Hints::parse(&table(17)).unwrap_err().to_string().starts_with("line 51: with this hint"));
}
