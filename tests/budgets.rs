//! Every scripted call costs $0.011: 1,000 tokens in and 100 out, at $10 a million.

use crate::support::*;

everywhere!(a_budget_stops_a_run_midway_and_a_higher_one_resumes_it);
both_ways!(parts_side_by_side_share_their_goals_budget, the_ledger_adds_up_every_way);

fn reads(times: usize) -> impl Script {
    move |request: &Request| match request.turn < times {
        true => Reply::call("read_file", json!({"path": request.turn.to_string()})),
        false => Reply::say("Finished."),
    }
}

fn cost(task: &Value) -> f64 {
    task["cost_usd"].as_f64().unwrap()
}

fn a_budget_stops_a_run_midway_and_a_higher_one_resumes_it(setup: Setup) {
    let fleet = Plan::new(setup).agent("ada", reads(60)).up();
    let id = fleet.submit(json!({"agent": "ada", "budget_usd": 0.5}));
    assert_has(&fleet.paused(&id, "budget"), &["budget", "of $0.50"]);
    let (asked, spent) = (fleet.asked("ada"), cost(&fleet.task(&id)));
    assert!((0.45..=0.5).contains(&spent) && (spent - 0.011 * asked.len() as f64).abs() < 1e-9, "{spent}");
    assert_eq!(asked[0].max_tokens, 16_384);
    assert!((1024..2200).contains(&asked.last().unwrap().max_tokens));

    let raise =
        |budget: f64| fleet.ok("PATCH", &format!("/tasks/{id}"), json!({"budget_usd": budget}))["status"].clone();
    assert_eq!(raise(0.4), "needs_input");
    assert_ne!(raise(2.0), "needs_input");
    assert_eq!(fleet.settled(&id, "done")["cost_usd"], 0.671);
    assert_eq!(fleet.turns("ada"), Vec::from_iter(0..=60));
}

fn parts_side_by_side_share_their_goals_budget(setup: Setup) {
    // Each call uses all the room that it is given, so only reservations can keep three at once within the budget.
    let greedy = |request: &Request| reads(100)(request).usage(1000, request.max_tokens);
    let lead = leads(plan(&[("a", "ada", &[]), ("b", "ada", &[]), ("c", "ada", &[])]));
    let fleet = Plan::new(setup).agent("lead", lead).agent("ada", greedy).up();
    let id = fleet.submit(json!({"budget_usd": 1.3}));
    assert_has(&fleet.paused(&id, "child"), &["budget"]);
    let billed: u64 = fleet.asked("ada").iter().map(|request| 1000 + request.max_tokens).sum();
    let spent = cost(&fleet.task(&id));
    assert!((1.2..=1.3).contains(&spent) && (spent - 0.011 - billed as f64 / 1e5).abs() < 1e-9, "{spent}");
}

#[test]
fn daily_budgets_stop_work_until_they_are_raised() {
    for key in ["limits.daily_usd", "agents.ada.daily_usd"] {
        let mut fleet = Plan::new(Setup::default()).agent("ada", reads(30)).set(key, 0.2).up();
        let id = fleet.submit(json!({"agent": "ada"}));
        assert_has(&fleet.paused(&id, "daily_budget"), &["daily budget", "daily_usd"]);
        assert!(cost(&fleet.task(&id)) <= 0.2);
        fleet.set(key, 5.0);
        fleet.up();
        fleet.settled(&id, "done");
    }
}

#[test]
fn a_model_with_no_price_is_stopped_by_the_caps() {
    for (key, cap, calls) in [("limits.run_steps", json!(5), 5), ("limits.run_tokens", json!(4000), 4)] {
        let fleet = Plan::new(Setup::default())
            .agent("ada", reads(6))
            .set("providers.scripted.prices", Value::Null)
            .set(key, cap)
            .up();
        let id = fleet.submit(json!({"agent": "ada"}));
        assert_has(&fleet.paused(&id, "attention"), &[key]);
        assert_eq!(fleet.asked("ada").len(), calls);
        fleet.act(&id, "retry");
        fleet.settled(&id, "done");
    }
}

#[test]
fn a_run_is_stopped_between_its_calls_when_its_time_is_up() {
    let calls = ["sleep 3.1", "echo second"].map(|command| ("shell", json!({"command": command})));
    let fleet =
        Plan::new(Setup::default()).agent("ada", steps([Reply::calls(calls)])).set("limits.run_time", "3s").up();
    let id = fleet.submit(json!({"agent": "ada"}));
    assert_has(&fleet.paused(&id, "attention"), &["limits.run_time"]);
    let journal = fleet.items(&format!("/runs/{}/journal", fleet.each("/runs", "id")[0]));
    assert!(!json!(journal).to_string().contains("second\\n"));
}

fn the_ledger_adds_up_every_way(setup: Setup) {
    let lead = leads(plan(&[("a", "ada", &[]), ("b", "ada", &[])]));
    let fleet = Plan::new(setup).agent("lead", lead).agent("ada", reads(2)).up();
    fleet.settled(&fleet.submit(json!({"title": "Count"})), "done");
    let sums = |by: &str| fleet.items(&format!("/costs?by={by}")).iter().map(cost).collect::<Vec<_>>();
    assert_eq!(sums("run"), [0.033, 0.033, 0.011, 0.011]);
    assert_eq!(sums("task"), [0.033, 0.033, 0.022]);
    assert_eq!(sums("agent"), [0.066, 0.022]);
    assert_eq!(sums("goal"), [0.088]);
    assert!((sums("day").iter().sum::<f64>() - 0.088).abs() < 1e-9);
    assert_eq!(fleet.each("/costs?by=goal", "title"), ["Count"]);
}
