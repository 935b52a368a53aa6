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

use crate::harness::{Client, eventually, request, result_of};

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
