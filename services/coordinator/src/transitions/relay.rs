//! What the relay may do for a joined worker.

use muster_protocol::{
    Digest, Lease, Meter, Run, RunId,
    messages::{AdmitCall, AdmitRun, AdmittedCall, AdmittedRun, Fault, MeterCall},
};

use super::{Result, Transition, open};
use crate::books::Books;

async fn held_by(books: &mut Books, credential: &Digest, lease: Lease) -> Result<Run> {
    let run = books.leased(lease).await?.ok_or(Fault::Stale)?.clone();
    let holder = run.worker.as_ref().and_then(|name| books.roster.enrolments.get(name));
    if holder.is_none_or(|holder| holder.digest != *credential) {
        return Err(Fault::Denied("this worker does not hold that run".into()).into());
    }
    Ok(run)
}

async fn set_meter(books: &mut Books, run: RunId, meter: Meter) -> Result<()> {
    // This is no step, so the time since the last one goes on counting.
    let stepped_at = books.run(run).await?.updated_at;
    let run = books.run_mut(run).await?;
    run.updated_at = stepped_at;
    if let Some(reservation) = &mut run.reserved {
        reservation.meter = meter;
    }
    Ok(())
}

fn model_of(books: &Books, run: &Run) -> Option<String> {
    Some(books.roster.agents.get(run.agent.as_ref()?)?.model.clone())
}

impl Transition for AdmitCall {
    type Output = AdmittedCall;

    async fn apply(self, books: &mut Books) -> Result<AdmittedCall> {
        let run = held_by(books, &self.credential, self.lease).await?;
        let model = model_of(books, &run);
        let Some((model, reservation)) = model.zip(run.reserved.filter(|reserved| reserved.meter == Meter::Unused))
        else {
            return Err(Fault::Conflict("the run has no reservation that is not used already".into()).into());
        };
        set_meter(books, run.id, Meter::Running).await?;
        Ok(AdmittedCall { model, reserved: reservation.charge, step: run.steps })
    }
}

impl Transition for MeterCall {
    type Output = ();

    async fn apply(self, books: &mut Books) -> Result<()> {
        books.leased(self.lease).await?.filter(|run| run.steps == self.step).ok_or(Fault::Stale)?;
        set_meter(books, self.lease.run, Meter::Read(self.charge)).await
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
