//! The everyday kinds of job, on both tiers, as an agent sees them: in the tool response.

use std::sync::LazyLock;

use coilpen_proto::v1::{Context, ExecuteRequest, InputFile, WorkspacePath};
use serde_json::{Value, json};

use crate::harness::{Client, Home, Server, in_thread, request, result_of, shared, unique};

macro_rules! on_both_tiers {
    ($($check:ident),+ $(,)?) => { $(mod $check {
        #[tokio::test]
        async fn on_namespaces() {
            super::$check(&super::Agent::on("namespaces").await).await;
        }

        #[tokio::test]
        async fn on_landlock() {
            super::$check(&super::Agent::on("landlock").await).await;
        }
    })+ };
}

on_both_tiers!(
    a_calculation_returns_and_prints,
    a_summary_with_no_result_returns_its_variables,
    variables_go_in_and_return_var_comes_out,
    a_file_in_a_repository_can_be_edited,
    rolling_windows_find_an_outlier,
    a_long_analysis_returns_dates_and_gaps,
    scipy_describes_a_sample,
    words_are_counted,
    a_table_is_validated,
    a_file_is_read_in_chunks,
    a_loop_and_a_vector_agree,
    a_report_is_written_and_named_by_its_shorthand,
    a_later_run_reads_a_spill_with_or_without_a_thread,
    a_file_comes_along_and_the_changes_are_listed,
);

/// A bot and a thread of one test's own.
struct Agent {
    client: Client,
    tier: &'static str,
    label: String,
}

impl Agent {
    async fn on(tier: &'static str) -> Self {
        static LANDLOCK: LazyLock<(Server, Home)> = LazyLock::new(|| {
            let home = Home::new();
            let mut command = home.coilpen(&["serve", "--isolation-tier", "landlock"]);
            (Server::start(command.env_remove("COILPEN_DEFAULT_REQUIREMENTS").env_remove("COILPEN_PRELOAD")), home)
        });
        let client = if tier == "landlock" { LANDLOCK.0.client(&LANDLOCK.1).await } else { shared().await };
        Self { client, tier, label: unique() }
    }

    /// The response to code that must succeed.
    async fn call(&self, code: &str, variables: Value, return_var: &str) -> Value {
        let mut request = ExecuteRequest {
            variables_json: variables.to_string(),
            return_var: return_var.into(),
            output_budget_bytes: Some(0),
            ..in_thread(&self.label, code)
        };
        request.context.as_mut().unwrap().bot_id = self.label.clone();
        let answer = self.client.rpc().execute(request).await.unwrap().into_inner();
        let response: Value = serde_json::from_str(&answer.tool_response_json).unwrap();
        assert_eq!(response["success"], true, "{response:#}");
        assert_eq!(answer.execution.unwrap().isolation_tier, self.tier);
        response
    }

    async fn result(&self, code: &str, variables: Value) -> Value {
        self.call(code, variables, "").await["result"].take()
    }

    async fn write(&self, path: &str, text: &str) {
        let code = format!("from genesis import BOT_REPOS_PATH\nwith open(f'{path}', 'w') as f:\n    f.write(text)");
        self.call(&code, json!({"text": text}), "").await;
    }

    async fn read_from_repository(&self, name: &str) -> Value {
        let code = format!("import genesis\nresult = open(genesis.BOT_REPOS_PATH + '/default/{name}').read()");
        self.result(&code, json!({})).await
    }
}

async fn a_calculation_returns_and_prints(agent: &Agent) {
    let response = agent.call("result = 24 * 7; print(f'{result} hours')", json!({}), "").await;
    assert_eq!((&response["result"], &response["stdout"]), (&json!(168), &json!("168 hours\n")));
}

async fn a_summary_with_no_result_returns_its_variables(agent: &Agent) {
    let response = agent.call(include_str!("examples/summary.py"), json!({}), "").await;
    let variables = &response["variables"];
    assert_eq!(variables["harvest"], json!({"kilos": 300, "density": 3.0, "best": "north"}));
    assert_eq!(variables["plots"][2], json!({"plot": "west", "kilos": 50, "area": 25, "density": 2.0}));
    assert!(response.get("result").is_none() && response["stdout"].as_str().unwrap().contains("north"));
}

async fn variables_go_in_and_return_var_comes_out(agent: &Agent) {
    let parcels: Value =
        [20, 100, 9000].iter().enumerate().map(|(id, grams)| json!({"id": id, "grams": grams})).collect();
    let response = agent.call(include_str!("examples/bands.py"), json!({"parcels": parcels}), "by_band").await;
    let expected = json!({
        "id": {"letter": 2, "packet": 0, "freight": 1},
        "grams": {"letter": 120, "packet": 0, "freight": 9000},
    });
    assert_eq!((&response["result"], response.get("variables")), (&expected, None));
}

