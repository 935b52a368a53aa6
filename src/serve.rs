//! The commands that serve: all four services together, or one alone.

use clap::Args;
use coilpen_gateway::{Peer, Peers};
use coilpen_proto::Link;
use tonic::service::Routes;
use tonic_health::ServingStatus;

use crate::{
    listener::Listener,
    services::{self, AllInOne, AllInOneSettings, DataDir, Warming},
    settings::{
        self,
        address::{self, ServiceUrl},
    },
};

#[derive(Args)]
pub struct AllArgs {
    #[command(flatten)]
    listening: settings::Listening,
    #[command(flatten)]
    services: AllInOneSettings,
    #[command(flatten)]
    pub capacity: settings::Capacity,
    #[command(flatten)]
    draining: settings::Draining,
}

pub async fn all(args: AllArgs) -> anyhow::Result<()> {
    let listener = Listener::bind(args.listening, address::GATEWAY).await?;
    let services = AllInOne::start(args.services, args.capacity, Warming::BeforeServing).await?;
    listener.serve(services.gateway.routes(), services.drain(args.draining.drain_timeout)).await?;
    services.close().await;
    Ok(())
}

#[derive(Args)]
pub struct GatewayArgs {
    #[command(flatten)]
    listening: settings::Listening,
    #[command(flatten)]
    data: settings::Data,
    #[command(flatten)]
    gateway: settings::Gateway,
    #[command(flatten)]
    peers: settings::GatewayPeers,
    #[command(flatten)]
    env_manager: settings::EnvManagerPeer,
    #[command(flatten)]
    draining: settings::Draining,
}

pub async fn gateway(args: GatewayArgs) -> anyhow::Result<()> {
    let listener = Listener::bind(args.listening, address::GATEWAY).await?;
    let peers = Peers {
        policy: link_to(&args.peers.policy_url)?,
        env_manager: link_to(&args.env_manager.env_manager_url)?,
        executor: Peer { name: args.peers.executor_url.to_string(), link: link_to(&args.peers.executor_url)? },
    };
    let data = DataDir::create(&args.data)?;
    let (gateway, store) = services::start_gateway(&data, args.gateway, Warming::BeforeServing, peers).await?;
    listener.serve(gateway.routes(), gateway.drain(args.draining.drain_timeout)).await?;
    store.close().await;
    Ok(())
}

#[derive(Args)]
pub struct PolicyArgs {
    #[command(flatten)]
    listening: settings::Listening,
}

pub async fn policy(args: PolicyArgs) -> anyhow::Result<()> {
    let listener = Listener::bind(args.listening, address::POLICY).await?;
    serve_with_health(listener, coilpen_policy::routes(), async {}).await
}

#[derive(Args)]
pub struct ExecutorArgs {
    #[command(flatten)]
    listening: settings::Listening,
    #[command(flatten)]
    data: settings::Data,
    #[command(flatten)]
    builds: settings::Builds,
    #[command(flatten)]
    executor: settings::Executor,
    #[command(flatten)]
    capacity: settings::Capacity,
    #[command(flatten)]
    env_manager: settings::EnvManagerPeer,
    #[command(flatten)]
    draining: settings::Draining,
}

pub async fn executor(args: ExecutorArgs) -> anyhow::Result<()> {
    let listener = Listener::bind(args.listening, address::EXECUTOR).await?;
    let data = DataDir::create(&args.data)?;
    let env_manager = link_to(&args.env_manager.env_manager_url)?;
    let executor = services::start_executor(&data, &args.builds, args.executor, args.capacity, env_manager).await?;
    serve_with_health(listener, executor.routes(), executor.drain(args.draining.drain_timeout)).await
}

#[derive(Args)]
pub struct EnvManagerArgs {
    #[command(flatten)]
    listening: settings::Listening,
    #[command(flatten)]
    data: settings::Data,
    #[command(flatten)]
    builds: settings::Builds,
    #[command(flatten)]
    env_manager: settings::EnvManager,
}

pub async fn env_manager(args: EnvManagerArgs) -> anyhow::Result<()> {
    let listener = Listener::bind(args.listening, address::ENV_MANAGER).await?;
    let env_manager = services::open_env_manager(&DataDir::create(&args.data)?, &args.builds, args.env_manager)?;
    serve_with_health(listener, env_manager.routes(), async {}).await
}

/// Connects at the first call and again after any break, so the services may start and restart in any order.
fn link_to(url: &ServiceUrl) -> anyhow::Result<Link> {
    Ok(Link::remote(url.endpoint()?.connect_lazy()))
}

/// An inner service is healthy from its start until it drains. The gateway reports its own health.
async fn serve_with_health(listener: Listener, routes: Routes, drain: impl Future<Output = ()>) -> anyhow::Result<()> {
    let (reporter, health) = tonic_health::server::health_reporter();
    let drain = async {
        reporter.set_service_status("", ServingStatus::NotServing).await;
        drain.await;
    };
    listener.serve(routes.add_service(health), drain).await
}
