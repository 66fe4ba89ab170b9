//! Model calls: each is admitted once, kept within its reservation, and metered.

use std::time::Duration;

use futures::{FutureExt, StreamExt};
use muster_bus::Bus;
use muster_models::{Error, Models, Prompt, charge_for};
use muster_protocol::{
    Charge, Quote, ToolSpec,
    messages::{AdmitCall, AdmittedCall, Fault, MeterCall},
};
use muster_uplink::wire::{self, Call, CallOutcome, GetPrice, Pricing, Tool};

use crate::exchange::{Serve, Visit};

/// After this the reply, which is paid for, is handed over all the same.
const METERING: Duration = Duration::from_secs(60);

impl Serve for GetPrice {
    async fn serve(self, Visit { caller, .. }: &mut Visit) -> Result<Pricing, Fault> {
        let name = caller.run(self.0).await?.model.ok_or_else(|| Fault::Invalid("this run has no model".into()))?;
        let model = caller.relay.models.get(&name).map_err(|error| Fault::Invalid(error.to_string()))?;
        Ok(Pricing { dearest: model.dearest_price(), is_unknown: model.is_unpriced() })
    }
}

impl Serve for Call<'static> {
    async fn serve(self, Visit { caller, sequel, .. }: &mut Visit) -> Result<(), Fault> {
        let (relay, lease) = (caller.relay.clone(), self.lease);
        let admitted = relay.ask(&AdmitCall { credential: caller.credential.clone(), lease }).await?;
        let call = async move {
            let (outcome, charge) = make(&relay.models, &admitted, &self).await;
            meter(&relay.bus, &MeterCall { lease, step: admitted.step, charge }).await;
            wire::message(&outcome)
        };
        *sequel = call.flatten_stream().boxed();
        Ok(())
    }
}

async fn meter(bus: &Bus, reading: &MeterCall) {
    let cause = match tokio::time::timeout(METERING, bus.insist(reading)).await {
        Ok(Ok(()) | Err(Fault::Stale)) => return,
        Ok(Err(fault)) => fault.to_string(),
        Err(_) => "no coordinator answers".into(),
    };
    tracing::warn!(run = %reading.lease.run, "a model call was not metered: {cause}");
}

async fn make(models: &Models, admitted: &AdmittedCall, call: &Call<'_>) -> (CallOutcome, Option<Charge>) {
    let AdmittedCall { model: name, reserved, .. } = admitted;
    let model = match models.get(name) {
        Ok(model) => model,
        Err(error) => return (Err(error), None),
    };
    let (input_tokens, max_tokens) = (reserved.usage.all_input(), call.max_tokens.min(reserved.usage.output));
    let worst = Quote { model: name.clone(), price: model.price(input_tokens), input_tokens, max_tokens }.worst_case();
    if worst.cost > reserved.cost {
        let why = format!(
            "the call to {name} could cost {}, and only {} was reserved. If its price has changed, retry",
            worst.cost, reserved.cost
        );
        return (Err(Error::fatal(why)), None);
    }
    let tools: Vec<_> = call
        .tools
        .iter()
        .map(|Tool { name, description, parameters }| ToolSpec { name, description, parameters })
        .collect();
    let outcome =
        model.call(&Prompt { system: &call.system, messages: &call.messages, tools: &tools, max_tokens }).await;
    let charge = charge_for(&outcome, worst, |input| model.price(input));
    (outcome, charge)
}
