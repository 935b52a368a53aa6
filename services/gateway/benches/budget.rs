//! Shows that shrinking takes time in proportion to the payload: ten times the bytes, about ten times the CPU time.

use std::{error::Error, fs, hint::black_box, thread};

use coilpen_gateway::{Budget, STANDARD_BUDGET_BYTES, Spill, govern};

const SMALL_BYTES: usize = 5_000_000;
const SCALE: usize = 10;
const ROUNDS: usize = 5;

/// A name, and how to write the element with an index.
type Shape = (&'static str, fn(usize) -> String);

const SHAPES: [Shape; 5] = [
    ("one long list", |index| (index % 1000).to_string()),
    ("records", |index| format!(r#"{{"id":{},"name":"a \"quoted\" name","score":0.25,"ok":true}}"#, index % 1000)),
    ("many small lists", |_| format!("{:?}", [12_345; 12])),
    ("nested", |_| format!(r#"{{"groups":[{}]}}"#, vec![format!(r#"{{"rows":{:?}}}"#, [[7; 30]; 30]); 30].join(","))),
    ("900 levels deep", |_| format!("{}{:?}{}", "[".repeat(900), [7; 900], "]".repeat(900))),
];

fn payload(element: fn(usize) -> String, bytes: usize) -> String {
    let mut payload = format!(r#"{{"success":true,"result":[{}"#, element(0));
    let mut index = 0;
    while payload.len() < bytes {
        index += 1;
        payload.push(',');
        payload.push_str(&element(index));
    }
    payload + "]}"
}

/// This thread's CPU time, which other work on the machine disturbs less than it does the clock.
fn cpu_ms() -> Result<f64, Box<dyn Error>> {
    // The kernel brings the figure up to date when it schedules.
    thread::yield_now();
    let statistics = fs::read_to_string("/proc/thread-self/schedstat")?;
    Ok(statistics.split(' ').next().unwrap_or_default().parse::<f64>()? / 1e6)
}

fn shrinking_ms(payload: &str) -> Result<f64, Box<dyn Error>> {
    let budget = Budget { bytes: STANDARD_BUDGET_BYTES, bucket: "python" };
    let before = cpu_ms()?;
    let shrunk = govern(black_box(payload), budget, Spill::Saved("truncated_tool_outputs/thread/execution.json"));
    let spent = cpu_ms()? - before;
    assert!(shrunk.len() <= budget.bytes && shrunk.contains("lists_shortened"));
    Ok(spent)
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("CPU time to shrink to {STANDARD_BUDGET_BYTES} bytes, the least of {ROUNDS} rounds");
    println!("{:<18}{:>10}{:>10}{:>8}", "shape", "5 MB", "50 MB", "ratio");
    for (name, element) in SHAPES {
        let (small, large) = (payload(element, SMALL_BYTES), payload(element, SCALE * SMALL_BYTES));
        let (mut small_ms, mut large_ms) = (f64::MAX, f64::MAX);
        for _ in 0..ROUNDS {
            small_ms = small_ms.min(shrinking_ms(&small)?);
            large_ms = large_ms.min(shrinking_ms(&large)?);
        }
        println!("{name:<18}{small_ms:>7.1} ms{large_ms:>7.1} ms{:>8.1}", large_ms / small_ms);
    }
    Ok(())
}
