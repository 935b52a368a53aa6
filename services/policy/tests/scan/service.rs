use coilpen_proto::{
    Link,
    internal::{ScanRequest, policy_service_client::PolicyServiceClient},
};

#[tokio::test]
async fn requests_small_and_beyond_the_default_message_size_are_answered() {
    let mut client = PolicyServiceClient::new(Link::in_process(coilpen_policy::routes()));
    for padding in [0, 5 << 20] {
        let code = format!("import a\nmath.pi  # {}", "x".repeat(padding));
        let request = ScanRequest { code, libraries: vec!["b".into()], ..Default::default() };
        let response = client.scan(request).await.unwrap().into_inner();
        assert_eq!(response.violations, []);
        assert_eq!(response.imports.iter().map(|import| import.module.as_str()).collect::<Vec<_>>(), ["b", "a"]);
        assert_eq!(response.preloaded_names, ["math"]);
    }
}
