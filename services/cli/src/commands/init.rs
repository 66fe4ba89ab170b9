use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use muster_config::{Config, EXAMPLE, Home, NO_TEAM};
use serde::Serialize;

use crate::{
    exit::{Exit, wrong_call},
    terminal::{Output, clean, indent, paint},
};

#[derive(Serialize)]
struct Readiness {
    config: String,
    created: bool,
    team: Finding,
    sandbox: Finding,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Finding {
    ready: bool,
    detail: String,
}

pub async fn execute(output: Output) -> Result<Exit> {
    let home = Home::locate().map_err(wrong_call)?;
    let path = home.config_file().display().to_string();
    let created = !home.config_file().exists()
        && write_example(&home).with_context(|| format!("could not write {path}; check its disk for space"))?;
    let (config, chosen) = Config::load(&home).map_err(wrong_call)?.with_default_team().await.map_err(wrong_call)?;
    let names: Vec<_> = config.agents.iter().map(|agent| agent.name.as_str()).collect();
    let team = match chosen {
        Some(detail) => Finding { ready: true, detail },
        None if names.is_empty() => Finding { ready: false, detail: NO_TEAM.into() },
        None => Finding { ready: true, detail: format!("The team is {}", names.join(", ")) },
    };
    let sandbox = match muster_guard::probe().await {
        Ok(()) => Finding { ready: true, detail: "The sandbox works".into() },
        Err(error) => Finding { ready: false, detail: error.to_string() },
    };
    output.show(&Readiness { config: path, created, team, sandbox, warnings: config.warnings() }, describe)?;
    Ok(Exit::Success)
}

/// All of it or none, and never over a file that is there.
fn write_example(home: &Home) -> std::io::Result<bool> {
    let mut draft = tempfile::NamedTempFile::new_in(home.path())?;
    draft.write_all(EXAMPLE.as_bytes())?;
    match draft.persist_noclobber(home.config_file()) {
        Ok(_) => Ok(true),
        Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(failure) => Err(failure.error),
    }
}

fn describe(Readiness { config, created, team, sandbox, warnings }: &Readiness) -> String {
    let detail = if *created { format!("Wrote {config}") } else { format!("Kept {config}, which is valid") };
    let mut findings = vec![(true, &detail), (sandbox.ready, &sandbox.detail), (team.ready, &team.detail)];
    findings.extend(warnings.iter().map(|warning| (false, warning)));
    let lines = Vec::from_iter(findings.iter().map(|(ready, detail)| {
        let mark = if *ready { paint::good("✓") } else { paint::waiting("!") };
        format!("{mark} {}", indent(&clean(detail), "  ").trim_start())
    }));
    let next = format!("\n\nNext, in a repo: {}", paint::active("muster run \"YOUR GOAL\""));
    lines.join("\n") + if findings.iter().all(|(ready, _)| *ready) { &next } else { "" }
}
