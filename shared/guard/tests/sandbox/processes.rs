//! Which processes a command reaches, and that its own always end.

use std::{
    fs,
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use muster_guard::{Exit, Finished};
use nix::{
    sys::signal::{SIGKILL, kill, killpg},
    unistd::Pid,
};

use crate::world::{PATIENCE, World, block_on, until};

crate::cases![
    other_processes_are_closed,
    own_processes_are_open,
    all_end_with_the_command,
    all_end_at_the_time_out,
    all_end_when_the_future_is_dropped,
    all_end_when_muster_is_killed,
    all_end_when_musters_group_is_killed,
];

/// Leaves a child, an orphan, and an orphan in a new session, all deaf to SIGTERM.
const SCATTER: &str = r#"
    trap '' TERM HUP; : > pids
    stay='echo $$ >> pids; exec sleep 200'
    sh -c "$stay" & (sh -c "$stay" &); (setsid sh -c "$stay" &)
    until [ $(wc -l < pids) = 3 ]; do sleep 0.01; done; : > ready
"#;

fn all_ended(world: &World) -> bool {
    let pids = fs::read_to_string(world.workspace("pids")).unwrap();
    assert_eq!(pids.lines().count(), 3);
    pids.lines().all(|pid| !Path::new("/proc").join(pid).exists())
}

fn other_processes_are_closed(world: World) {
    let mut outsider = Command::new("cat").stdin(Stdio::piped()).process_group(0).spawn().unwrap();
    world.python(&format!(
        "
        launcher = int(open(f'/proc/{{os.getppid()}}/stat').read().split()[3])
        for pid in [{}, {}, launcher]:
            fails('EPERM', os.kill, pid, signal.SIGTERM)
            fails('EPERM ENOSYS', signal.pidfd_send_signal, os.pidfd_open(pid), signal.SIGTERM)
            for secret in ['environ', 'mem', 'fd/0']:
                fails('EACCES', lambda: open(f'/proc/{{pid}}/{{secret}}').read(1))
            fails('EPERM', resource.prlimit, pid, resource.RLIMIT_CORE, (0, 0))
            fails('EPERM', os.setpriority, os.PRIO_PROCESS, pid, 19)
            fails('EPERM', os.sched_setaffinity, pid, os.sched_getaffinity(0))
            seize = 0x4206
            assert ctypes.CDLL(None).ptrace(seize, pid, 0, 0) == -1
        fails('EPERM', os.killpg, {0}, signal.SIGTERM)
        ",
        outsider.id(),
        std::process::id(),
    ));
    assert!(outsider.wait().unwrap().success());
}

fn own_processes_are_open(world: World) {
    world.python(
        "
        import subprocess
        for end in [os.kill, os.killpg]:
            child = subprocess.Popen(['sleep', '200'], start_new_session=True)
            resource.prlimit(child.pid, resource.RLIMIT_CORE, (0, 0))
            os.setpriority(os.PRIO_PROCESS, child.pid, 19)
            end(child.pid, signal.SIGTERM)
            assert child.wait() == -signal.SIGTERM
            fails('ESRCH', end, child.pid, 0)
        ",
    );
}

fn all_end_with_the_command(world: World) {
    world.ok(SCATTER);
    assert!(all_ended(&world));
    // A process that keeps moving to a new id and session.
    world.python(
        "
        fcntl.flock(os.open('lock', os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX)
        for _ in range(20000):
            if os.fork(): os._exit(0)
            os.setsid()
        open('outran', 'w')
        ",
    );
    fs::File::open(world.workspace("lock")).unwrap().try_lock().unwrap();
    assert!(!world.workspace("outran").exists());
}

fn all_end_at_the_time_out(world: World) {
    let command = format!("{SCATTER} echo so far; wait");
    // On a busy machine a short time-out comes before the processes do.
    let mut attempts = (0..8).map(|n| block_on(world.sandbox.run(&command, Duration::from_millis(250 << n))).unwrap());
    let finished = attempts.find(|finished| !finished.output.is_empty());
    assert_eq!(finished, Some(Finished { exit: Exit::TimedOut, output: "so far\n".into() }));
    assert!(all_ended(&world));
}

fn all_end_when_the_future_is_dropped(world: World) {
    let (command, ready) = (format!("{SCATTER} wait"), world.workspace("ready"));
    block_on(async {
        tokio::select! {
            finished = world.sandbox.run(&command, PATIENCE) => panic!("{finished:?}"),
            waited = tokio::task::spawn_blocking(move || until(|| ready.exists())) => waited.unwrap(),
        }
    });
    until(|| all_ended(&world));
}

fn all_end_when_muster_is_killed(world: World) {
    kill_muster(&world, |pid| kill(pid, SIGKILL));
}

fn all_end_when_musters_group_is_killed(world: World) {
    kill_muster(&world, |pid| killpg(pid, SIGKILL));
}

fn kill_muster(world: &World, kill: fn(Pid) -> nix::Result<()>) {
    let command = format!("{SCATTER} wait");
    let mut muster = Command::new("/proc/self/exe").args(["--muster", &command]).process_group(0).spawn().unwrap();
    until(|| world.workspace("ready").exists() && world.user.join("index.lock").exists());
    assert!(!all_ended(world));
    kill(Pid::from_raw(muster.id() as i32)).unwrap();
    muster.wait().unwrap();
    until(|| all_ended(world) && !world.user.join("index.lock").exists());
}

/// Runs a command, beside a trusted child that holds a lock file until it gets SIGTERM.
pub fn act_as_muster(command: &str) {
    let world = World::new();
    block_on(async {
        let mut trusted = tokio::process::Command::new("sh");
        trusted.args(["-c", "trap 'rm index.lock; kill $!' TERM; sleep 200 & : > index.lock; wait"]);
        muster_guard::tie_to_parent(trusted.current_dir(&world.user));
        let _trusted = trusted.spawn().unwrap();
        world.sandbox.run(command, PATIENCE).await.unwrap();
    });
}
