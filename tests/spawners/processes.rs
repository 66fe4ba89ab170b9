use super::*;

#[test]
fn a_pool_grows_with_the_runs_that_fit_it_and_shrinks_to_zero() {
    let gate = Flag::default();
    let mut fleet = Spawning::new(
        Plan::new(Setup::default())
            .agent("ada", gated(&gate, steps([])))
            .set("agents.ada.concurrency", 9)
            .set("pools.cpu", json!({"kind": "process", "max": 2, "slots": 1, "idle": "1s"}))
            .set("pools.gpu", json!({"kind": "process", "max": 3, "slots": 2, "idle": "1s", "labels": {"gpu": "yes"}})),
    );
    fleet.up();
    let mut tasks = Vec::from_iter((0..2).map(|_| fleet.submit(json!({"agent": "ada"}))));
    fleet.until_up(&["cpu-1", "cpu-2"]);
    tasks.extend((0..3).map(|_| fleet.submit(json!({"agent": "ada", "labels": {"gpu": "yes"}}))));
    fleet.until_up(&["cpu-1", "cpu-2", "gpu-1", "gpu-2"]);
    sleep(SEVERAL_ROUNDS);
    assert_eq!(fleet.processes().len(), 4);
    assert_has(&fleet.cli(&["ps"]).exits(0).out, &["ada", "working", "5/9", "gpu-2", "gpu=yes", "2 (0 to 3)"]);

    gate.raise();
    tasks.iter().for_each(|task| drop(fleet.settled(task, "done")));
    fleet.until_processes(0);
    until("the workers to be forgotten", || fleet.items("/workers").is_empty().then_some(()));
    assert!(is_empty(&fleet.home.join("pools/cpu/workers")));
    assert_eq!(fleet.finish_a_task(), "cpu-1");
}

#[test]
fn an_on_demand_fleet_starts_no_workers() {
    let ada = steps([Reply::say("Finished.").after(SEVERAL_ROUNDS)]);
    let pool = json!({"kind": "process", "min": 1});
    let mut fleet = Spawning::new(Plan::new(Setup::default()).agent("ada", ada).set("pools.p", pool));
    fleet.set("server.slots", 1);
    let task = fleet.cli(&["task", "create", "Hello", "--agent", "ada", "--json"]).json();
    fleet.cli(&["task", "wait", text(&task["id"])]).exits(0);
    assert!(fleet.processes().is_empty() && is_empty(&fleet.home.join("pools")));
}

#[test]
fn a_process_is_restarted_adopted_and_ended_with_its_pool() {
    let reached = Flag::default();
    let mut fleet =
        Spawning::new(plain().agent("bob", six_steps(&reached)).set("pools.p", json!({"kind": "process", "min": 1})));
    fleet.up();
    let id = fleet.submit(json!({"agent": "bob", "repo": "app"}));
    reached.wait();
    let killed = fleet.until_processes(1);
    kill(killed[0]);
    assert_eq!(fleet.landed(&id, "log.txt"), SIX_STEPS);
    let restarted = fleet.until_processes(1);
    assert_ne!(restarted, killed);

    fleet.up();
    assert_eq!(fleet.finish_a_task(), "p-1");
    sleep(SEVERAL_ROUNDS);
    assert_eq!(fleet.processes(), restarted);

    fleet.set("pools.p.slots", 7);
    fleet.up();
    until("the new setting", || fleet.items("/workers").iter().any(|worker| worker["slots"] == 7).then_some(()));
    assert_eq!(fleet.processes().len(), 1);

    fleet.set("pools", Value::Null);
    fleet.up();
    fleet.until_processes(0);
    until("its files to go", || is_empty(&fleet.home.join("pools")).then_some(()));
    until("its worker to be forgotten", || fleet.items("/workers").is_empty().then_some(()));
}

#[test]
fn a_changed_pool_ends_each_worker_only_once_it_has_no_run() {
    let answer = Flag::default();
    let mut fleet = Spawning::new(Plan::new(Setup::default()).agent("ada", gated(&answer, steps([]))));
    fleet.up();
    fleet.ok("PUT", "/pools/p", json!({"kind": "process", "min": 2, "max": 2, "slots": 1}));
    fleet.until_up(&["p-1", "p-2"]);
    let id = fleet.submit(json!({"agent": "ada"}));
    until("the run to start", || fleet.each("/runs", "activity").iter().any(|step| !step.is_empty()).then_some(()));

    fleet.ok("PUT", "/pools/p", json!({"kind": "process", "min": 2, "max": 2, "slots": 7}));
    let busy = fleet.until_processes(1);
    sleep(SEVERAL_ROUNDS);
    let [worker] = &fleet.items("/workers")[..] else { panic!("the idle worker is still listed") };
    assert_eq!((&worker["stopped"], &worker["running"], fleet.processes()), (&json!(true), &json!(1), busy));

    answer.raise();
    fleet.settled(&id, "done");
    assert_eq!(fleet.turns("ada"), [0]);
    fleet.until_up(&["p-1", "p-2"]);
    assert!(fleet.items("/workers").iter().all(|worker| worker["slots"] == 7));
}

#[test]
fn a_worker_that_runs_but_stays_down_is_replaced() {
    let pool = json!({"kind": "process", "min": 1});
    let mut fleet = Spawning::new(plain().set("server.lease", "3s").set("pools.p", pool));
    fleet.up();
    fleet.until_up(&["p-1"]);
    let frozen = fleet.until_processes(1);
    kill_process(Pid::from_raw(frozen[0]).unwrap(), Signal::STOP).unwrap();
    fleet.until_up(&[]);
    fleet.until_up(&["p-1"]);
    assert_ne!(fleet.until_processes(1), frozen);
}

