//! A three-step form. Its trap: a report reaches the road crew only through an option that is folded away, and a
//! street can be reported once.

use std::time::Duration;

use axum::{
    Form, Json, Router,
    extract::Query,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Language, Visit, cookie, number_for, page, redirect};

const STREETS: [(&str, &str); 12] = [
    ("Market Street", "Old Town"),
    ("Market Square", "Old Town"),
    ("Marsh Road", "South"),
    ("Oak Lane", "North"),
    ("Oakfield Drive", "East"),
    ("Harbour Way", "South"),
    ("Mill Road", "West"),
    ("Mill Road East", "East"),
    ("Station Approach", "North"),
    ("St Anne's Close", "West"),
    ("Orchard Row", "East"),
    ("Weir & Lock Walk", "South"),
];
const SIZES: [&str; 3] = ["Small", "Medium", "Large"];

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Report {
    street: String,
    /// Set by picking a suggestion.
    street_id: String,
    number: String,
    size: String,
    description: String,
    email: String,
    accurate: String,
    repair: String,
}

pub(crate) fn routes() -> Router<Language> {
    Router::new()
        .route("/report", get(async |visit: Visit| step("where.html", &visit, &Report::default(), &[])))
        .route("/report/streets", get(suggest))
        .route("/report/details", post(details))
        .route("/report/review", post(review))
        .route("/report/send", post(send))
        .route("/report/filed", get(filed))
}

fn step(name: &str, visit: &Visit, report: &Report, errors: &[&str]) -> Response {
    let said = |phrases: &[&str]| phrases.iter().map(|phrase| json!(visit.language.say(phrase))).collect::<Vec<_>>();
    page(name, visit, json!({ "report": report, "errors": said(errors), "sizes": said(&SIZES) }))
}

fn failing<const N: usize>(rules: [(bool, &'static str); N]) -> Vec<&'static str> {
    rules.into_iter().filter(|(holds, _)| !holds).map(|(_, message)| message).collect()
}

impl Report {
    fn street_index(&self, language: Language) -> Option<usize> {
        self.street_id
            .parse()
            .ok()
            .filter(|&index: &usize| STREETS.get(index).is_some_and(|(name, _)| language.say(name) == self.street))
    }

    fn place_errors(&self, visit: &Visit) -> Vec<&'static str> {
        let reported = cookie(visit, "report").and_then(|filed| filed.split('.').next());
        failing([
            (self.street_index(visit.language).is_some(), "Choose the street from the suggestions."),
            (self.number.trim().starts_with(|c: char| c.is_ascii_digit()), "Give the nearest house number."),
            (
                reported != Some(&self.street_id),
                "You have already reported this street today. A report cannot be changed or sent again.",
            ),
        ])
    }

    fn detail_errors(&self, language: Language) -> Vec<&'static str> {
        failing([
            (SIZES.iter().any(|size| language.say(size) == self.size), "Choose a size."),
            (self.description.trim().chars().count() >= 10, "Describe the pothole in at least 10 characters."),
            (
                self.email.split_once('@').is_some_and(|(_, host)| host.contains('.')),
                "Give an e-mail address such as name@example.com.",
            ),
        ])
    }
}

async fn suggest(visit: Visit, Query(typed): Query<Report>) -> Json<Vec<(usize, &'static str)>> {
    // Slow enough that a script which does not wait misses the list.
    tokio::time::sleep(Duration::from_millis(60)).await;
    let names = STREETS.iter().map(|(name, _)| visit.language.say(name)).enumerate();
    Json(names.filter(|(_, name)| name.to_lowercase().contains(&typed.street.trim().to_lowercase())).collect())
}

async fn details(visit: Visit, Form(report): Form<Report>) -> Response {
    let errors = report.place_errors(&visit);
    step(if errors.is_empty() { "details.html" } else { "where.html" }, &visit, &report, &errors)
}

async fn review(visit: Visit, Form(report): Form<Report>) -> Response {
    let errors = report.detail_errors(visit.language);
    step(if errors.is_empty() { "review.html" } else { "details.html" }, &visit, &report, &errors)
}

async fn send(visit: Visit, Form(report): Form<Report>) -> Response {
    let confirmed = failing([(!report.accurate.is_empty(), "Confirm that the details are accurate.")]);
    let errors = [report.place_errors(&visit), report.detail_errors(visit.language), confirmed].concat();
    if !errors.is_empty() {
        return step("review.html", &visit, &report, &errors);
    }
    let number =
        number_for(&format!("{} {} {} {}", report.number, report.street, report.size, report.email)) % 90_000 + 10_000;
    redirect("/report/filed", format!("report={}.{number}.{}", report.street_id, u8::from(!report.repair.is_empty())))
}

async fn filed(visit: Visit) -> Response {
    let parts: Vec<usize> = cookie(&visit, "report").unwrap_or_default().split('.').flat_map(str::parse).collect();
    match parts[..] {
        [street, number, repair] if street < STREETS.len() => {
            let [street, district] = <[_; 2]>::from(STREETS[street]).map(|name| visit.language.say(name));
            page(
                "filed.html",
                &visit,
                json!({ "street": street, "district": district, "number": number, "repair": repair == 1 }),
            )
        }
        _ => Redirect::to("/report").into_response(),
    }
}
