//! A careful client of the API: it asks the other control plane whenever one fails it.

use std::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use serde::de::DeserializeOwned;

use crate::support::*;

const PATIENCE: Duration = Duration::from_secs(3);
/// Short, since it sets how finely a takeover is timed.
const PROBE_PATIENCE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Client {
    addresses: [String; 2],
    bearer: String,
    failures: AtomicUsize,
}

fn agent(patience: Duration) -> ureq::Agent {
    ureq::Agent::config_builder().http_status_as_error(false).proxy(None).timeout_global(Some(patience)).build().into()
}

impl Client {
    pub fn new(addresses: [String; 2], token: &str) -> Self {
        Self { addresses, bearer: format!("Bearer {token}"), failures: AtomicUsize::new(0) }
    }

    pub fn is_ready(&self, address: &str) -> bool {
        let reply = agent(PROBE_PATIENCE).get(format!("http://{address}:7411/readyz")).call();
        reply.is_ok_and(|reply| reply.status() == 200)
    }

    /// Repeats the request until it gets an answer other than 503.
    fn insist(&self, method: &str, path: &str, key: Option<usize>, body: &str) -> (u16, Value) {
        let attempt = || {
            let address = &self.addresses[self.failures.load(Relaxed) % 2];
            let request =
                ureq::http::Request::builder().method(method).uri(format!("http://{address}:7411/api/v1{path}"));
            let request = key.into_iter().fold(request, |request, key| request.header("Idempotency-Key", key));
            let mut reply =
                agent(PATIENCE).run(request.header("Authorization", &self.bearer).body(body).unwrap()).ok()?;
            let (status, body) = (reply.status().as_u16(), reply.body_mut().read_to_vec().ok()?);
            (status != 503).then(|| (status, serde_json::from_slice(&body).unwrap()))
        };
        until(&format!("an answer to {method} {path}"), || {
            let answer = attempt();
            self.failures.fetch_add(usize::from(answer.is_none()), Relaxed);
            answer
        })
    }

    /// Gives the id that was acknowledged.
    pub fn submit(&self, key: usize, task: &Value) -> String {
        let (status, reply) = self.insist("POST", "/tasks", Some(key), &task.to_string());
        assert!(status < 300, "{status} {reply}");
        text(&reply["id"]).into()
    }

    /// Cancels or retries. A conflict means that an earlier attempt was carried out.
    pub fn act(&self, task: &str, verb: &str) {
        let (status, reply) = self.insist("POST", &format!("/tasks/{task}/{verb}"), None, "");
        assert!(status < 300 || status == 409, "{verb} {task}: {status} {reply}");
    }

    pub fn get(&self, path: &str) -> Value {
        let (status, reply) = self.insist("GET", path, None, "");
        assert_eq!(status, 200, "{path}: {reply}");
        reply
    }

    /// Every page.
    pub fn list<T: DeserializeOwned>(&self, path: &str) -> Vec<T> {
        let (mut items, mut next) = (Vec::new(), path.to_owned());
        loop {
            let mut page = self.get(&next);
            items.extend(serde_json::from_value::<Vec<T>>(page["items"].take()).unwrap());
            let Some(after) = page["next"].as_str() else { return items };
            next = format!("{path}{}after={after}", if path.contains('?') { '&' } else { '?' });
        }
    }
}
