//! The sweeper's work in the store. Its work on files is in the end-to-end tests.

use std::time::Duration;

use coilpen_proto::{time, v1::Status};
use coilpen_store::{Artifact, ArtifactRoom, Shelf};
use tonic::Code;

use crate::{executor::started, rig::*};

const DAY: Duration = Duration::from_secs(86_400);

#[tokio::test]
async fn two_gateways_remove_a_backlog_of_executions_and_spare_one_that_is_running() {
    let mut rig = Rig::new().await;
    let client = rig.ready().await;
    let first = client.execute(keyed("once")).await.unwrap();
    for _ in 0..70 {
        client.run().await;
    }
    rig.script([started()]);
    let running = client.begin(1).await;

    // The next sweep is an hour away, so the first must clear it all.
    rig.config.retention.executions = Some(Duration::from_micros(1));
    let _sweepers = tokio::join!(rig.ready(), rig.ready());
    eventually(async || client.list(Default::default()).await.unwrap().executions.len() == 1).await;
    assert_eq!(client.get(&running).await.unwrap().status(), Status::Running);
    assert_fails(client.get(&first.id).await, Code::NotFound, "EXECUTION_NOT_FOUND");
    assert_eq!(rig.decisions(&first.id).await, []);
}

#[tokio::test]
async fn artifacts_go_by_their_own_setting_though_the_executor_cannot_sweep() {
    let mut rig = Rig::new().await;
    let client = rig.ready().await;
    let (execution, tenant) = (client.run().await, rig.admin().await.tenant);
    let shelf = Shelf { tenant: &tenant, bot_id: "", thread_id: "t", held_for: None };
    for (path, update_time) in [("old", 1), ("new", time::to_micros(time::now()))] {
        let artifact = Artifact { path: path.into(), update_time, ..Default::default() };
        let room = ArtifactRoom { count: 9, bytes: 9 };
        assert!(rig.store.put_artifact(shelf, &artifact, Default::default(), room).await.unwrap());
    }

    (rig.config.retention.artifacts, rig.config.retention.spills) = (Some(DAY), Some(DAY));
    let _sweeper = rig.ready().await;
    eventually(async || rig.store.artifact(shelf, "old").await.unwrap().is_none()).await;
    assert!(rig.store.artifact(shelf, "new").await.unwrap().is_some());
    client.get(&execution.id).await.unwrap();
}
