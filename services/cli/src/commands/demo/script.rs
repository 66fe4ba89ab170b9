//! The demo's stand-in for a model. Each agent's model bears its name, and a reply depends only on the turn, so a call
//! that is made again after the kill gets the same answer.

use std::time::Duration;

use muster_scripted::{Reply, Request};
use serde_json::json;

pub const GOAL: &str = "Add a stats command that counts words and lines";
pub const CHECK: &str = "sh check.sh";
/// Long enough to read each step.
const THINKING: Duration = Duration::from_millis(550);

/// The call during which the fleet is killed: Bo has saved one file, and has another to write.
pub fn is_the_moment(request: &Request) -> bool {
    request.model == "bo" && request.turn == 2
}

pub fn reply(request: &Request) -> Reply {
    let reply = match request.model.as_str() {
        "lead" if request.tools.is_empty() => report(),
        "lead" => lead(request.turn),
        "ada" => ada(request.turn),
        "bo" => bo(request.turn),
        "cy" => cy(request.turn),
        _ => Reply::call("verdict", json!({ "approve": true, "comments": "It does what was asked, and has a test." })),
    };
    reply.after(THINKING)
}

fn lead(turn: usize) -> Reply {
    let tasks = json!([
        { "key": "words", "title": "Count words", "description": "Add lib/words.sh and its test.", "agent": "ada" },
        { "key": "lines", "title": "Count lines", "description": "Add lib/lines.sh and its test.", "agent": "bo" },
        {
            "key": "stats",
            "title": "Join them in stats.sh",
            "description": "Print both counts for a file.",
            "agent": "cy",
            "depends_on": ["words", "lines"],
        },
    ]);
    if turn == 0 { read("README.md") } else { Reply::call("plan", json!({ "tasks": tasks })) }
}

/// Counts only the first line's words, and calls that finished.
fn ada(turn: usize) -> Reply {
    let first_line = "    read -r line\n    set -- $line\n";
    match turn {
        0 => write("lib/words.sh", &format!("words() (\n    set -f\n{first_line}    echo $#\n)\n")),
        1 => write("tests/words.sh", ". ./lib/words.sh\nexpect words 3 \"$(printf 'one two\\nthree\\n' | words)\"\n"),
        2 => Reply::say("Added `words`. It looks right to me."),
        3 => {
            let every_line = "    while read -r line; do set -- \"$@\" $line; done\n";
            Reply::call("edit_file", json!({ "path": "lib/words.sh", "old": first_line, "new": every_line }))
                .saying("The check is right: I read only the first line.")
        }
        4 => Reply::call("shell", json!({ "command": CHECK })),
        _ => Reply::say("`words` now counts every line, and its test passes."),
    }
}

fn bo(turn: usize) -> Reply {
    match turn {
        0 => read("check.sh"),
        1 => write("lib/lines.sh", "lines() (\n    n=0\n    while read -r _; do n=$((n + 1)); done\n    echo $n\n)\n"),
        2 => write("tests/lines.sh", ". ./lib/lines.sh\nexpect lines 2 \"$(printf 'one two\\nthree\\n' | lines)\"\n"),
        3 => Reply::call("shell", json!({ "command": CHECK })),
        _ => Reply::say("Added `lines`, with a test."),
    }
}

fn cy(turn: usize) -> Reply {
    let stats = ". ./lib/words.sh\n. ./lib/lines.sh\necho \"$(words <\"$1\") words, $(lines <\"$1\") lines\"\n";
    match turn {
        0 => write("stats.sh", stats),
        1 => write("tests/stats.sh", "expect stats '0 words, 0 lines' \"$(sh stats.sh /dev/null)\"\n"),
        _ => Reply::say("Added stats.sh, with a test."),
    }
}

fn report() -> Reply {
    Reply::say("`sh stats.sh FILE` now prints a file's words and lines. Each of the three parts has a test.")
}

fn read(path: &str) -> Reply {
    Reply::call("read_file", json!({ "path": path }))
}

fn write(path: &str, content: &str) -> Reply {
    Reply::call("write_file", json!({ "path": path, "content": content }))
}
