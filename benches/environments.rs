//! Times a repeat pandas run in a named environment against the same run in `default`, in turns, on one real server.

#![allow(clippy::unwrap_used)]

#[allow(dead_code, unused_imports, reason = "it is shared with the tests, which use more of it")]
#[path = "../tests/end_to_end"]
mod end_to_end {
    pub mod harness;
}

use std::time::{Duration, Instant};

use coilpen_proto::v1::{CreateEnvironmentRequest, ExecuteRequest};
use end_to_end::harness::{self, Client, request, result_of};

const JOB: &str = "import pandas as pd
frame = pd.DataFrame({'key': list('abcd') * 250, 'value': range(1000)})
result = int(frame.groupby('key')['value'].sum()['a'])";
const WARM_UP_TURNS: usize = 20;
const TURNS: usize = 100;
/// Lets the executor replace the sandbox that was used, as it can between an agent's calls.
const PAUSE: Duration = Duration::from_millis(50);

async fn time_run(client: &Client, environment: &str) -> Duration {
    tokio::time::sleep(PAUSE).await;
    let began = Instant::now();
    let execution = client.execute(ExecuteRequest { environment: environment.into(), ..request(JOB) }).await;
    let elapsed = began.elapsed();
    assert_eq!(result_of(&execution), 124_500);
    elapsed
}

fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}

#[tokio::main]
async fn main() {
    let home = harness::Home::new();
    let mut command = home.coilpen(&["serve"]);
    let server =
        harness::Server::start(command.env_remove("COILPEN_DEFAULT_REQUIREMENTS").env_remove("COILPEN_PRELOAD"));
    let client = server.client(&home).await;
    let named =
        CreateEnvironmentRequest { name: "named".into(), requirements: vec!["pandas".into()], ..Default::default() };
    client.environments().create_environment(named).await.unwrap();

    let first = time_run(&client, "named").await;
    let (mut in_default, mut in_named) = (Vec::new(), Vec::new());
    for _ in 0..WARM_UP_TURNS + TURNS {
        in_default.push(time_run(&client, "default").await);
        in_named.push(time_run(&client, "named").await);
    }
    let [default, named] = [in_default, in_named].map(|mut times| median_ms(times.split_off(WARM_UP_TURNS)));
    println!("first run in the named environment: {} ms", first.as_millis());
    println!("medians of {TURNS} turns: default {default:.1} ms, named {named:.1} ms, ratio {:.2}", named / default);

    let lock = client.environments().export_lock(coilpen_proto::v1::ExportLockRequest { name: "named".into() }).await;
    let twin =
        CreateEnvironmentRequest { name: "twin".into(), lock: lock.unwrap().into_inner().lock, ..Default::default() };
    let began = Instant::now();
    let reused = client.environments().create_environment(twin).await.unwrap().into_inner().build_reused;
    println!("a second environment from its lock: {} ms, build reused: {reused}", began.elapsed().as_millis());
}
