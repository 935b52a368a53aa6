//! The `default` environment, used as data work uses it.

use coilpen_proto::v1::{Cause, ExecuteRequest, Status};
use serde_json::json;

use crate::harness::{assert_failed, request, result_of, shared};

#[tokio::test]
async fn every_promised_package_imports() {
    let code = "
import pandas, numpy, scipy, sklearn, matplotlib, seaborn, plotly, requests, bs4, openpyxl, pyarrow
result = 1
";
    assert_eq!(shared().await.result(code).await, 1);
}

#[tokio::test]
async fn only_code_that_uses_pandas_is_forked_from_a_zygote_that_has_it() {
    let (client, look) = (shared().await, "import sys\nresult = 'pandas' in sys.modules");
    assert_eq!(client.result(look).await, false);
    assert_eq!(client.result(&format!("{look}\nimport pandas")).await, true);
}

#[tokio::test]
async fn preloaded_names_work_without_an_import() {
    let code =
        "result = [m.__name__ for m in (pandas, numpy, requests, json, datetime, os, sys, re, math, statistics)]";
    assert_eq!(
        shared().await.result(code).await,
        json!(["pandas", "numpy", "requests", "json", "datetime", "os", "sys", "re", "math", "statistics"])
    );
}

#[tokio::test]
async fn a_variable_wins_over_a_preloaded_name() {
    let request = ExecuteRequest { variables_json: r#"{"requests": 12}"#.into(), ..request("result = requests") };
    assert_eq!(result_of(&shared().await.execute(request).await), 12);
}

#[tokio::test]
async fn libraries_are_imported_and_bound() {
    let libraries = vec!["fractions".into(), "scipy.special".into()];
    let code = "result = [str(fractions.Fraction(2, 4)), scipy.special.comb(5, 2, exact=True)]";
    assert_eq!(
        result_of(&shared().await.execute(ExecuteRequest { libraries, ..request(code) }).await),
        json!(["1/2", 10])
    );
}

#[tokio::test]
async fn a_missing_library_fails_before_the_code_runs() {
    let request = ExecuteRequest { libraries: vec!["json.not_installed".into()], ..request("print('ran')") };
    let execution = shared().await.execute(request).await;
    let (error, failure) = assert_failed(&execution, Status::UserError, Cause::Exception);
    assert_eq!((error.r#type.as_str(), execution.stdout.as_str()), ("ModuleNotFoundError", ""));
    assert_eq!((failure.outcome(), execution.exit_code), (coilpen_proto::v1::Outcome::NotStarted, None));
}

#[tokio::test]
async fn pandas_round_trips_parquet_and_excel() {
    let code = "
import pandas as pd
pd.DataFrame({'port': ['Oslo', 'Lima', 'Oslo'], 'tons': [3, 8, 4]}).to_parquet('cargo.parquet')
pd.read_parquet('cargo.parquet').to_excel('cargo.xlsx', index=False)
result = pd.read_excel('cargo.xlsx').pivot_table('tons', 'port', aggfunc='sum')['tons']
";
    assert_eq!(shared().await.result(code).await, json!({"Lima": 8, "Oslo": 7}));
}

#[tokio::test]
async fn linear_algebra_fits_under_the_memory_limit() {
    let code = "
import numpy, scipy.linalg
a = numpy.random.default_rng(1).normal(size=(600, 600))
result = numpy.allclose(a @ scipy.linalg.solve(a, a[0]), a[0]) and numpy.linalg.matrix_rank(a)
";
    assert_eq!(shared().await.result(code).await, 600);
}

#[tokio::test]
async fn loaded_libraries_leave_most_of_the_memory_to_the_code() {
    let code = "
import matplotlib.pyplot, numpy, pandas, pyarrow, scipy.optimize, seaborn, sklearn.svm
result = numpy.full(600 << 20, 7, dtype='uint8')[-1]
";
    assert_eq!(shared().await.result(code).await, 7);
}

#[tokio::test]
async fn asking_scikit_learn_for_every_core_still_works() {
    let code = "
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier
search = GridSearchCV(DecisionTreeClassifier(random_state=0), {'max_depth': [1, 3]}, n_jobs=-1)
result = search.fit(*load_iris(return_X_y=True)).best_params_
";
    assert_eq!(shared().await.result(code).await, json!({"max_depth": 3}));
}

#[tokio::test]
async fn matplotlib_draws_without_complaint() {
    let code = "
import matplotlib.pyplot as plt
plt.plot([1, 4, 9])
plt.title('squares')
plt.savefig('squares.png')
result = open('squares.png', 'rb').read(4)[1:].decode()
";
    let execution = shared().await.run(code).await;
    assert_eq!((result_of(&execution), execution.stderr.as_str()), (json!("PNG"), ""));
}
