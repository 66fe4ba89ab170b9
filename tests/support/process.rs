use std::{
    fs,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command},
};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::{Value, until};

/// A process group of the test's own, killed when it is dropped.
pub struct Process {
    pub child: Child,
    output: [PathBuf; 2],
}

pub struct Finished {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Process {
    /// Its output goes to files in `folder`.
    pub fn spawn(command: &mut Command, folder: &Path) -> Self {
        let file = || tempfile::Builder::new().prefix("log-").tempfile_in(folder).unwrap().keep().unwrap();
        let [(out, out_path), (err, err_path)] = [file(), file()];
        Self { child: command.stdout(out).stderr(err).process_group(0).spawn().unwrap(), output: [out_path, err_path] }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn finish(mut self) -> Finished {
        let status = until("the command to end", || self.child.try_wait().unwrap());
        let [out, err] = self.output.clone().map(|path| fs::read_to_string(path).unwrap());
        Finished { code: status.code(), out, err }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

impl Finished {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.out, self.err);
        self
    }

    /// The output of a command that succeeded.
    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.exits(0).out).unwrap()
    }
}
