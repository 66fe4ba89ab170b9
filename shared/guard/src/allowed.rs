//! The user's environment variables that a command's environment is built from.

/// Not `RUSTUP_TOOLCHAIN`: `cargo run` sets it for Muster, and it would override the repo's own choice.
pub const PASSED: &str = "LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES TZ USER LOGNAME \
    PYENV_VERSION RBENV_VERSION NODENV_VERSION CONDA_PREFIX";
pub const PROXIES: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy \
    CARGO_HTTP_PROXY";
pub const CERTIFICATES: &str = "SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE PIP_CERT \
    NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO CARGO_HTTP_CAINFO NIX_SSL_CERT_FILE";
pub const INDEXES: &str = "PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_FIND_LINKS PIP_TRUSTED_HOST UV_INDEX UV_DEFAULT_INDEX \
    UV_INDEX_URL UV_EXTRA_INDEX_URL UV_NATIVE_TLS NPM_CONFIG_REGISTRY npm_config_registry YARN_REGISTRY \
    GOPROXY GOSUMDB GONOSUMDB GONOPROXY GOPRIVATE";

/// Folders that hold toolchains and nothing private: the variable that names each, and its usual place in the home.
pub const ROOTS: &[(&str, Option<&str>)] = &[
    ("RUSTUP_HOME", Some(".rustup")),
    ("PYENV_ROOT", Some(".pyenv")),
    ("RBENV_ROOT", Some(".rbenv")),
    ("NODENV_ROOT", Some(".nodenv")),
    ("NVM_DIR", Some(".nvm")),
    ("VOLTA_HOME", Some(".volta")),
    ("ASDF_DATA_DIR", Some(".asdf")),
    ("MISE_DATA_DIR", Some(".local/share/mise")),
    ("SDKMAN_CANDIDATES_DIR", Some(".sdkman/candidates")),
    ("PIPX_HOME", Some(".local/share/pipx")),
    ("UV_TOOL_DIR", Some(".local/share/uv/tools")),
    ("UV_PYTHON_INSTALL_DIR", Some(".local/share/uv/python")),
    ("GOROOT", None),
    ("JAVA_HOME", None),
    ("DOTNET_ROOT", None),
    ("HOMEBREW_CELLAR", None),
];
pub const USER_BASE: &str = "PYTHONUSERBASE";

/// All that a worker must inherit for its sandbox to be the same as here. None of them holds a provider's key.
pub fn allowed_variables() -> impl Iterator<Item = &'static str> {
    let lists = ["PATH HOME", USER_BASE, PASSED, PROXIES, CERTIFICATES, INDEXES];
    lists.into_iter().flat_map(str::split_whitespace).chain(ROOTS.iter().map(|(name, _)| *name))
}