async fn a_file_in_a_repository_can_be_edited(agent: &Agent) {
    agent.write("{BOT_REPOS_PATH}/default/kiln.json", r#"{"firings": 4}"#).await;
    let result = agent.result(include_str!("examples/edit_config.py"), json!({})).await;
    assert_eq!(result, json!({"settings": {"firings": 5}, "path": "BOT_REPOS_PATH/default/kiln.json"}));
    assert_eq!(agent.read_from_repository("kiln.json").await, "{\n  \"firings\": 5\n}");
}

async fn rolling_windows_find_an_outlier(agent: &Agent) {
    let reading = |day| json!({"day": format!("2025-03-{day:02}"), "level": if day == 9 { 900 } else { day }});
    let readings: Value = (1..=30).rev().map(reading).collect();
    let result = agent.result(include_str!("examples/rolling.py"), json!({"readings": readings})).await;
    assert_eq!(result, json!({"floods": ["09 Mar"], "last_five": 28.0, "too_few": null}));
}

async fn a_long_analysis_returns_dates_and_gaps(agent: &Agent) {
    let rows = [("r1", 1, "4"), ("r2", 1, "6"), ("r1", 4, "15"), ("r3", 4, "lost")]
        .map(|(rider, day, km)| json!({"rider": rider, "at": format!("2025-06-0{day} 08:30"), "km": km}));
    let expected = json!({
        "riders": 2,
        "kinds": {"regular": 1, "visitor": 1},
        "keenest": [{
            "rider": "r1", "km": 19.0, "rides": 2, "first": "2025-06-01T08:30:00", "last": "2025-06-04T08:30:00",
            "days": 3, "kind": "regular",
        }],
        "daily": [{"at": "2025-06-01", "km": 10.0, "growth": null}, {"at": "2025-06-04", "km": 15.0, "growth": 0.5}],
    });
    let response = agent.call(include_str!("examples/analysis.py"), json!({"rows": rows}), "result").await;
    assert_eq!((&response["result"], &response["warnings"][0]["code"]), (&expected, &json!("non_finite_values")));
}

async fn scipy_describes_a_sample(agent: &Agent) {
    let result =
        agent.result(include_str!("examples/distribution.py"), json!({"heights": Vec::from_iter(0..=40)})).await;
    assert_eq!(result, json!({"quartiles": [10.0, 20.0, 30.0], "skewed": true, "slope": 3.0}));
}

async fn words_are_counted(agent: &Agent) {
    let passage = "Café, café and more CAFÉ; then more tea.";
    let result = agent.result(include_str!("examples/words.py"), json!({"passage": passage})).await;
    assert_eq!(result, json!({"distinct": 3, "commonest": [["café", 3], ["more", 2]]}));
}

async fn a_table_is_validated(agent: &Agent) {
    let loan = json!({"due": "2025-01-31", "days": 14});
    let loans = json!([loan, loan, {"due": "soon", "days": -2}, {"due": null, "days": 7}]);
    let expected = json!({
        "blanks": {"due": 1, "days": 0}, "repeats": 1, "kind_of_days": "int64", "negative": true, "bad_dates": true,
    });
    assert_eq!(agent.result(include_str!("examples/validation.py"), json!({"loans": loans})).await, expected);
}

async fn a_file_is_read_in_chunks(agent: &Agent) {
    let lines: String = (0..3000).map(|depth| format!("{depth}\n")).collect();
    agent.write("soundings.csv", &format!("depth\n{lines}")).await;
    let result = agent.result(include_str!("examples/chunks.py"), json!({})).await;
    assert_eq!(result, json!([{"depth": 999}, {"depth": 1999}, {"depth": 2999}]));
}

async fn a_loop_and_a_vector_agree(agent: &Agent) {
    let boxes = json!({"boxes": [{"dozens": 2}, {"dozens": 5}]});
    assert_eq!(agent.result(include_str!("examples/vectorised.py"), boxes).await, json!([[24, 60], [24, 60]]));
}

async fn a_report_is_written_and_named_by_its_shorthand(agent: &Agent) {
    let table = "hour,metres\n6,4.2\n";
    let response = agent.call(include_str!("examples/report.py"), json!({"table": table}), "").await;
    assert_eq!(response["result"], "BOT_REPOS_PATH/default/tides.csv");
    assert_eq!(response.get("paths_sanitized"), None);
    assert_eq!(agent.read_from_repository("tides.csv").await, table);
}

async fn a_later_run_reads_a_spill_with_or_without_a_thread(agent: &Agent) {
    for thread_id in [agent.label.clone(), String::new()] {
        let context = Some(Context { bot_id: agent.label.clone(), thread_id, ..Default::default() });
        let long = request("result = [f'é{n}' for n in range(30_000)]");
        let long = ExecuteRequest { context: context.clone(), output_budget_bytes: Some(0), ..long };
        let answer = agent.client.rpc().execute(long).await.unwrap().into_inner();
        let cut = serde_json::from_str::<Value>(&answer.tool_response_json).unwrap()["tool_output_truncation"].take();

        let variables_json = json!({"spill": cut["full_output_ref"]}).to_string();
        let reader = ExecuteRequest { context, variables_json, ..request(include_str!("examples/spill.py")) };
        assert_eq!(result_of(&agent.client.execute(reader).await), json!([cut["bytes_before"], "é29999"]));
    }
}

async fn a_file_comes_along_and_the_changes_are_listed(agent: &Agent) {
    let code = "import genesis, genesis_sdk\n\
                read = genesis_sdk.Genesis.from_environment().tools.call(\n\
                'file', action='read', file_path=genesis.BOT_SCRATCH_PATH + '/in.txt')\n\
                open('out.txt', 'w').close()\n\
                result = [read['content'], genesis.scan_id]";
    let location = Some(WorkspacePath { path: "in.txt".into(), ..Default::default() });
    let (files, context) =
        (vec![InputFile { location, data: "tide".into() }], Context { scan_id: "s-1".into(), ..Default::default() });
    let execution = agent.client.execute(ExecuteRequest { files, context: Some(context), ..request(code) }).await;
    assert_eq!(result_of(&execution), json!(["tide", "s-1"]));
    assert_eq!(Vec::from_iter(execution.changed_files.iter().map(|it| &it.display_path)), ["BOT_SCRATCH_PATH/out.txt"]);
}
