//! A sign-in, and bills to download behind it.

use axum::{
    Form, Router,
    extract::Path,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{cookie, number_for, page, redirect};

/// Opens every six-digit account.
const PASSWORD: &str = "otter-lantern-42";
const MONTHS: [&str; 6] = ["December", "November", "October", "September", "August", "July"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct SignIn {
    account: String,
    password: String,
}

#[derive(Serialize)]
struct Bill {
    period: String,
    litres: u32,
    amount: String,
    file: String,
}

pub(crate) fn routes() -> Router {
    let form = async |headers: HeaderMap| page("sign-in.html", &headers, json!({ "account": "" }));
    Router::new()
        .route("/account", get(list))
        .route("/account/sign-in", get(form).post(sign_in))
        .route("/account/bills/{file}", get(download))
}

fn token(account: &str) -> String {
    format!("{account}.{}", number_for(&format!("{account}{PASSWORD}")))
}

fn signed_in(headers: &HeaderMap) -> Option<&str> {
    let session = cookie(headers, "session")?;
    session.split('.').next().filter(|account| token(account) == session)
}

fn bills(account: &str) -> impl Iterator<Item = Bill> {
    MONTHS.into_iter().map(move |month| {
        let litres = 4000 + number_for(&format!("{month}{account}")) % 9000;
        let cents = 1200 + litres * 31 / 100;
        let file = format!("bill-{account}-{}-2026.csv", month.to_lowercase());
        Bill { period: format!("{month} 2026"), litres, amount: format!("{}.{:02}", cents / 100, cents % 100), file }
    })
}

async fn sign_in(headers: HeaderMap, Form(SignIn { account, password }): Form<SignIn>) -> Response {
    if account.len() == 6 && account.bytes().all(|byte| byte.is_ascii_digit()) && password == PASSWORD {
        return redirect("/account", format!("session={}", token(&account)));
    }
    page(
        "sign-in.html",
        &headers,
        json!({ "account": account, "errors": ["That account number and password do not match."] }),
    )
}

async fn list(headers: HeaderMap) -> Response {
    match signed_in(&headers) {
        Some(account) => {
            page("bills.html", &headers, json!({ "account": account, "bills": bills(account).collect::<Vec<_>>() }))
        }
        None => Redirect::to("/account/sign-in").into_response(),
    }
}

async fn download(headers: HeaderMap, Path(file): Path<String>) -> Response {
    let Some(account) = signed_in(&headers) else { return Redirect::to("/account/sign-in").into_response() };
    let Some(bill) = bills(account).find(|bill| bill.file == file) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let headers = [
        (header::CONTENT_TYPE, "text/csv".into()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{file}\"")),
    ];
    (headers, format!("account,period,litres,amount\n{account},{},{},{}\n", bill.period, bill.litres, bill.amount))
        .into_response()
}
