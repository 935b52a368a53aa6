//! Registering tools. Their host does not resolve, so nothing is dialled.

use coilpen_proto::v1::{tool_service_client::ToolServiceClient, *};
use tonic::Code;

use crate::{
    rig::{Answer, Client, Rig, assert_fails},
    tenancy::seconds,
};

const KEY: &str = "key-for-the-tool";

fn tool() -> Tool {
    Tool { name: "lookup".into(), url: "https://tools.invalid/lookup".into(), ..Default::default() }
}

impl Client {
    fn tools(&self) -> ToolServiceClient<coilpen_proto::Link> {
        ToolServiceClient::new(self.link.clone())
    }

    async fn put_tool(&self, tool: Tool, (name, value): (&str, &str)) -> Answer<Tool> {
        let request = PutToolRequest { tool: Some(tool), headers: [(name.into(), value.into())].into() };
        Ok(self.tools().put_tool(self.signed(request)).await?.into_inner().tool.unwrap())
    }

    async fn tool(&self) -> Answer<Tool> {
        Ok(self.tools().get_tool(self.signed(GetToolRequest { name: tool().name })).await?.into_inner().tool.unwrap())
    }

    async fn delete_tool(&self) -> Answer<()> {
        self.tools().delete_tool(self.signed(DeleteToolRequest { name: tool().name })).await.map(drop)
    }
}

/// Shows that `other` cannot find or change, through this method, what `owner` has.
pub async fn isolated(method: &str, owner: &Client, other: &Client) {
    let owned = owner.put_tool(tool(), ("X-Key", KEY)).await.unwrap();
    match method {
        "PutTool" => {
            other.put_tool(tool(), ("X-Other", KEY)).await.unwrap();
            other.delete_tool().await.unwrap();
        }
        "GetTool" => drop(assert_fails(other.tool().await, Code::NotFound, "TOOL_NOT_FOUND")),
        "ListTools" => {
            let listed = other.tools().list_tools(other.signed(ListToolsRequest::default())).await;
            assert_eq!(listed.unwrap().into_inner().tools, []);
            let called = other.sdk("POST", "tools/call", r#"{"name": "lookup", "arguments": {}}"#).await;
            assert_eq!(called.1["error"]["reason"], "TOOL_NOT_FOUND");
        }
        "DeleteTool" => drop(assert_fails(other.delete_tool().await, Code::NotFound, "TOOL_NOT_FOUND")),
        _ => panic!("add an arm for {method}"),
    }
    assert_eq!(owner.tool().await.unwrap(), owned);
}

#[tokio::test]
async fn a_header_is_named_but_neither_read_back_nor_logged() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    let put = client.put_tool(tool(), ("X-Key", KEY)).await.unwrap();
    assert_eq!((&put.header_names[..], put.timeout), (&["x-key".to_owned()][..], seconds(30)));
    let tenant = rig.admin().await.tenant;
    let at = coilpen_store::EntryName { tenant: &tenant, kind: coilpen_store::EntryKind::Tool, name: "lookup" };
    let entry = rig.store.entry(at).await.unwrap().unwrap();
    let stored = String::from_utf8_lossy(&[entry.definition, entry.encrypted].concat()).into_owned();
    assert!(!format!("{put:?}{stored}{:?}", rig.store.changes(&tenant).await.unwrap()).contains(KEY));
}

#[tokio::test]
async fn a_tool_that_could_never_be_called_is_refused() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    let at = |url: &str| Tool { url: url.into(), ..tool() };
    for bad in [
        Tool::default(),
        Tool { name: "file".into(), ..tool() },
        Tool { name: "a b".into(), ..tool() },
        Tool { input_schema_json: "{".into(), ..tool() },
        Tool { input_schema_json: r#"{"type": "array"}"#.into(), ..tool() },
        Tool { timeout: seconds(601), ..tool() },
        at("tools.invalid/lookup"),
        at(&format!("https://me:{KEY}@tools.invalid/")),
    ] {
        let refusal = assert_fails(client.put_tool(bad, ("X-Key", KEY)).await, Code::InvalidArgument, "INVALID_TOOL");
        assert!(!refusal.message().contains(KEY));
    }
    for header in [("Host", "other.invalid"), ("X Key", KEY), ("X-Key", "a\r\nb: c")] {
        assert_fails(client.put_tool(tool(), header).await, Code::InvalidArgument, "INVALID_TOOL");
    }
    let own = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let private = at(&format!("http://{}/", own.local_addr().unwrap()));
    assert_fails(client.put_tool(private, ("X-Key", KEY)).await, Code::PermissionDenied, "DESTINATION_REFUSED");
}
