use std::fmt;

use muster_protocol::{
    WorkerStatus,
    messages::{Metrics, STEP_BOUNDS},
};
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric, NoLabelSet, text},
    metrics::{MetricType, counter::ConstCounter, gauge::ConstGauge},
    registry::Registry,
};

pub const METRICS_CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The answer to one scrape.
pub fn metrics_text(metrics: &Metrics) -> String {
    let mut registry = Registry::with_prefix("muster");
    registry.register_collector(Box::new(Scrape(metrics.clone())));
    let mut text = String::new();
    text::encode(&mut text, &registry).expect("a string takes every write");
    text
}

#[derive(Debug)]
struct Scrape(Metrics);

impl Collector for Scrape {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        let Metrics { queued, queue_age, leases, workers, spent_today, totals } = &self.0;
        let with_status = |status| workers.iter().filter(move |state| state.worker.status == status);
        let slots: f64 = with_status(WorkerStatus::Up).map(|state| f64::from(state.worker.info.slots)).sum();

        for (name, help, value) in [
            ("queue_depth", "Runs that wait for a worker.", *queued as f64),
            ("queue_age_seconds", "How long the longest-queued run has waited.", queue_age.as_secs_f64()),
            ("leases", "Runs that a worker holds.", *leases as f64),
            // The sum of no floats is -0.0.
            ("slots", "Slots of the workers that are up.", slots.abs()),
            ("spent_today_dollars", "Spend since midnight, UTC.", spent_today.usd()),
        ] {
            ConstGauge::new(value).encode(out.encode_descriptor(name, help, None, MetricType::Gauge)?)?;
        }

        let mut family = out.encode_descriptor("workers", "Workers, by status.", None, MetricType::Gauge)?;
        for status in [WorkerStatus::Up, WorkerStatus::Draining, WorkerStatus::Down] {
            let count = ConstGauge::new(with_status(status).count() as f64);
            count.encode(family.encode_family(&[("status", status.to_string())])?)?;
        }

        for (name, help, value) in [
            ("transactions", "Transactions committed.", totals.transactions),
            ("takeovers", "Runs taken from a holder that had died.", totals.takeovers),
        ] {
            ConstCounter::new(value).encode(out.encode_descriptor(name, help, None, MetricType::Counter)?)?;
        }

        // The encoder adds the counts up.
        let buckets: Vec<_> = STEP_BOUNDS.into_iter().chain([f64::INFINITY]).zip(totals.steps).collect();
        let (time, count) = (totals.step_time.as_secs_f64(), totals.steps.iter().sum());
        out.encode_descriptor("step_seconds", "Time from one step of a run to its next.", None, MetricType::Histogram)?
            .encode_histogram::<NoLabelSet>(time, count, &buckets, None)?;

        let mut family = out.encode_descriptor("tokens", "Tokens that model calls used.", None, MetricType::Counter)?;
        for ((agent, model), (usage, _)) in &totals.usage {
            for (kind, count) in [
                ("input", usage.input),
                ("cache_read", usage.cache_read),
                ("cache_write", usage.cache_write),
                ("output", usage.output),
            ] {
                let labels = [("agent", agent.as_str()), ("model", model.as_str()), ("kind", kind)];
                ConstCounter::new(count).encode(family.encode_family(&labels)?)?;
            }
        }

        let mut family = out.encode_descriptor("spend_dollars", "What model calls cost.", None, MetricType::Counter)?;
        for ((agent, model), (_, cost)) in &totals.usage {
            let labels = [("agent", agent.as_str()), ("model", model.as_str())];
            ConstCounter::new(cost.usd()).encode(family.encode_family(&labels)?)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use muster_protocol::{Money, Usage};

    use super::*;

    #[test]
    fn buckets_are_cumulative_and_labels_stay_text() {
        let mut metrics = Metrics { queued: 3, queue_age: Duration::from_millis(1500), ..Metrics::default() };
        metrics.totals.steps = [1, 0, 2, 0, 0, 0, 0, 0, 0, 0, 4];
        let usage = Usage { output: 7, ..Usage::default() };
        metrics.totals.usage.insert(("a".into(), "m\"\n\\".into()), (usage, Money::dollars(2)));

        let text = metrics_text(&metrics);
        for line in [
            "muster_queue_depth 3.0",
            "muster_queue_age_seconds 1.5",
            "muster_slots 0.0",
            "muster_takeovers_total 0",
            r#"muster_step_seconds_bucket{le="0.1"} 3"#,
            r#"muster_step_seconds_bucket{le="+Inf"} 7"#,
            "muster_step_seconds_count 7",
            r#"muster_tokens_total{agent="a",model="m\"\n\\",kind="output"} 7"#,
            r#"muster_spend_dollars_total{agent="a",model="m\"\n\\"} 2.0"#,
            "# EOF",
        ] {
            assert!(text.lines().any(|has| has == line), "no {line} in:\n{text}");
        }
    }
}
