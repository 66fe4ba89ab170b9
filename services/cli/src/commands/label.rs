//! The `--label` option.

use muster_protocol::{Labels, check_name};

use crate::terminal::one_line;

#[derive(clap::Args)]
pub struct Needs {
    /// Use only workers that have this label; repeat for more
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = parse)]
    labels: Vec<(String, String)>,
}

impl From<Needs> for Labels {
    fn from(needs: Needs) -> Self {
        needs.labels.into_iter().collect()
    }
}

pub fn parse(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("write a label as KEY=VALUE, such as gpu=yes")?;
    let name = |text: &str| check_name(text).map(|()| text.to_owned()).map_err(|why| format!("{text:?} {why}"));
    Ok((name(key.trim())?, name(value.trim())?))
}

pub fn describe(labels: &Labels) -> Option<String> {
    labels.iter().map(|(key, value)| one_line(&format!("{key}={value}"))).reduce(|list, one| format!("{list} {one}"))
}
