//! A web server on loopback whose pages a test sets, and which logs every request.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Mutex},
    time::Duration,
};

use axum::{
    Router,
    body::Body,
    extract::{Request, WebSocketUpgrade, ws},
    http::HeaderMap,
    response::Response,
    routing::any,
};
use futures::StreamExt;
use tokio::runtime::Runtime;

/// Lets a page tell its server what happened in it.
const REPORT_SCRIPT: &str =
    "<script>const report = (what) => fetch('/report?' + new URLSearchParams({ what }));</script>";

pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("a runtime"));
    &RUNTIME
}

#[derive(Clone, Debug, Default)]
pub struct Received {
    pub method: String,
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Received {
    /// A value of the query or of a form's body; empty if there is none.
    pub fn field(&self, name: &str) -> String {
        let mut pairs = [&self.query, &self.body].into_iter().flat_map(|text| form_urlencoded::parse(text.as_bytes()));
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into()).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    status: u16,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    delay: Duration,
    stays_open: bool,
    hangs_up: bool,
    body_delay: Duration,
}

impl Reply {
    pub fn of(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, body: body.into(), ..Self::default() }.header("content-type", content_type)
    }

    pub fn html(body: impl std::fmt::Display) -> Self {
        Self::of("text/html; charset=utf-8", format!("<!doctype html><link rel=icon href=data:,>{REPORT_SCRIPT}{body}"))
    }

    pub fn json(body: &serde_json::Value) -> Self {
        Self::of("application/json", body.to_string())
    }

    pub fn redirect(to: &str) -> Self {
        Self::html("").status(303).header("location", to)
    }

    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn after(self, ms: u64) -> Self {
        Self { delay: Duration::from_millis(ms), ..self }
    }

    /// The connection is closed with no reply.
    pub fn hang_up() -> Self {
        Self { hangs_up: true, ..Self::default() }
    }

    /// The headers come first, and the body this much later.
    pub fn body_after(self, ms: u64) -> Self {
        Self { body_delay: Duration::from_millis(ms), ..self }
    }

    /// The body never ends.
    pub fn endless(self) -> Self {
        Self { stays_open: true, ..self }
    }
}

type Handler = Arc<dyn Fn(&Received) -> Reply + Send + Sync>;

#[derive(Default)]
struct State {
    routes: HashMap<String, Handler>,
    log: Vec<Received>,
}

#[derive(Clone)]
pub struct Site {
    pub port: u16,
    state: Arc<Mutex<State>>,
}

impl Site {
    /// WebSocket messages to `/socket` are logged with the method `WS`.
    pub fn start() -> Self {
        let listener = runtime().block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).expect("a port");
        let site = Self { port: listener.local_addr().expect("an address").port(), state: Arc::default() };
        let (for_sockets, for_pages) = (site.clone(), site.clone());
        let socket = async move |upgrade: WebSocketUpgrade| {
            upgrade.on_upgrade(async move |socket| for_sockets.listen(socket).await)
        };
        let router = Router::new()
            .route("/socket", any(socket))
            .fallback(async move |request: Request| for_pages.respond(request).await);
        runtime().spawn(axum::serve(listener, router).into_future());
        site
    }

    /// A site with this page at `/`.
    pub fn with(html: &str) -> Self {
        let site = Self::start();
        site.page("/", html);
        site
    }

    async fn listen(&self, mut socket: ws::WebSocket) {
        while let Some(Ok(ws::Message::Text(text))) = socket.recv().await {
            self.state().log.push(Received {
                method: "WS".into(),
                path: "/socket".into(),
                body: text.to_string(),
                ..Received::default()
            });
        }
    }

    async fn respond(&self, request: Request) -> Response {
        let (parts, body) = request.into_parts();
        let body = String::from_utf8_lossy(&axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default()).into();
        let (path, query) = (parts.uri.path().to_owned(), parts.uri.query().unwrap_or_default().into());
        let received = Received { method: parts.method.to_string(), path, query, headers: parts.headers, body };
        let handler = {
            let mut state = self.state();
            state.log.push(received.clone());
            let by_prefix = state
                .routes
                .iter()
                .filter(|(route, _)| route.strip_suffix('*').is_some_and(|prefix| received.path.starts_with(prefix)));
            state
                .routes
                .get(&received.path)
                .or(by_prefix.max_by_key(|(route, _)| route.len()).map(|(_, handler)| handler))
                .cloned()
        };
        let unknown = Reply::html("Not found").status(if received.path == "/report" { 200 } else { 404 });
        let reply = tokio::task::spawn_blocking(move || handler.map_or(unknown, |handler| handler(&received)))
            .await
            .expect("a handler that does not panic");
        if !reply.delay.is_zero() {
            tokio::time::sleep(reply.delay).await;
        }
        if reply.hangs_up {
            // Ending the connection's task is the only way that a handler has to close it.
            std::panic::resume_unwind(Box::new(()));
        }
        let body = match reply.stays_open {
            true => Body::from_stream(
                futures::stream::iter([Ok::<_, std::io::Error>(reply.body)]).chain(futures::stream::pending()),
            ),
            false if reply.body_delay.is_zero() => reply.body.into(),
            false => Body::from_stream(futures::stream::once(async move {
                tokio::time::sleep(reply.body_delay).await;
                Ok::<_, std::io::Error>(reply.body)
            })),
        };
        let response = reply
            .headers
            .into_iter()
            .fold(Response::builder().status(reply.status), |response, (name, value)| response.header(name, value));
        response.body(body).expect("a valid reply")
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().expect("no panic while logging")
    }

    /// A path that ends in `*` takes all that begin with it.
    pub fn route(&self, path: &str, handler: impl Fn(&Received) -> Reply + Send + Sync + 'static) -> &Self {
        self.state().routes.insert(path.into(), Arc::new(handler));
        self
    }

    pub fn reply(&self, path: &str, reply: Reply) -> &Self {
        self.route(path, move |_| reply.clone())
    }

    pub fn page(&self, path: &str, html: &str) -> &Self {
        self.reply(path, Reply::html(html))
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// The same server as another site.
    pub fn other_url(&self, path: &str) -> String {
        format!("http://localhost:{}{path}", self.port)
    }

    pub fn log(&self) -> Vec<Received> {
        self.state().log.clone()
    }

    pub fn clear_log(&self) {
        self.state().log.clear();
    }

    pub fn received(&self, method: &str, path: &str) -> Vec<Received> {
        self.state().log.iter().filter(|received| received.method == method && received.path == path).cloned().collect()
    }

    /// One field of each POST to the path.
    pub fn posted(&self, path: &str, field: &str) -> Vec<String> {
        self.received("POST", path).iter().map(|received| received.field(field)).collect()
    }

    /// What pages have passed to `report()`.
    pub fn reports(&self) -> Vec<String> {
        self.received("GET", "/report").iter().map(|received| received.field("what")).collect()
    }
}
