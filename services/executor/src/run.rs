//! Sees one run through: a slot, a workspace, a sandbox, and the wait for its end.

use std::{sync::Arc, time::Duration};

use coilpen_proto::{
    internal::{Finished, PathAlias, Started, event::Event as Kind},
    time,
};
use coilpen_sandbox::{Sandbox, Shortfall, Streams, Workspace};
use tokio::time::{Instant, sleep, timeout};

use crate::{
    Shared, aliases,
    error::{Error, Result, blocking},
    job::Job,
    outcome::{self, End, Observed},
    output::Pump,
    registry::Execution,
    report::{self, Unreadable},
};

/// A sandbox may have died while idle, or its zygote may be dying. No code has run then, so another is tried.
const HAND_OVER_ATTEMPTS: u32 = 4;
const HAND_OVER_PATIENCE: Duration = Duration::from_secs(60);
const RETRY_DELAY: Duration = Duration::from_millis(25);

/// A sandbox that has its job.
struct Running {
    sandbox: Sandbox,
    streams: Streams,
    shortfalls: Vec<Shortfall>,
    aliases: Vec<PathAlias>,
    since: Instant,
}

/// Always leaves a `finished` event.
pub(crate) async fn run(shared: Arc<Shared>, job: Job, execution: Execution) {
    let finish = |finished: Finished| execution.events.push(Kind::Finished(Box::new(finished)));
    let failed = |error: Error| {
        tracing::error!(execution = job.id, %error, "an execution could not be started");
        finish(outcome::not_started(&error));
    };

    let _slot = tokio::select! {
        biased;
        why = execution.stopped() => return finish(outcome::stopped_before_start(why)),
        slot = shared.slots.acquire() => slot,
    };
    let (workspaces, tenant, context) = (shared.workspaces.clone(), job.tenant.clone(), job.context.clone());
    let prepared = match blocking(move || workspaces.prepare(&tenant, &context)).await {
        Ok(prepared) => prepared,
        Err(error) => return failed(error),
    };

    match start(&shared, &job, &prepared.workspace, &execution).await {
        Ok(Ok(running)) => {
            let isolation_tier = shared.host.tier.name().to_owned();
            let started =
                Started { start_time: Some(time::now()), isolation_tier, path_aliases: running.aliases.clone() };
            execution.events.push(Kind::Started(started));
            let (finished, sandbox) = follow(running, &job, &execution).await;
            finish(finished);
            // The caller has its answer. The slot is held until the memory is back.
            sandbox.dead().await;
        }
        Ok(Err(why)) => finish(outcome::stopped_before_start(why)),
        Err(error) => failed(error),
    }
    prepared.release().await;
}

/// Hands the job to a sandbox, unless the execution is stopped first.
async fn start(
    shared: &Shared,
    job: &Job,
    workspace: &Workspace,
    execution: &Execution,
) -> Result<std::result::Result<Running, crate::registry::Stop>> {
    let mut attempt = 1;
    loop {
        let take = async {
            let build = shared.builds.get(&job.build_digest).await?;
            let pool = build.pool_for(&job.run).await;
            Ok::<_, Error>((pool.take().await?, pool, aliases::of(&build.interpreter, &job.environment)))
        };
        let taken = tokio::select! {
            biased;
            why = execution.stopped() => return Ok(Err(why)),
            taken = take => taken,
        };
        // A stop is not heeded from here on: part of the way through a hand-over, nobody knows whether the code began.
        let error = match taken {
            Ok((mut sandbox, pool, aliases)) => {
                let (order, since) = (job.order(&aliases)?, Instant::now());
                let hand_over = sandbox.hand_over(workspace.clone(), &job.allowance.kernel, &order);
                match timeout(HAND_OVER_PATIENCE, hand_over).await {
                    Ok(Ok((streams, shortfalls))) => {
                        return Ok(Ok(Running { sandbox, streams, shortfalls, aliases, since }));
                    }
                    Ok(Err(error)) => {
                        pool.discard_idle();
                        error.into()
                    }
                    Err(_) => return Err(Error::Other("a sandbox did not take its job".into())),
                }
            }
            Err(error) => error,
        };
        if attempt == HAND_OVER_ATTEMPTS {
            return Err(error);
        }
        tracing::debug!(%error, "trying another sandbox");
        sleep(RETRY_DELAY * attempt).await;
        attempt += 1;
    }
}

/// Relays output until the run ends, and kills the sandbox.
async fn follow(running: Running, job: &Job, execution: &Execution) -> (Finished, Sandbox) {
    let Running { mut sandbox, streams: Streams { channel, stdout, stderr }, shortfalls, aliases, since } = running;
    let allowance = job.allowance;
    let mut pump = Pump::new([stdout, stderr], allowance.spill_bytes, &aliases, &execution.events);
    let own_end = async {
        match report::read(channel, allowance.result_bytes).await {
            Ok(report) => End::Reported(report),
            Err(Unreadable::Garbled(why)) => End::Garbled(why),
            // The code may only have closed the channel, and be running still.
            Err(Unreadable::Missing) => {
                sandbox.dead().await;
                End::Died(None)
            }
        }
    };
    let mut end = tokio::select! {
        biased;
        end = own_end => end,
        why = execution.stopped() => End::Stopped(why),
        () = sleep(allowance.timeout) => End::TimedOut,
        never = pump.run() => match never {},
    };
    let wall = since.elapsed();

    // Reading the figures from the live process spares the caller the wait for its teardown.
    let mut usage = sandbox.usage();
    sandbox.kill();
    if usage.is_none() || matches!(end, End::Died(_)) {
        let ending = sandbox.ended().await;
        usage = ending.map(|ending| ending.usage);
        if let End::Died(exit) = &mut end {
            *exit = ending.map(|ending| ending.exit);
        }
    }
    let observed = Observed {
        wall,
        usage: usage.unwrap_or_default(),
        preloaded_bytes: sandbox.preloaded_bytes(),
        refusal: sandbox.last_refusal(),
        dropped_bytes: pump.finish(),
        shortfalls,
    };
    (outcome::of(end, &observed, &allowance, &job.run.return_var), sandbox)
}
