use anyhow::Result;
use muster_api::views::LogFilter;

use super::LOOK_AGAIN;
use crate::{
    exit::Exit,
    fleet::Session,
    terminal::{Output, clean},
};

/// Prints what a worker has logged.
pub async fn print(session: &mut Session, name: &str, follow: bool, output: Output) -> Result<Exit> {
    let mut filter = LogFilter::default();
    loop {
        let page = match session.api.read_worker_log(name, &filter).await {
            Ok(page) => page,
            Err(error) => {
                session.recover(error.into()).await?;
                continue;
            }
        };
        for line in &page.items {
            output.show(line, |line| clean(line.text.trim_end()))?;
            filter.after = Some(line.number.to_string());
        }
        if page.items.is_empty() || page.next.is_none() {
            if !follow {
                return Ok(Exit::Success);
            }
            tokio::time::sleep(LOOK_AGAIN).await;
        }
    }
}
