//! The practice site: a small town's services, with a form, a catalogue, an account and rooms to book.
//!
//! It keeps no state outside the visitor's cookies, so its answers depend on the inputs alone.

mod account;
mod library;
mod pothole;
mod rooms;

use std::{net::Ipv4Addr, sync::LazyLock};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, header},
    response::{Html, IntoResponse, Response},
    routing::get,
};
use serde_json::{Value, json};
use tera::{Context, Tera};
use tokio::net::TcpListener;

macro_rules! site {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("../site/", $name)))),+] };
}

static TEMPLATES: LazyLock<Tera> = LazyLock::new(|| {
    let pages = site!(
        "base.html",
        "home.html",
        "where.html",
        "details.html",
        "review.html",
        "filed.html",
        "library.html",
        "sign-in.html",
        "bills.html",
        "rooms.html",
        "book.html",
        "booked.html",
        "bookings.html"
    );
    let mut tera = Tera::new();
    tera.add_raw_templates(pages).expect("the bundled pages are valid templates");
    tera
});

pub fn router() -> Router {
    Router::new()
        .route("/", get(async |headers: HeaderMap| page("home.html", &headers, json!({}))))
        .route("/site.css", get(([(header::CONTENT_TYPE, "text/css")], include_str!("../site/site.css"))))
        .route("/site.js", get(([(header::CONTENT_TYPE, "text/javascript")], include_str!("../site/site.js"))))
        .merge(pothole::routes())
        .merge(library::routes())
        .merge(account::routes())
        .merge(rooms::routes())
}

/// Serves the site on loopback for as long as the runtime lives, and returns its address. Port 0 takes a free one.
pub async fn start(port: u16) -> std::io::Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    let address = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, router()).into_future());
    Ok(address)
}

/// A page with `errors` in its values is a rejected form.
fn page(name: &str, headers: &HeaderMap, mut values: Value) -> Response {
    let is_rejected = values["errors"].as_array().is_some_and(|errors| !errors.is_empty());
    values["asks_consent"] = cookie(headers, "consent").is_none().into();
    match Context::from_serialize(&values).and_then(|context| TEMPLATES.render(name, &context)) {
        Ok(html) => {
            (if is_rejected { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::OK }, Html(html)).into_response()
        }
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let all = headers.get(header::COOKIE)?.to_str().ok()?;
    all.split("; ").find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

fn redirect(to: &str, cookie: String) -> Response {
    (
        StatusCode::SEE_OTHER,
        [(header::LOCATION, to.to_owned()), (header::SET_COOKIE, format!("{cookie}; Path=/; HttpOnly"))],
    )
        .into_response()
}

/// A number that follows from the text, the same in every release.
fn number_for(text: &str) -> u32 {
    text.bytes().fold(7_u32, |number, byte| number.wrapping_mul(131).wrapping_add(byte.into())) >> 4
}
