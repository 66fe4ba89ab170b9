//! The `plan` tool: a plan is valid, or goes back to the model with all that is wrong with it.

use muster_protocol::{Agent, Part, ToolSpec, limits, role};
use serde::Deserialize;

pub const SPEC: ToolSpec<'static> = ToolSpec {
    name: "plan",
    description: "Hand the goal to your team as tasks. A valid plan ends your run; an invalid one comes back with its faults.",
    parameters: r#"{"type":"object","required":["tasks"],"properties":{"tasks":{"type":"array","minItems":1,"items":{"type":"object","required":["key","title","description"],"properties":{"key":{"type":"string","description":"A short name, by which other tasks of this plan refer to it."},"title":{"type":"string","description":"One imperative line. It becomes the commit's subject."},"description":{"type":"string","description":"All that an engineer new to the repo needs to do it."},"acceptance":{"type":"array","items":{"type":"string"},"description":"Statements that must be true once it is done."},"agent":{"type":"string","description":"Who does it. Leave it out unless one agent suits it better than the others."},"depends_on":{"type":"array","items":{"type":"string"},"description":"The keys of tasks that must land before it starts."}}}}}}"#,
};

#[derive(Deserialize)]
pub struct Plan {
    tasks: Vec<Draft>,
}

/// Models write `null` for what they leave out, hence the options.
#[derive(Deserialize)]
struct Draft {
    key: String,
    title: String,
    description: String,
    acceptance: Option<Vec<String>>,
    agent: Option<String>,
    depends_on: Option<Vec<String>>,
}

impl Draft {
    fn dependencies(&self) -> &[String] {
        self.depends_on.as_deref().unwrap_or_default()
    }

    fn agent(&self) -> Option<&str> {
        self.agent.as_deref().filter(|agent| !agent.is_empty())
    }
}

/// The plan's parts, each with an agent and after those that it depends on.
pub fn validate(Plan { tasks }: Plan, team: &[Agent]) -> Result<Vec<Part>, String> {
    if !(1..=limits::PLAN_PARTS).contains(&tasks.len()) {
        return Err(format!("A plan has 1 to {} tasks, and this one has {}.", limits::PLAN_PARTS, tasks.len()));
    }
    let faults: Vec<_> = (0..tasks.len()).flat_map(|position| faults(&tasks, position, team)).collect();
    if !faults.is_empty() {
        return Err(format!(
            "The plan is not valid. Call `plan` again with these put right:\n- {}",
            faults.join("\n- ")
        ));
    }

    let has_implementer = team.iter().any(|agent| agent.role == role::IMPLEMENTER);
    let mut volunteers = team.iter().filter(|agent| !has_implementer || agent.role == role::IMPLEMENTER).cycle();
    let (mut waiting, mut keys, mut parts) = (tasks, Vec::<String>::new(), Vec::new());
    while let Some(ready) = waiting.iter().position(|draft| draft.dependencies().iter().all(|key| keys.contains(key))) {
        let draft = waiting.remove(ready);
        let agent = draft.agent().or_else(|| volunteers.next().map(|agent| &*agent.name));
        parts.push(Part {
            agent: agent.ok_or("The fleet has no agent that can take a task.")?.to_owned(),
            depends_on: (0..keys.len()).filter(|position| draft.dependencies().contains(&keys[*position])).collect(),
            title: draft.title.split_whitespace().collect::<Vec<_>>().join(" "),
            description: draft.description,
            acceptance: draft.acceptance.unwrap_or_default(),
        });
        keys.push(draft.key);
    }
    if !waiting.is_empty() {
        let circle: Vec<_> = waiting.iter().map(|draft| &*draft.key).collect();
        return Err(format!(
            "These tasks could never start, because `depends_on` forms a cycle: {}.",
            circle.join(", ")
        ));
    }
    Ok(parts)
}

fn faults(tasks: &[Draft], position: usize, team: &[Agent]) -> Vec<String> {
    let draft @ Draft { key, title, .. } = &tasks[position];
    let mut faults = Vec::new();
    if tasks[..position].iter().any(|earlier| earlier.key == *key) {
        faults.push(format!("The key {key:?} is used twice."));
    }
    if title.trim().is_empty() || title.chars().count() > limits::TITLE_CHARS {
        faults.push(format!("{key:?} needs a title of 1 to {} characters.", limits::TITLE_CHARS));
    }
    if let Some(unknown) = draft.agent().filter(|name| team.iter().all(|agent| agent.name != *name)) {
        let names: Vec<_> = team.iter().map(|agent| &*agent.name).collect();
        faults.push(format!("{key:?} is for {unknown:?}, who cannot take tasks. Choose from: {}.", names.join(", ")));
    }
    if let Some(unknown) = draft.dependencies().iter().find(|other| tasks.iter().all(|task| task.key != **other)) {
        faults.push(format!("{key:?} depends on {unknown:?}, which is no key in this plan."));
    }
    faults
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::{Value, json};

    use super::*;

    fn plan(tasks: impl IntoIterator<Item = (String, Value, Value)>) -> Result<Vec<Part>, String> {
        let task = |(key, agent, depends_on)| json!({"key": key, "title": key, "description": "", "agent": agent, "depends_on": depends_on});
        let team = [("sam", role::ASSISTANT), ("ada", role::IMPLEMENTER), ("bo", role::IMPLEMENTER)];
        let plan = serde_json::from_value(json!({"tasks": tasks.into_iter().map(task).collect::<Vec<_>>()})).unwrap();
        validate(plan, &team.map(|(name, role)| Agent::new(name, role, "a/b")))
    }

    #[test]
    fn tasks_with_no_agent_are_shared_among_the_implementers() {
        let parts = plan(["a", "b", "c"].map(|key| (key.into(), Value::Null, Value::Null))).unwrap();
        assert_eq!(parts.iter().map(|part| &*part.agent).collect::<Vec<_>>(), ["ada", "bo", "ada"]);
    }

    #[test]
    fn every_fault_is_named_at_once() {
        let error =
            plan([("a".into(), json!("zed"), json!([])), ("a".into(), json!("sam"), json!(["q"]))]).unwrap_err();
        assert!(["\"zed\"", "used twice", "\"q\""].iter().all(|fault| error.contains(fault)), "{error}");
        assert!(plan([("a".into(), Value::Null, json!(["a"]))]).unwrap_err().contains("cycle"));
        assert!(plan([]).unwrap_err().contains("1 to 30"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn an_accepted_plan_keeps_every_dependency_and_points_only_backwards(
            edges in prop::collection::vec(prop::collection::btree_set(0..5usize, 0..2), 5),
        ) {
            let keys = |from: usize| edges[from].iter().map(usize::to_string).collect::<Vec<_>>();
            let goes_round = |start| std::iter::successors(Some(start), |at: &usize| edges[*at].first().copied()).nth(5).is_some();
            let parts = plan((0..5).map(|key| (key.to_string(), Value::Null, json!(keys(key)))));
            prop_assert_eq!(parts.is_err(), (0..5).any(goes_round));
            let parts = parts.unwrap_or_default();
            for (position, part) in parts.iter().enumerate() {
                let titles: Vec<_> = part.depends_on.iter().map(|earlier| parts[..position][*earlier].title.clone()).collect();
                prop_assert_eq!(titles, keys(part.title.parse().unwrap()));
            }
        }
    }
}
