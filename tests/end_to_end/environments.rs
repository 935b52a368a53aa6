//! Named environments, from the real package index and from one that the tests make.

/// Makes `on_namespaces::NAME` and `on_landlock::NAME` from each `async fn NAME(tier: &str)`.
macro_rules! on_both_tiers {
    ($($name:ident),+ $(,)?) => {
        on_both_tiers!(on_namespaces "namespaces": $($name)+);
        on_both_tiers!(on_landlock "landlock": $($name)+);
    };
    ($module:ident $tier:literal: $($name:ident)+) => {
        mod $module {
            $(#[tokio::test]
            async fn $name() {
                super::$name($tier).await;
            })+
        }
    };
}

mod awkward_packages;
mod command_line;
mod index;
mod lifecycle;
mod real_packages;

use coilpen_proto::v1::*;
use serde_json::Value;

use crate::harness::{Client, Home, Server, eventually, is_alive, request, result_of, until};

type Answer<T> = Result<T, tonic::Status>;

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(ToString::to_string).collect()
}

fn within(environment: &str, code: &str) -> ExecuteRequest {
    ExecuteRequest { environment: environment.to_owned(), ..request(code) }
}

async fn result_in(client: &Client, environment: &str, code: &str) -> Value {
    result_of(&client.execute(within(environment, code)).await)
}

async fn create(client: &Client, name: &str, requirements: &[&str]) -> Answer<Environment> {
    let request =
        CreateEnvironmentRequest { name: name.into(), requirements: strings(requirements), ..Default::default() };
    Ok(client.environments().create_environment(request).await?.into_inner().environment.unwrap())
}

async fn update(client: &Client, name: &str, add: &[&str], remove: &[&str]) -> Answer<Environment> {
    let (add_packages, remove_packages) = (strings(add), strings(remove));
    let request = UpdateEnvironmentRequest { name: name.into(), add_packages, remove_packages, ..Default::default() };
    Ok(client.environments().update_environment(request).await?.into_inner().environment.unwrap())
}

async fn list(client: &Client) -> Vec<Environment> {
    client.environments().list_environments(ListEnvironmentsRequest::default()).await.unwrap().into_inner().environments
}

/// Each installed package, as `name==version`.
async fn pins(client: &Client, name: &str) -> Vec<String> {
    let request = ListPackagesRequest { name: name.into(), ..Default::default() };
    let packages = client.environments().list_packages(request).await.unwrap().into_inner().packages;
    packages.into_iter().map(|package| format!("{}=={}", package.name, package.version)).collect()
}

/// Runs code until a zygote that has `module` loaded serves it, and returns the result of every run.
async fn run_until_preloaded(client: &Client, environment: &str, module: &str, code: &str) -> Vec<Value> {
    let code = format!("import sys\npreloaded = '{module}' in sys.modules\n{code}\nresult = [preloaded, result]");
    let mut results = Vec::new();
    eventually(&format!("{module} is preloaded"), async || {
        let pair = result_in(client, environment, &code).await;
        results.push(pair[1].clone());
        (pair[0] == true).then_some(())
    })
    .await;
    results
}

#[tokio::test]
async fn past_the_budget_an_older_zygote_is_evicted_and_its_environment_still_runs() {
    let home = Home::new();
    let (server, client) = Server::small(&home, &["--zygote-budget", "1"]).await;
    for (name, requirement) in [("older", "idna"), ("newer", "tomli")] {
        create(&client, name, &[requirement]).await.unwrap();
    }
    let zygotes = || server.process.descendants_named("coilpen-zygote");
    let of_default = zygotes();

    assert_eq!(result_in(&client, "older", "import idna\nresult = 1").await, 1);
    let older = zygotes().into_iter().find(|pid| !of_default.contains(pid)).unwrap();
    assert_eq!(result_in(&client, "newer", "import tomli\nresult = 2").await, 2);
    until("the older zygote is evicted", || !is_alive(older)).await;

    assert_eq!(result_in(&client, "older", "import idna\nresult = 3").await, 3);
    assert!(!of_default.is_empty() && of_default.into_iter().all(is_alive));
}
