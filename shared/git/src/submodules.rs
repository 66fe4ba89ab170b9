//! Fetches the submodules of the user's commit into the mirror, beside the origin's own objects.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use muster_protocol::Oid;

use crate::command::{Git, records, text};
use crate::contents::{Entry, entries};
use crate::error::Result;
use crate::mirror::Mirror;
use crate::origin::{self, Origin};

impl Mirror {
    /// Returns the commits of those that could be fetched, nested ones too.
    pub(crate) async fn fetch_submodules(&self, origin: &Origin, commit: &Oid) -> Result<Vec<Oid>> {
        let (mut pending, mut fetched) = (vec![(origin.clone(), commit.clone())], Vec::new());
        while let Some((parent, commit)) = pending.pop() {
            for link in entries(&self.git(), &commit).await?.into_iter().filter(Entry::is_submodule) {
                match self.fetch_submodule(&parent, &commit, &link).await {
                    Ok(Some(source)) => {
                        fetched.push(link.oid.clone());
                        pending.push((source, link.oid));
                    }
                    Ok(None) => {}
                    Err(error) => tracing::warn!(path = text(&link.path), %error, "a submodule stays empty"),
                }
            }
        }
        Ok(fetched)
    }

    /// Returns where it came from, or nothing if the user has not initialised it.
    async fn fetch_submodule(&self, parent: &Origin, commit: &Oid, link: &Entry) -> Result<Option<Origin>> {
        let source = match parent {
            Origin::Path(root) if !origin::is_bare(&Git::as_user().inside(root)).await? => {
                let checkout = root.join(OsStr::from_bytes(&link.path));
                checkout.join(".git").exists().then_some(Origin::Path(checkout))
            }
            _ => match self.declared_url(commit, &link.path).await? {
                Some(url) => Some(Origin::parse(&resolve(&parent.address().to_string_lossy(), &url)).await?),
                None => None,
            },
        };
        let Some(source) = source else { return Ok(None) };
        let git = match parent {
            Origin::Path(_) => Git::as_user(),
            // As in `git submodule`, a repo from elsewhere may not name this machine's files or a remote helper.
            Origin::Url(_) => Git::as_user().env("GIT_PROTOCOL_FROM_USER", "0"),
        };
        self.ensure_from(&source, &link.oid, git).await?;
        Ok(Some(source))
    }

    async fn declared_url(&self, commit: &Oid, path: &[u8]) -> Result<Option<String>> {
        let blob = format!("--blob={commit}:.gitmodules");
        let listing = self.git().call("config", &["-z", "--no-includes", &blob, "--list"]).run().await?;
        let listing: Vec<String> = records(&listing).map(text).collect();
        let settings: HashMap<_, _> = listing.iter().filter_map(|setting| setting.split_once('\n')).collect();
        let path = text(path);
        let section = settings.iter().find_map(|(key, value)| key.strip_suffix(".path").filter(|_| *value == path));
        Ok(section.and_then(|section| settings.get(format!("{section}.url").as_str())).map(|url| url.to_string()))
    }
}

/// A URL that starts with `./` or `../` is relative to the parent's.
fn resolve(parent: &str, url: &str) -> String {
    if !url.starts_with("./") && !url.starts_with("../") {
        return url.to_owned();
    }
    let (mut base, mut rest) = (format!("{}/", parent.trim_end_matches('/')), url);
    while let Some((step @ ("." | ".."), after)) = rest.split_once('/') {
        if step == ".." {
            base.pop();
            base.truncate(base.rfind(['/', ':']).map_or(0, |separator| separator + 1));
        }
        rest = after;
    }
    base + rest
}

#[cfg(test)]
mod tests {
    use super::resolve;

    #[test]
    fn relative_urls_start_from_the_parent() {
        assert_eq!(resolve("https://host.test/a/app.git/", "../lib.git"), "https://host.test/a/lib.git");
        assert_eq!(resolve("git@host.test:a/app", "../../b/lib"), "git@host.test:b/lib");
        assert_eq!(resolve("/srv/app", "./lib"), "/srv/app/lib");
        assert_eq!(resolve("/srv/app", "ssh://host.test/lib"), "ssh://host.test/lib");
    }
}
