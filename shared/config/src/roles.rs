//! The documents that tell agents what their roles are.

use std::{collections::BTreeMap, fs, io::ErrorKind};

use muster_protocol::role;

use crate::{Error, Home, home::read_text, value};

const BUILT_IN: [(&str, &str); 4] = [
    (role::ORCHESTRATOR, include_str!("../../../config/roles/orchestrator.md")),
    (role::IMPLEMENTER, include_str!("../../../config/roles/implementer.md")),
    (role::REVIEWER, include_str!("../../../config/roles/reviewer.md")),
    (role::ASSISTANT, include_str!("../../../config/roles/assistant.md")),
];

/// The built-in roles, replaced or added to by the home's `roles/NAME.md`.
pub fn load(home: &Home) -> Result<BTreeMap<String, String>, Error> {
    let mut roles = BTreeMap::from(BUILT_IN.map(|(name, document)| (name.to_owned(), document.to_owned())));
    let folder = home.path().join("roles");
    let entries = match fs::read_dir(&folder) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(roles),
        entries => entries.map_err(Error::io("list", &folder))?,
    };
    for entry in entries {
        let entry = entry.map_err(Error::io("list", &folder))?;
        let (path, file_name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        // Editors keep their own files under names that start with a dot.
        let Some(name) = file_name.strip_suffix(".md").filter(|_| !file_name.starts_with('.')) else { continue };
        let wrong = |problem| Error::Content { path: path.clone(), problem };
        let name = value::name(name).map_err(|problem| wrong(format!("{name:?} {problem}")))?;
        let document = read_text(&path).map_err(Error::io("read", &path))?;
        if document.trim().is_empty() {
            return Err(wrong("the file is empty. Describe the role in it, or delete it".into()));
        }
        roles.insert(name, document);
    }
    Ok(roles)
}
