use coilpen_proto::v1::*;
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::{Finished, Kind, Masker, forms, json, text};

const LONG: &str = "zq_live_8Fh2kLm9Xw4Rt7Vb1Nc6Yd3Gs5Pj0";

fn secrets(values: &[&str]) -> Vec<super::Secret> {
    values.iter().map(|&value| super::Secret { name: String::new(), value: value.into() }).collect()
}

fn masker(values: &[&str]) -> Masker {
    Masker::new(&secrets(values))
}

fn masked(masker: &Masker, text: &str) -> String {
    text::masked(masker.0.as_ref().unwrap(), text).unwrap_or_else(|| text.to_owned())
}

#[test]
fn however_the_chunks_fall_a_stream_is_masked_as_a_plain_search_would_mask_it() {
    let mut random = StdRng::seed_from_u64(6);
    for _ in 0..300 {
        // So few letters make values overlap, touch, and begin one another.
        let mut word = |length| -> String {
            let length = random.random_range(length);
            (0..length).map(|_| ['x', 'y', 'y', '_'].choose(&mut random).unwrap()).collect()
        };
        let values = [word(6..9), word(6..17), word(17..40)];
        let parts = [&values[0], &values[1], &values[2], &values[2][1..], &word(0..9), &word(0..30), "é", " "];
        let text = (0..12).map(|_| *parts.choose(&mut random).unwrap()).collect::<String>() + "!";

        let mut hidden = vec![false; text.len()];
        for piece in values.iter().flat_map(|value| value.as_bytes().windows(value.len().min(16))) {
            for start in (0..text.len()).filter(|&start| text.as_bytes()[start..].starts_with(piece)) {
                hidden[start..start + piece.len()].fill(true);
            }
        }
        let marked: Vec<_> = text.bytes().zip(hidden).collect();
        let runs = marked.chunk_by(|one, next| one.1 && next.1);
        let expected: Vec<_> = runs.flat_map(|run| if run[0].1 { b"***".to_vec() } else { vec![run[0].0] }).collect();

        let masker = masker(&values.each_ref().map(String::as_str));
        let (mut stream, mut rest, mut output) = (masker.stream().unwrap(), text.as_bytes(), Vec::new());
        while !rest.is_empty() {
            output.extend(stream.push(rest.split_off(..random.random_range(1..=rest.len().min(20))).unwrap()));
        }
        output.extend(stream.finish());
        assert_eq!(output, expected, "{values:?} in {text}");
        assert_eq!(masked(&masker, &text).as_bytes(), expected, "{values:?} in {text}");
    }
}

#[test]
fn a_finished_line_is_not_held_back_and_a_value_cut_short_is_not_let_out() {
    let mut stream = masker(&[LONG, "first line of the key\nsecond line of the key"]).stream().unwrap();
    assert_eq!(stream.push(b"step 1\n"), b"step 1\n");
    assert_eq!(stream.push(b"\xff: zq_live_8Fh2"), b"\xff: ");
    assert_eq!(stream.finish(), b"***");
}

#[test]
fn parts_that_code_takes_out_of_a_value_are_masked_and_indentation_is_not() {
    let indented = format!("robot-user\n{}token: {LONG}", " ".repeat(20));
    let masker = masker(&["postgres://app:p%40ssw0rd-9@db.test/sales", &indented]);
    assert_eq!(masked(&masker, "bad p@ssw0rd-9 for robot-user"), "bad *** for ***");
    assert_eq!(masked(&masker, &format!("0|{}...", &LONG[..20])), "0|***...");
    let table = format!("a{}total", " ".repeat(30));
    assert_eq!(masked(&masker, &table), table);
}

#[test]
fn nothing_recognisable_is_left_of_a_value_wherever_the_runtime_cuts_it() {
    assert!(include_str!("../../runtime/coilpen_runtime/text.py").contains(r#"b"\n... [truncated] ...\n""#));
    for value in [LONG, "hunter22"] {
        let masker = masker(&[value]);
        for at in 3..=value.len() - 3 {
            let clipped = format!("<{}\n... [truncated] ...\n{}>", &value[..at], &value[at..]);
            assert_eq!(masked(&masker, &clipped), "<***\n... [truncated] ...\n***>");
        }
    }
}

#[test]
fn the_forms_of_a_value_that_is_all_escapes_are_bounded_and_include_the_likely_ones() {
    let value = "\x01é'\"\\/🦀".repeat(1000);
    let forms = forms::of(&value);
    assert!(forms.iter().map(String::len).sum::<usize>() < 33 * value.len());
    assert!(forms.contains(&value) && forms.contains(&r#"\u0001\u00e9'\"\\/\ud83e\udd80"#.repeat(1000)));
}

#[test]
fn json_stays_valid_and_keeps_every_member() {
    let masker = masker(&["hunter22", "a\"b\\c\nd", "48151623", "1, 2, 3"]);
    for (json, expected) in [
        (r#"{"hunter22": 1, "a\"b\\c\nd" :[{"hunter22":"\\"}]}"#, r#"{"***": 1, "***2" :[{"***":"\\"}]}"#),
        ("[48151623,-48151623.0,0.481516234,1e-7,true]", r#"["***","***",0.481516234,1e-7,true]"#),
        (r#"["\u0068unter22 é", "\ud800 hunter22", "\u00e9", ""]"#, r#"["*** é", "***", "\u00e9", ""]"#),
        ("[1, 2, 3]", "[1, 2, 3]"),
        ("", ""),
    ] {
        assert_eq!(json::masked(masker.0.as_ref().unwrap(), json), expected);
    }
}

#[test]
fn every_text_of_every_event_is_masked() {
    let events = |value: &str| {
        let (text, json) = (|| format!("<{value}>"), || format!(r#"{{"a":"{value}"}}"#));
        let guidance =
            SafetyGuidance { matched_code: text(), reason: text(), next_steps: vec![text()], ..Default::default() };
        let location = Some(WorkspacePath { repo_id: text(), path: text(), in_git_root: false });
        let finished = Finished {
            result_json: json(),
            result_variables_json: json(),
            skipped_variables: vec![SkippedVariable { name: text(), reason: text() }],
            error: Some(Error { r#type: text(), message: text(), traceback: text() }),
            failure: Some(Failure { next_steps: vec![text()], ..Default::default() }),
            warnings: vec![Warning { code: "call_refused".into(), message: text() }],
            violation: Some(guidance.clone()),
            guard_violations: vec![guidance],
            changed_files: vec![ChangedFile { location, display_path: text(), ..Default::default() }],
            ..Default::default()
        };
        [
            Kind::Finished(Box::new(finished)),
            Kind::Progress(ProgressEvent { message: text(), step: text(), data_json: json(), ..Default::default() }),
            Kind::Destination(Destination { host: text().to_lowercase(), reason: text(), ..Default::default() }),
        ]
    };
    let mut seen = events(LONG);
    seen.iter_mut().for_each(|event| masker(&[LONG]).event(event));
    assert_eq!(seen, events("***"));
}

#[test]
fn a_masker_can_be_widened_and_without_secrets_there_is_none() {
    let first = masker(&["hunter22"]);
    let both = first.with(&secrets(&[LONG]));
    assert_eq!(masked(&both, &format!("hunter22 {LONG}")), "*** ***");
    assert_eq!(masked(&first, LONG), LONG);
    assert!(masker(&[]).stream().is_none());
}