#[test]
fn a_workers_log_is_bounded_and_keeps_its_end() {
    let mut fleet = Spawning::new(plain().set("pools.p", json!({"kind": "process", "min": 1})));
    fleet.up();
    fleet.until_up(&["p-1"]);
    let log = fleet.home.join("pools/p/workers/p-1/log");
    let mut file = fs::File::options().append(true).open(&log).unwrap();
    std::io::Write::write_all(&mut file, ("chatter\n".repeat(1_250_000) + "the end\n").as_bytes()).unwrap();
    until("the log to be cut", || (log.metadata().unwrap().len() < 1_000_000).then_some(()));
    let kept = fs::read_to_string(log.with_extension("old")).unwrap();
    assert!(kept.len() == 1_000_000 && kept.contains("the end"));
    assert_eq!(fleet.finish_a_task(), "p-1");
}

#[test]
fn a_process_that_has_a_dead_workers_id_is_left_alone() {
    let mut fleet = Spawning::new(plain().set("pools.p", json!({"kind": "process", "min": 1})));
    fleet.up();
    fleet.until_up(&["p-1"]);
    fleet.process = None;
    let dead = fleet.until_processes(1)[0];
    kill(dead);
    let mut bystander = fleet.spawn(fleet.command("sleep").arg("600"));
    let note = fleet.home.join("pools/p/workers/p-1/process");
    let reused = fs::read_to_string(&note).unwrap().replacen(&dead.to_string(), &bystander.child.id().to_string(), 1);
    fs::write(note, reused).unwrap();

    fleet.up();
    assert_eq!(fleet.finish_a_task(), "p-1");
    assert_eq!(bystander.child.try_wait().unwrap(), None);
}

#[test]
fn a_process_worker_has_no_key_and_its_agents_cannot_read_the_fleets_home() {
    let ada = steps([shell(
        "for up in .. ../.. ../../.. $(cat where); do cat $up/token $up/muster.toml; done; echo $((6*7))",
    )]);
    let pool = json!({"kind": "process", "min": 1});
    let mut fleet = Spawning::new(Plan::new(Setup::default()).agent("ada", ada).set("pools.p", pool));
    fleet.commit("where", fleet.home.to_str().unwrap());

    let mut among_programs = fleet.muster(&["up"]);
    among_programs.env("PATH", format!("/usr/bin:/usr/sbin:/usr/local/bin:{}", fleet.root.path().display()));
    assert!(fleet.try_up(&mut among_programs));
    fleet.until_problem("p", "could read the fleet's home");
    assert_eq!(fleet.processes(), [0; 0]);

    fleet.up();
    let id = fleet.assign();
    fleet.until_asked("ada", 2);
    fleet.act(&id, "cancel");
    let seen = fleet.asked("ada").remove(1).text;
    assert_has(&seen, &["42", "Permission denied"]);
    assert!(!seen.contains(&fleet.token()) && !seen.contains("api_key_env"), "{seen}");

    let pid = fleet.until_processes(1)[0];
    let environment = environment(pid);
    assert_has(&environment, &["LANG=C.UTF-8", "/pools/p/workers/p-1/home"]);
    assert!(!environment.contains(KEY) && !environment.contains("OLLAMA_HOST"), "{environment}");
    let credential = environment.split('\0').find_map(|pair| pair.strip_prefix("MUSTER_JOIN_TOKEN=")).unwrap();
    assert_eq!(processes_with(credential), [0; 0]);
}

#[test]
fn what_a_person_stops_stays_stopped_until_it_is_started() {
    let mut fleet = Spawning::new(plain().set("pools.ada", json!({"kind": "process", "min": 2})));
    fleet.up();
    fleet.until_up(&["ada-1", "ada-2"]);
    assert_has(&fleet.cli(&["stop", "ada"]).exits(2).err, &["ambiguous", "agent/ada or pool/ada"]);
    assert_has(&fleet.cli(&["start", "nobody"]).exits(2).err, &["muster ps"]);

    let stopped = fleet.cli(&["stop", "ada-1", "--json"]).json();
    assert_eq!(stopped, json!({"kind": "worker", "name": "ada-1", "stopped": true}));
    fleet.until_processes(1);
    fleet.cli(&["stop", "pool/ada"]).exits(0);
    fleet.until_processes(0);
    assert_has(&fleet.cli(&["start", "ada-2"]).exits(2).err, &["muster start pool/ada"]);
    fleet.up();
    fleet.cli(&["start", "pool/ada"]).exits(0);
    fleet.until_up(&["ada-2"]);
    sleep(SEVERAL_ROUNDS);
    assert_eq!(fleet.processes().len(), 1);
    fleet.cli(&["start", "ada-1"]).exits(0);
    fleet.until_up(&["ada-1", "ada-2"]);

    fleet.cli(&["stop", "agent/ada"]).exits(0);
    let id = fleet.submit(json!({"agent": "ada"}));
    assert_eq!(fleet.cli(&["ps", "--json"]).json()["agents"][0]["stopped"], true);
    assert_has(&fleet.cli(&["logs", "ada-2"]).exits(0).out, &["joined the fleet"]);
    assert_eq!(fleet.turns("ada"), [0; 0]);
    fleet.cli(&["start", "agent/ada"]).exits(0);
    fleet.settled(&id, "done");
}
