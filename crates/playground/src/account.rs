//! A sign-in, and bills to download behind it.

use axum::{
    Form, Router,
    extract::Path,
    http::{StatusCode, header},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Language, Visit, cookie, number_for, page, redirect};

/// Opens every six-digit account.
const PASSWORD: &str = "otter-lantern-42";
const YEAR: i32 = 2026;

#[derive(Default, Deserialize)]
#[serde(default)]
struct SignIn {
    account: String,
    password: String,
}

#[derive(Serialize)]
struct Bill {
    period: String,
    litres: String,
    amount: String,
    file: String,
    /// As its file has it.
    line: String,
}

pub(crate) fn routes() -> Router<Language> {
    let form = async |visit: Visit| page("sign-in.html", &visit, json!({ "account": "" }));
    Router::new()
        .route("/account", get(list))
        .route("/account/sign-in", get(form).post(sign_in))
        .route("/account/bills/{file}", get(download))
}

fn token(account: &str) -> String {
    format!("{account}.{}", number_for(&format!("{account}{PASSWORD}")))
}

fn signed_in(visit: &Visit) -> Option<&str> {
    let session = cookie(visit, "session")?;
    session.split('.').next().filter(|account| token(account) == session)
}

/// From December back to July.
fn bills(account: &str, language: Language) -> impl Iterator<Item = Bill> {
    (7..=12).rev().filter_map(|month| NaiveDate::from_ymd_opt(YEAR, month, 1)).map(move |start| {
        let month = start.format("%B").to_string();
        let litres = 4000 + number_for(&format!("{month}{account}")) % 9000;
        let cents = 1200 + litres * 31 / 100;
        let period = language.date(start, "%B %Y");
        Bill {
            line: format!("{account},{period},{litres},{}", language.amount(cents)),
            period,
            litres: language.count(litres),
            amount: language.money(cents),
            file: format!("bill-{account}-{}-{YEAR}.csv", month.to_lowercase()),
        }
    })
}

async fn sign_in(visit: Visit, Form(SignIn { account, password }): Form<SignIn>) -> Response {
    if account.len() == 6 && account.bytes().all(|byte| byte.is_ascii_digit()) && password == PASSWORD {
        return redirect("/account", format!("session={}", token(&account)));
    }
    page(
        "sign-in.html",
        &visit,
        json!({ "account": account, "errors": [visit.language.say("That account number and password do not match.")] }),
    )
}

async fn list(visit: Visit) -> Response {
    match signed_in(&visit) {
        Some(account) => page(
            "bills.html",
            &visit,
            json!({ "account": account, "bills": bills(account, visit.language).collect::<Vec<_>>() }),
        ),
        None => Redirect::to("/account/sign-in").into_response(),
    }
}

async fn download(visit: Visit, Path(file): Path<String>) -> Response {
    let Some(account) = signed_in(&visit) else { return Redirect::to("/account/sign-in").into_response() };
    let Some(bill) = bills(account, visit.language).find(|bill| bill.file == file) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let headers = [
        (header::CONTENT_TYPE, "text/csv".into()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{file}\"")),
    ];
    (headers, format!("{}\n{}\n", visit.language.say("account,period,litres,amount"), bill.line)).into_response()
}
