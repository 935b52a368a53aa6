//! Random payloads, checked against a model that works on decoded values.

use rand::{Rng, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use super::{PATH, RECORD, Spill, governed_text, length};

fn text(random: &mut StdRng, most: usize) -> String {
    let pieces = ["a", "row", "é", "😀", "\"", "\\", "]", "},", ":", "\n", " "];
    (0..random.random_range(0..=most)).map(|_| pieces[random.random_range(0..pieces.len())]).collect()
}

/// A value with about `size` leaves.
fn value(random: &mut StdRng, size: usize) -> Value {
    match random.random_range(if size > 1 { 4..7 } else { 0..4 }) {
        0 => json!(random.random::<i64>() >> random.random_range(0..64)),
        1 => json!(text(random, 12)),
        2 => [json!(null), json!(true), json!([]), json!({}), json!(0.5)][random.random_range(0..5)].clone(),
        3 if random.random_ratio(1, 40) => json!(text(random, 900)),
        3 => json!(7),
        4 => object(random, size),
        _ => {
            let most = if random.random() { size } else { size.min(5) };
            let count = random.random_range(1..=most);
            (0..count).map(|_| value(random, size / count)).collect()
        }
    }
}

fn object(random: &mut StdRng, size: usize) -> Value {
    let count = random.random_range(1..5);
    (0..count).map(|key| (format!("{}{key}", text(random, 3)), value(random, size / count))).collect()
}

/// Checks that only trailing elements are missing, and returns the entries that should report them.
fn cuts(whole: &Value, shrunk: &Value, path: &[Value]) -> Vec<Value> {
    let below = |step: Value, whole, shrunk| cuts(whole, shrunk, &[path, &[step]].concat());
    match (whole, shrunk) {
        (Value::Object(whole), Value::Object(shrunk)) => {
            assert!(whole.keys().eq(shrunk.keys()), "a key is missing at {path:?}");
            whole.iter().flat_map(|(key, value)| below(json!(key), value, &shrunk[key])).collect()
        }
        (Value::Array(whole), Value::Array(shrunk)) => {
            let own = json!({"path": path, "kept": shrunk.len(), "total": whole.len()});
            let inner = shrunk.iter().enumerate().flat_map(|(index, kept)| below(json!(index), &whole[index], kept));
            inner.chain((shrunk.len() < whole.len()).then_some(own)).collect()
        }
        _ => {
            assert_eq!(whole, shrunk);
            Vec::new()
        }
    }
}

fn at<'a>(value: &'a mut Value, path: &Value) -> &'a mut Value {
    path.as_array().unwrap().iter().fold(value, |value, step| match step.as_str() {
        Some(key) => &mut value[key],
        None => &mut value[step.as_u64().unwrap() as usize],
    })
}

fn emptied(value: &Value) -> Value {
    match value {
        Value::Array(_) => json!([]),
        Value::Object(members) => members.iter().map(|(key, value)| (key.clone(), emptied(value))).collect(),
        other => other.clone(),
    }
}

/// The size of the answer that would deliver `candidate`.
fn size_of_answer(whole: &Value, mut candidate: Value, record: &Value) -> usize {
    let entries = cuts(whole, &candidate, &[]);
    candidate[RECORD] = record.clone();
    candidate[RECORD]["truncated_keys"] = entries.into();
    candidate[RECORD]["bytes_after"] = candidate.to_string().len().into();
    candidate.to_string().len()
}

fn sorted(entries: &[Value]) -> Vec<String> {
    let mut entries: Vec<_> = entries.iter().map(Value::to_string).collect();
    entries.sort();
    entries
}

#[test]
fn a_shrunk_object_fits_keeps_every_key_and_could_hold_no_further_element() {
    let mut shrunk_count = 0;
    for seed in 0..300 {
        let random = &mut StdRng::seed_from_u64(seed);
        let (mut whole, budget) = (object(random, 1200), random.random_range(2048..4000));
        let payload = whole.to_string();
        if payload.len() <= budget {
            continue;
        }
        let spill = if random.random() { Spill::Saved(PATH) } else { Spill::Failed };
        let mut shrunk: Value = serde_json::from_str(&governed_text(&payload, budget, spill)).unwrap();
        let record = shrunk.as_object_mut().unwrap().remove(RECORD).unwrap();
        if record["truncation_basis"] == "object_irreducible" {
            assert!(size_of_answer(&whole, emptied(&whole), &record) > budget, "seed {seed}");
            continue;
        }
        shrunk_count += 1;
        let entries = cuts(&whole, &shrunk, &[]);
        assert_eq!(sorted(record["truncated_keys"].as_array().unwrap()), sorted(&entries), "seed {seed}");

        for entry in entries.iter().step_by(entries.len().div_ceil(4)) {
            let all = at(&mut whole, &entry["path"]).as_array().unwrap().clone();
            let rest = &all[length(at(&mut shrunk, &entry["path"]))..];
            for more in [&rest[..1], &[emptied(&rest[0])], rest] {
                let mut fuller = shrunk.clone();
                at(&mut fuller, &entry["path"]).as_array_mut().unwrap().extend_from_slice(more);
                assert!(size_of_answer(&whole, fuller, &record) > budget, "seed {seed}: {entry} has room for more");
            }
        }
    }
    assert!(shrunk_count > 200, "only {shrunk_count} payloads were shrunk");
}

#[test]
fn spacing_and_an_amended_next_are_counted_too() {
    for seed in 0..100 {
        let random = &mut StdRng::seed_from_u64(seed);
        let next = json!({"verb": "page", "why": "More remain."});
        let whole = json!({"data": object(random, 600), "next": next, "ones": vec![1; 3000]});
        let (payload, budget) = (format!("{whole:#}"), random.random_range(4000..8000));
        let text = governed_text(&payload, budget, Spill::Saved(PATH));
        let mut shrunk: Value = serde_json::from_str(&text).unwrap();
        let record = shrunk.as_object_mut().unwrap().remove(RECORD).unwrap();
        let why = std::mem::replace(&mut shrunk["next"], next)["why"].take();

        let entries = cuts(&whole, &shrunk, &[]);
        assert_eq!(sorted(record["truncated_keys"].as_array().unwrap()), sorted(&entries), "seed {seed}");
        assert_eq!(why.as_str().unwrap().matches("] kept ").count(), entries.len(), "seed {seed}");
        // Another `1` takes a line, and may add a digit to the count in both places.
        assert!(text.len() + ",\n    1".len() + 2 > budget, "seed {seed}");
    }
}
