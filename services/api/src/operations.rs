//! Every operation, once. Each line makes a route to the handler of that name, a part of the OpenAPI document, and a
//! method of the client.

use axum::{
    Json,
    extract::{Request, State},
    http::{Method, StatusCode},
    routing::{MethodFilter, MethodRouter, on},
};

use crate::{Client, ClientError, Problem, handlers, input, openapi::Description, server::App, views::*};

/// What a handler returns when its status is not always 200.
pub(crate) struct Answer<T>(pub StatusCode, pub T);

impl<T> From<T> for Answer<T> {
    fn from(reply: T) -> Self {
        Self(StatusCode::OK, reply)
    }
}

macro_rules! operations {
    ($(
        #[doc = $summary:literal]
        $name:ident: $method:ident $path:literal
        $(path($id:ident))? $(query($query:ident: $Query:ty))? $(header($header:ident: $header_name:literal))?
        $(body($body:ident: $Body:ty))? => $($status:literal)|+ $Reply:ident $(<$Item:ident>)?;
    )*) => {
        pub(crate) fn all() -> Vec<(Description, MethodRouter<App>)> {
            vec![$((
                Description::new(stringify!($name), Method::$method, $path, $summary)
                    $(.path(stringify!($id)))? $(.query::<$Query>())? $(.header($header_name))? $(.body::<$Body>())?
                    .reply::<$Reply $(<$Item>)?>(&[$($status),+], "application/json") $(.mentions::<$Item>())?,
                on(MethodFilter::$method, |State(app): State<App>, request: Request| async move {
                    #[allow(unused_mut, unused_variables, reason = "not every operation reads every part")]
                    let (mut parts, content) = request.into_parts();
                    $(let $body: $Body = input::body(content).await?;)?
                    $(let $id = input::path(&mut parts).await?;)?
                    $(let $query: $Query = input::query(&parts)?;)?
                    $(let $header = input::header(&parts, $header_name)?;)?
                    let answer = handlers::$name(&app $(, $id)? $(, $query)? $(, $header)? $(, $body)?).await?;
                    let Answer(status, reply) = Answer::<$Reply $(<$Item>)?>::from(answer);
                    Ok::<_, Problem>((status, Json(reply)))
                }),
            )),*]
        }

        impl Client {$(
            #[doc = $summary]
            pub async fn $name(
                &self $(, $id: impl ToString)? $(, $query: &$Query)? $(, $header: Option<&str>)? $(, $body: &$Body)?
            ) -> Result<$Reply $(<$Item>)?, ClientError> {
                let request = self.request(Method::$method, $path, &[$($id.to_string())?]);
                $(let request = request.query($query);)?
                $(let request = $header.into_iter().fold(request, |request, value| request.header($header_name, value));)?
                $(let request = request.json($body);)?
                Self::fetch(request).await
            }
        )*}
    };
}

operations! {
    /// Creates a task, and answers once it is on disk. A repeat gives 200 and the task that the first request made.
    create_task: POST "/tasks" header(key: "Idempotency-Key") body(task: NewTask) => 201 | 200 Task;
    /// Lists tasks, newest first; one parent's children come in the order of their plan.
    list_tasks: GET "/tasks" query(filter: TaskFilter) => 200 Page<Task>;
    /// Shows a task, at once or when it has settled.
    get_task: GET "/tasks/{id}" path(id) query(wait: Wait) => 200 Task;
    /// Changes a task's budget, priority or check. A new budget resumes work that had run out.
    update_task: PATCH "/tasks/{id}" path(id) body(changes: TaskChanges) => 200 Task;
    /// Cancels a task and its children. Their journals and files are kept.
    cancel_task: POST "/tasks/{id}/cancel" path(id) => 200 Task;
    /// Carries on with a task that failed, was cancelled or needs input.
    retry_task: POST "/tasks/{id}/retry" path(id) => 200 Task;
    /// Consents to the change of protected files that a task, or a child of it, is waiting with.
    approve_task: POST "/tasks/{id}/approve" path(id) => 200 Task;
    /// Comments on a task. This answers an agent's question, and resumes a task that needs input.
    add_comment: POST "/tasks/{id}/comments" path(id) body(comment: NewComment) => 201 Comment;
    /// Lists a task's comments, oldest first.
    list_comments: GET "/tasks/{id}/comments" path(id) query(paging: Paging) => 200 Page<Comment>;
    /// Lists the activity feed, oldest first.
    list_activity: GET "/activity" query(filter: ActivityFilter) => 200 Page<Event>;

    /// Lists runs, oldest first.
    list_runs: GET "/runs" query(filter: RunFilter) => 200 Page<Run>;
    /// Shows a run.
    get_run: GET "/runs/{id}" path(id) => 200 Run;
    /// Lists the steps of a run's journal, oldest first.
    read_journal: GET "/runs/{id}/journal" path(id) query(paging: Paging) => 200 Page<Step>;

    /// Lists the agents.
    list_agents: GET "/agents" => 200 Page<Agent>;
    /// Shows an agent.
    get_agent: GET "/agents/{name}" path(name) => 200 Agent;
    /// Creates or replaces an agent that the configuration does not declare.
    put_agent: PUT "/agents/{name}" path(name) body(agent: NewAgent) => 200 Agent;
    /// Removes an agent that the configuration does not declare.
    remove_agent: DELETE "/agents/{name}" path(name) => 200 Removed;
    /// Lists the repos.
    list_repos: GET "/repos" => 200 Page<Repo>;
    /// Shows a repo.
    get_repo: GET "/repos/{name}" path(name) => 200 Repo;
    /// Creates or replaces a repo that the configuration does not declare.
    put_repo: PUT "/repos/{name}" path(name) body(repo: NewRepo) => 200 Repo;
    /// Forgets a repo that the configuration does not declare. Its files and branches stay.
    remove_repo: DELETE "/repos/{name}" path(name) => 200 Removed;
    /// Lists the workers.
    list_workers: GET "/workers" => 200 Page<Worker>;

    /// Sums the cost ledger: the dearest first, but days newest first.
    list_costs: GET "/costs" query(filter: CostFilter) => 200 Page<Cost>;
    /// Shows what the fleet is doing and has spent today.
    get_status: GET "/status" => 200 Status;
}
