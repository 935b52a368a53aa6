mod properties;

use serde_json::{Value, json};

use super::*;

const PATH: &str = "truncated_tool_outputs/t/e.json";
const RECORD: &str = "tool_output_truncation";

/// Checks what holds of every answer to a payload that is too large.
#[track_caller]
fn governed_text(payload: &str, bytes: usize, spill: Spill) -> String {
    let text = govern(payload, Budget { bytes, bucket: "python" }, spill).into_owned();
    assert!(text.len() <= bytes, "{} bytes in a budget of {bytes}", text.len());
    assert!(text.contains(&format!(r#""bytes_before":{},"bytes_after":{},"#, payload.len(), text.len())), "{text}");
    text
}

#[track_caller]
fn governed(payload: impl ToString, bytes: usize) -> Value {
    serde_json::from_str(&governed_text(&payload.to_string(), bytes, Spill::Saved(PATH))).unwrap()
}

fn numbers(count: usize) -> Value {
    (0..count).collect()
}

fn length(list: &Value) -> usize {
    list.as_array().unwrap().len()
}

#[test]
fn a_payload_that_fits_exactly_is_untouched() {
    let payload = json!({"rows": numbers(1000)}).to_string();
    assert_eq!(govern(&payload, Budget { bytes: payload.len(), bucket: "python" }, Spill::Failed), payload);
    assert!(length(&governed(&payload, payload.len() - 1)["rows"]) < 1000);
}

#[test]
fn only_the_longest_list_is_cut_when_that_is_enough() {
    let shrunk = governed(json!({"a": numbers(300), "b": {"rows": numbers(9000)}, "c": "text"}), 5000);
    assert_eq!((&shrunk["a"], &shrunk["c"]), (&numbers(300), &json!("text")));
    let (record, kept) = (&shrunk[RECORD], length(&shrunk["b"]["rows"]));
    assert_eq!(record["truncated_keys"], json!([{"path": ["b", "rows"], "kept": kept, "total": 9000}]));
    assert_eq!((&record["truncated"], &record["truncation_basis"]), (&json!(true), &json!("lists_shortened")));
    assert_eq!(record["full_output_ref"], PATH);
    assert!(record["agent_guidance"].as_str().unwrap().contains("not an error"));
}

#[test]
fn long_lists_are_cut_to_the_same_length() {
    let shrunk = governed(json!({"a": numbers(2000), "b": [numbers(9000), numbers(5000)]}), 5000);
    let lengths = [&shrunk["a"], &shrunk["b"][0], &shrunk["b"][1]].map(length);
    assert!(lengths.iter().all(|length| length.abs_diff(lengths[0]) <= 1), "{lengths:?}");
    assert_eq!(shrunk[RECORD]["truncated_keys"][0]["path"], json!(["b", 0]));
}

#[test]
fn many_short_lists_stay_whole_beside_a_long_one() {
    let short: Value = (0..80).map(|key| (key.to_string(), json!(vec![1; 50]))).collect();
    let shrunk = governed(json!({"long": numbers(9000), "short": short}), 10_000);
    assert_eq!((&shrunk["short"], length(&shrunk[RECORD]["truncated_keys"])), (&short, 1));
}

#[test]
fn an_element_that_cannot_fit_leaves_its_room_to_other_lists() {
    let shrunk = governed(json!({"huge": ["x".repeat(9000)], "small": [numbers(500)]}), 4000);
    assert_eq!((&shrunk["huge"], &shrunk["small"]), (&json!([]), &json!([numbers(500)])));
}

#[test]
fn what_is_kept_is_kept_as_it_was_written() {
    let start = r#" {"z": 123456789012345678901234567890, "a\ud800": [1.10, 1e999, "\u00e9\"]", "#;
    let text = governed_text(&format!("{start}{}0 ] }}\n", "0, ".repeat(2000)), 2048, Spill::Failed);
    assert!(text.starts_with(start) && text.contains(r#""path":["a\ud800"]"#), "{text}");
}

#[test]
fn a_list_is_found_thousands_of_levels_down() {
    let payload = format!("{}{}{}", r#"{"k":["#.repeat(4000), numbers(100_000), "]}".repeat(4000));
    let text = governed_text(&payload, 98_304, Spill::Failed);
    assert!(text.contains(&format!(r#"[{{"path":[{}"k",0],"kept":"#, r#""k",0,"#.repeat(3999))));
}

#[test]
fn a_call_shaped_next_is_told_of_the_cut_and_keeps_the_rest() {
    let next = json!({"verb": "page", "args": {"ids": numbers(400)}, "why": "More remain."});
    let payload = json!({"a\"b": numbers(9000), "next": next, "z": numbers(8000)}).to_string();
    let read = format!(r#"file(action="read", file_path="{PATH}", repo_id="apps""#);
    for (spill, way) in [(Spill::Saved(PATH), read.as_str()), (Spill::Failed, "narrow the call")] {
        let mut shrunk: Value = serde_json::from_str(&governed_text(&payload, 4000, spill)).unwrap();
        let why = std::mem::replace(&mut shrunk["next"]["why"], next["why"].clone());
        let (why, first, second) = (why.as_str().unwrap(), length(&shrunk["a\"b"]), length(&shrunk["z"]));
        let front = format!("Lists were shortened to fit: ['a\"b'] kept {first} of 9000; ['z'] kept {second} of 8000;");
        assert!(why.starts_with(&front) && why.contains(way) && why.ends_with(". More remain."), "{why}");
        assert_eq!(shrunk["next"], next);
    }
}

#[test]
fn any_other_next_is_untouched() {
    let inner = json!({"verb": "v", "why": "w"});
    for next in [json!("go"), json!({"why": "w"}), json!({"verb": "v", "why": ["w"]}), json!([inner]), numbers(600)] {
        let shrunk = governed(json!({"next": next, "other": inner, "rows": numbers(9000)}), 3200);
        assert_eq!((&shrunk["next"], &shrunk["other"]), (&next, &inner));
    }
}

#[test]
fn the_envelope_says_why_it_was_needed() {
    let rows = numbers(3000);
    let many_keys: String = (0..40).map(|key| format!(r#""{key}":0,"#)).collect();
    for (payload, basis) in [
        (rows.to_string(), "not_an_object"),
        ("plain é\u{1}\n\"text\" ".repeat(900), "not_an_object"),
        (json!({"rows": rows, "text": "😀".repeat(900)}).to_string(), "object_irreducible"),
        (json!({"rows": rows, RECORD: 1}).to_string(), "record_key_in_use"),
        (format!(r#"{{"rows":{rows},"in":[{{"1":0,"\u0031":0}}]}}"#), "serialized_key_collision"),
        (format!(r#"{{{many_keys}"7":{rows}}}"#), "serialized_key_collision"),
        (format!(r#"{{"rows":{rows},"mean":NaN}}"#), "structure_unwalkable"),
        (format!(r#"{{"deep":{}{}}}"#, "[".repeat(20_000), "]".repeat(20_000)), "structure_unwalkable"),
    ] {
        let envelope = governed(&payload, 3000);
        let (record, bytes_out) = (&envelope[RECORD], envelope.to_string().len());
        assert!(bytes_out > 3000 - 6 && envelope["tool_output_capped"] == true && record["truncated"] == true);
        assert_eq!((&record["truncation_basis"], &record["truncated_keys"]), (&json!(basis), &json!([])));
        let info = json!({
            "bucket": "python", "bytes_in": payload.len(), "bytes_out": bytes_out, "budget_bytes": 3000,
            "spill_path": PATH,
        });
        assert_eq!((&envelope["truncation_info"], &envelope["full_output_ref"]), (&info, &json!(PATH)));
        assert_eq!(envelope["agent_guidance"], record["agent_guidance"]);

        let (head, trailer) = envelope["preview"].as_str().unwrap().rsplit_once('\n').unwrap();
        assert!(payload.starts_with(head) && head.len() > 900, "{head}");
        assert!(trailer.contains(basis) && trailer.ends_with(&format!(r#""bytes_after":{bytes_out}}}]"#)), "{trailer}");
    }
}

#[test]
fn the_trailer_gives_way_when_there_is_no_room_for_it() {
    let has_trailer = |bytes| governed("x".repeat(9000), bytes)["preview"].as_str().unwrap().contains(RECORD);
    let trailers: Vec<_> = (1100..1300).map(has_trailer).collect();
    assert!(trailers.is_sorted() && !trailers[0] && trailers[199]);
}

#[test]
fn a_failed_spill_is_admitted() {
    let envelope: Value = serde_json::from_str(&governed_text(&"x".repeat(9000), 2048, Spill::Failed)).unwrap();
    assert_eq!(envelope["truncation_info"].get("spill_path"), Some(&Value::Null));
    for part in [&envelope, &envelope[RECORD]] {
        let guidance = part["agent_guidance"].as_str().unwrap();
        assert!(guidance.contains("no spill file is available") && guidance.contains("narrower"), "{guidance}");
        assert_eq!(part.get("full_output_ref"), Some(&Value::Null));
    }
}

#[test]
fn the_stated_size_is_exact_where_it_gains_a_digit() {
    for bytes in 9990..10_010 {
        governed(json!({"rows": vec![0; 6000]}), bytes);
        governed("x".repeat(11_000), bytes);
    }
}
