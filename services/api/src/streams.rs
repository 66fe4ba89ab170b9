//! The two operations that answer with server-sent events.

use axum::{
    Extension,
    extract::State,
    http::{Method, request::Parts},
    response::{
        IntoResponse, Response, Sse,
        sse::{self, KeepAlive},
    },
    routing::{MethodRouter, get},
};
use futures::{Stream, StreamExt, stream};
use muster_protocol::{
    Activity, Scope, TaskId,
    limits::PAGE_ITEMS,
    messages::{GetOverview, GetTask, ListEvents},
};
use tokio::sync::{broadcast, mpsc};

use crate::{
    Problem,
    access::Caller,
    input,
    openapi::Description,
    presence::Visitor,
    pulses::LOOK_AGAIN,
    server::App,
    views::{Event, Watch},
};

pub(crate) const EVENTS: &str = "/events";
pub(crate) const PRESENCE: &str = "/presence";
pub(crate) const LAST_EVENT_ID: &str = "Last-Event-ID";
pub(crate) const STEP: &str = "step";
const MEDIA_TYPE: &str = "text/event-stream";
const BACKLOG: usize = 64;

type Item = Result<sse::Event, axum::Error>;

pub(crate) fn all() -> [(Description, MethodRouter<App>); 2] {
    let feed = "Streams the activity feed, from now or from Last-Event-ID, and each run's current `step`.";
    let stay = "Keeps an on-demand fleet running, and at work on the task's goal, while the stream is open.";
    let feed =
        Description::new("events", Scope::Read, Method::GET, EVENTS, feed).query::<Watch>().header(LAST_EVENT_ID);
    let stay = Description::new("presence", Scope::Operate, Method::GET, PRESENCE, stay).query::<Watch>();
    [(feed.reply::<Event>(&[200], MEDIA_TYPE), get(events)), (stay.reply::<String>(&[200], MEDIA_TYPE), get(presence))]
}

async fn presence(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    parts: Parts,
) -> Result<Response, Problem> {
    let visitor = watched(&app, &parts).await?.map_or(Visitor::Client, |task| Visitor::Watching(task.goal()));
    let visit = app.presence.enter(visitor).ok_or_else(Problem::stopping)?;
    let silence = stream::once(async move {
        let _visit = visit;
        std::future::pending().await
    });
    Ok(respond(&app, caller, silence))
}

async fn events(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    parts: Parts,
) -> Result<Response, Problem> {
    let task = watched(&app, &parts).await?.map(|task| task.id);
    let after = match input::header(&parts, LAST_EVENT_ID)?.filter(|id| !id.is_empty()) {
        Some(id) => id.parse().map_err(|_| Problem::invalid(format!("{LAST_EVENT_ID} {id:?} is no event's number")))?,
        None => app.bus().request(&GetOverview).await?.last_event,
    };
    let (sender, mut receiver) = mpsc::channel(BACKLOG);
    let feed = Feed { steps: app.pulses.steps.subscribe(), app: app.clone(), task, after, sender };
    tokio::spawn(feed.run());
    Ok(respond(&app, caller, stream::poll_fn(move |context| receiver.poll_recv(context))))
}

async fn watched(app: &App, parts: &Parts) -> Result<Option<muster_protocol::Task>, Problem> {
    let Some(id) = input::query::<Watch>(parts)?.task else { return Ok(None) };
    Ok(Some(app.bus().request(&GetTask(id)).await?.item))
}

fn respond(app: &App, caller: Caller, items: impl Stream<Item = Item> + Send + 'static) -> Response {
    // Some clients and proxies pass nothing on, not even the headers, before the first byte of the body.
    let opening = stream::iter([Ok(sse::Event::default().comment("open"))]);
    let items = opening.chain(items).take_until(app.stopping.clone().cancelled_owned());
    let items = items.take_until(caller.shut_out(app.clone()));
    Sse::new(items).keep_alive(KeepAlive::default()).into_response()
}

/// One client's place in the activity feed.
struct Feed {
    app: App,
    task: Option<TaskId>,
    after: u64,
    steps: broadcast::Receiver<Activity>,
    sender: mpsc::Sender<Item>,
}

impl Feed {
    /// Ends when the client has gone.
    async fn run(mut self) -> Option<()> {
        let mut last_event = self.app.pulses.last_event.subscribe();
        let mut look_again = tokio::time::interval(LOOK_AGAIN);
        look_again.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                () = self.sender.closed() => return None,
                _ = look_again.tick() => self.catch_up().await?,
                _ = last_event.changed() => self.catch_up().await?,
                step = self.steps.recv() => self.pass_on(step.ok()).await?,
            }
        }
    }

    async fn catch_up(&mut self) -> Option<()> {
        loop {
            let request = ListEvents { task: self.task, after: Some(self.after), limit: PAGE_ITEMS };
            // A fault passes, and the next look starts from the same place.
            let Ok(page) = self.app.bus().request(&request).await else { return Some(()) };
            for event in page.items {
                self.after = event.number;
                let item = sse::Event::default().id(event.number.to_string()).event(event.kind.to_string());
                self.sender.send(item.json_data(Event::from(event))).await.ok()?;
            }
            if page.next.is_none() {
                return Some(());
            }
        }
    }

    /// A client too slow for the steps misses some; the next one replaces them anyway.
    async fn pass_on(&self, step: Option<Activity>) -> Option<()> {
        match step.filter(|step| self.task.is_none_or(|task| task == step.task || task == step.goal)) {
            Some(step) => self.sender.send(sse::Event::default().event(STEP).json_data(step)).await.ok(),
            None => Some(()),
        }
    }
}
