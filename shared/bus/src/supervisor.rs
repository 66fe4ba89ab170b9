//! Keeps one actor running.

use std::marker::PhantomData;

use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, SpawnErr, SupervisionEvent};
use tokio::task::JoinHandle;

use crate::{Error, backoff::Backoff};

/// An actor under supervision. Dropping this stops it, without waiting.
#[must_use = "the actor stops when this is dropped"]
pub struct Supervised(ActorRef<Restart>);

/// Starts an actor, and starts it again whenever it fails or panics. One that stops itself stays stopped.
///
/// `name` is only for the log: it is not registered, so one process can hold several fleets.
pub async fn supervise<A>(name: &'static str, actor: A, args: A::Arguments) -> Result<Supervised, Error>
where
    A: Actor + Clone,
    A::Arguments: Clone,
{
    let ward = Ward { name, actor, args, running: None, backoff: Backoff::default() };
    let spawned = Actor::spawn(None, Supervisor(PhantomData), ward).await;
    spawned.map(|(supervisor, _)| Supervised(supervisor)).map_err(|error| Error::Start(cause(error)))
}

impl Supervised {
    /// Returns once the actor has finished its current message and its `post_stop`.
    pub async fn stop(self) {
        // This fails only if it has stopped already.
        let _ = self.0.stop_and_wait(None, None).await;
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        self.0.stop(None);
    }
}

fn cause(error: SpawnErr) -> ActorProcessingErr {
    match error {
        SpawnErr::StartupFailed(cause) => cause,
        other => other.into(),
    }
}

struct Supervisor<A>(PhantomData<A>);

struct Restart;

struct Ward<A: Actor> {
    name: &'static str,
    actor: A,
    args: A::Arguments,
    running: Option<(ActorCell, JoinHandle<()>)>,
    backoff: Backoff,
}

impl<A: Actor<Arguments: Clone> + Clone> Ward<A> {
    async fn start(&mut self, supervisor: ActorCell) -> Result<(), ActorProcessingErr> {
        let spawned = Actor::spawn_linked(None, self.actor.clone(), self.args.clone(), supervisor);
        let (actor, task) = spawned.await.map_err(cause)?;
        self.running = Some((actor.get_cell(), task));
        Ok(())
    }

    /// Waits for the actor's task, so that whatever its state holds has been let go.
    async fn stop(&mut self) {
        if let Some((actor, task)) = self.running.take() {
            actor.stop(None);
            let _ = task.await;
        }
    }

    fn restart_later(&mut self, supervisor: &ActorRef<Restart>, cause: &ActorProcessingErr) {
        let pause = self.backoff.fail();
        tracing::error!("the {} failed, and starts again in {pause:?}: {cause}", self.name);
        supervisor.send_after(pause, || Restart);
    }
}

impl<A: Actor<Arguments: Clone> + Clone> Actor for Supervisor<A> {
    type Msg = Restart;
    type State = Ward<A>;
    type Arguments = Ward<A>;

    async fn pre_start(&self, myself: ActorRef<Restart>, mut ward: Ward<A>) -> Result<Ward<A>, ActorProcessingErr> {
        ward.start(myself.get_cell()).await?;
        Ok(ward)
    }

    async fn handle(
        &self,
        myself: ActorRef<Restart>,
        _: Restart,
        ward: &mut Ward<A>,
    ) -> Result<(), ActorProcessingErr> {
        if let Err(cause) = ward.start(myself.get_cell()).await {
            ward.restart_later(&myself, &cause);
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Restart>,
        event: SupervisionEvent,
        ward: &mut Ward<A>,
    ) -> Result<(), ActorProcessingErr> {
        if let SupervisionEvent::ActorFailed(_, cause) = event {
            ward.stop().await;
            ward.restart_later(&myself, &cause);
        }
        Ok(())
    }

    async fn post_stop(&self, _: ActorRef<Restart>, ward: &mut Ward<A>) -> Result<(), ActorProcessingErr> {
        ward.stop().await;
        Ok(())
    }
}
