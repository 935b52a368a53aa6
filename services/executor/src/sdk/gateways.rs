//! The gateways that are listening for calls, and the calls that each has in hand.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use coilpen_proto::internal::{SdkAnswer, SdkCall, relay_calls_response::Message};
use tokio::{
    sync::{OwnedSemaphorePermit, mpsc, oneshot, watch},
    time::timeout,
};

use super::refusal::Refusal;

/// Long enough for a gateway to restart, or to dial again.
const PATIENCE: Duration = Duration::from_secs(15);

/// A message for a gateway. A call keeps its share of memory until it leaves the queue, which bounds the queue.
pub(super) type Queued = (Message, Option<OwnedSemaphorePermit>);

struct Gateway {
    queue: mpsc::UnboundedSender<Queued>,
    /// `None` once its stream has ended.
    waiting: Mutex<Option<HashMap<u64, oneshot::Sender<SdkAnswer>>>>,
    is_draining: AtomicBool,
}

impl Gateway {
    fn waiting(&self) -> MutexGuard<'_, Option<HashMap<u64, oneshot::Sender<SdkAnswer>>>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn stop_waiting(&self, id: u64) -> Option<oneshot::Sender<SdkAnswer>> {
        self.waiting().as_mut()?.remove(&id)
    }
}

#[derive(Default)]
pub(super) struct Gateways {
    listening: watch::Sender<Vec<Arc<Gateway>>>,
    calls: AtomicU64,
}

/// A gateway's place among the listeners. Dropping it fails the calls that it has in hand.
pub(super) struct Listener {
    gateway: Arc<Gateway>,
    listening: watch::Sender<Vec<Arc<Gateway>>>,
}

/// Tells the gateway if a call is dropped before its answer.
struct Awaited<'a>(&'a Gateway, u64);

impl Gateways {
    pub fn join(&self) -> (Listener, mpsc::UnboundedReceiver<Queued>) {
        let (queue, queued) = mpsc::unbounded_channel();
        let gateway = Arc::new(Gateway { queue, waiting: Mutex::new(Some(HashMap::new())), is_draining: false.into() });
        self.listening.send_modify(|all| all.push(Arc::clone(&gateway)));
        (Listener { gateway, listening: self.listening.clone() }, queued)
    }

    /// Sends a call once, to one gateway. They take turns, and one that is draining is the last resort.
    pub async fn call(&self, call: SdkCall, memory: Option<OwnedSemaphorePermit>) -> Result<SdkAnswer, Refusal> {
        let id = self.calls.fetch_add(1, Relaxed);
        let gateway = timeout(PATIENCE, self.choose(id)).await.ok().flatten().ok_or(Refusal::NoGateway(PATIENCE))?;
        let (sender, answer) = oneshot::channel();
        gateway.waiting().as_mut().ok_or(Refusal::GatewayLost)?.insert(id, sender);
        let _awaited = Awaited(&gateway, id);
        gateway.queue.send((Message::Call(SdkCall { id, ..call }), memory)).map_err(|_| Refusal::GatewayLost)?;
        answer.await.map_err(|_| Refusal::GatewayLost)
    }

    async fn choose(&self, turn: u64) -> Option<Arc<Gateway>> {
        let mut listening = self.listening.subscribe();
        let all = listening.wait_for(|all| !all.is_empty()).await.ok()?;
        let in_turn = all.iter().cycle().skip(turn as usize % all.len()).take(all.len());
        in_turn.min_by_key(|gateway| gateway.is_draining.load(Relaxed)).cloned()
    }
}

impl Listener {
    pub fn answered(&self, answer: SdkAnswer) {
        if let Some(caller) = self.gateway.stop_waiting(answer.id) {
            let _ = caller.send(answer);
        }
    }

    pub fn mark_draining(&self) {
        self.gateway.is_draining.store(true, Relaxed);
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.listening.send_modify(|all| all.retain(|other| !Arc::ptr_eq(other, &self.gateway)));
        self.gateway.waiting().take();
    }
}

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        let Self(gateway, id) = *self;
        if gateway.stop_waiting(id).is_some() {
            let _ = gateway.queue.send((Message::Abandoned(id), None));
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    async fn next_call(queued: &mut mpsc::UnboundedReceiver<Queued>) -> u64 {
        let Some((Message::Call(call), _)) = queued.recv().await else { panic!("no call") };
        call.id
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_waits_for_a_gateway_but_not_for_ever() {
        let gateways = Gateways::default();
        assert_eq!(gateways.call(SdkCall::default(), None).await, Err(Refusal::NoGateway(PATIENCE)));
        let late = async {
            tokio::time::sleep(PATIENCE / 2).await;
            let (listener, mut queued) = gateways.join();
            listener.answered(SdkAnswer { id: next_call(&mut queued).await, status: 200, ..Default::default() });
        };
        assert_eq!(tokio::join!(gateways.call(SdkCall::default(), None), late).0.unwrap().status, 200);
    }

    #[tokio::test]
    async fn a_call_whose_gateway_dies_fails_and_goes_to_no_other() {
        let gateways = Gateways::default();
        let ((first, mut queued), (_second, spared)) = (gateways.join(), gateways.join());
        let dies = async move {
            next_call(&mut queued).await;
            drop(first);
        };
        assert_eq!(tokio::join!(gateways.call(SdkCall::default(), None), dies).0, Err(Refusal::GatewayLost));
        assert!(spared.is_empty());
    }

    #[tokio::test]
    async fn a_draining_gateway_is_the_last_resort_and_hears_of_a_dropped_call() {
        let gateways = Gateways::default();
        let ((draining, mut queued), other) = (gateways.join(), gateways.join());
        draining.mark_draining();
        (0..2).for_each(|_| assert!(gateways.call(SdkCall::default(), None).now_or_never().is_none()));
        assert!(queued.is_empty());

        drop(other);
        assert!(gateways.call(SdkCall::default(), None).now_or_never().is_none());
        let id = next_call(&mut queued).await;
        assert_eq!(queued.recv().await.unwrap().0, Message::Abandoned(id));
    }
}
