//! What the relay may do for a joined worker.

use muster_protocol::{
    Digest, Lease, Run,
    messages::{AdmitCall, AdmitRun, AdmittedCall, AdmittedRun, Fault, MeterCall},
};

use super::{Result, Transition, open};
use crate::books::{Books, Meter};

async fn held_by(books: &mut Books, credential: &Digest, lease: Lease) -> Result<Run> {
    let run = books.leased(lease).await?.ok_or(Fault::Stale)?.clone();
    let holder = run.worker.as_ref().and_then(|name| books.roster.enrolments.get(name));
    if holder.is_none_or(|holder| holder.digest != *credential) {
        return Err(Fault::Denied("this worker does not hold that run".into()).into());
    }
    Ok(run)
}

fn model_of(books: &Books, run: &Run) -> Option<String> {
    Some(books.roster.agents.get(run.agent.as_ref()?)?.model.clone())
}

impl Transition for AdmitCall {
    type Output = AdmittedCall;

    async fn apply(self, books: &mut Books) -> Result<AdmittedCall> {
        let run = held_by(books, &self.credential, self.lease).await?;
        let model = model_of(books, &run);
        let Some((model, reservation)) = model.zip(run.reserved).filter(|_| !books.meters.contains_key(&run.id)) else {
            return Err(Fault::Conflict("the run has no reservation that is not used already".into()).into());
        };
        books.meters.insert(run.id, Meter::Running);
        Ok(AdmittedCall { model, reserved: reservation.charge, step: run.steps })
    }
}

impl Transition for MeterCall {
    type Output = ();

    async fn apply(self, books: &mut Books) -> Result<()> {
        books.leased(self.lease).await?.filter(|run| run.steps == self.step).ok_or(Fault::Stale)?;
        books.meters.insert(self.lease.run, Meter::Read(self.charge));
        Ok(())
    }
}

impl Transition for AdmitRun {
    type Output = AdmittedRun;

    async fn apply(self, books: &mut Books) -> Result<AdmittedRun> {
        let run = held_by(books, &self.credential, self.lease).await?;
        let target = open::target(books, run.goal).await?;
        Ok(AdmittedRun { kind: run.kind, model: model_of(books, &run), target, intent: run.intent })
    }
}
