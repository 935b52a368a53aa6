//! Times whole scans of a 100-line script, and of ten copies of it.

use std::{hint::black_box, time::Instant};

use coilpen_policy::scan;
use coilpen_proto::internal::ScanRequest;

const SCRIPT: &str = include_str!("script.py");
const ROUNDS: usize = 1001;

fn main() {
    let requests = [1, 10].map(|copies| ScanRequest { code: SCRIPT.repeat(copies), ..Default::default() });
    for request in &requests {
        assert_eq!(scan(request).violations, []);
    }
    // The two take turns, so that other work on the machine slows both alike.
    let rounds: Vec<_> = (0..ROUNDS).map(|_| requests.each_ref().map(milliseconds)).collect();
    let [short, long] = [0, 1].map(|index| {
        let mut times: Vec<_> = rounds.iter().map(|round| round[index]).collect();
        times.sort_by(f64::total_cmp);
        println!("{:>5} lines: {:.3} ms", requests[index].code.lines().count(), times[ROUNDS / 2]);
        times[ROUNDS / 2]
    });
    println!("ratio: {:.1}", long / short);
}

fn milliseconds(request: &ScanRequest) -> f64 {
    let start = Instant::now();
    black_box(scan(black_box(request)));
    start.elapsed().as_secs_f64() * 1000.0
}
