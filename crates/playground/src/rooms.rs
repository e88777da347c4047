//! The town hall's rooms. Which are free, and at what price, changes from day to day.

use axum::{
    Form, Router,
    extract::Query,
    http::HeaderMap,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use chrono::{Datelike, NaiveDate, Weekday};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{cookie, number_for, page, redirect};

/// Each room, its seats, and its lowest price in dollars. A larger room is sometimes the cheaper one.
const ROOMS: [(&str, u32, u32); 7] = [
    ("Assembly Hall", 120, 95),
    ("Clock Room", 12, 24),
    ("Council Chamber", 45, 58),
    ("Garden Room", 30, 44),
    ("Garden Room Annex", 18, 33),
    ("Map Room", 8, 18),
    ("River Gallery", 60, 62),
];
/// A cookie has little room.
const MOST_BOOKINGS: usize = 100;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wish {
    date: String,
    room: String,
    people: String,
}

/// A room on one day.
#[derive(Serialize)]
struct Offer {
    id: usize,
    date: String,
    name: &'static str,
    seats: u32,
    price: String,
    is_free: bool,
    reference: String,
}

pub(crate) fn routes() -> Router {
    Router::new()
        .route("/rooms", get(list))
        .route("/rooms/book", get(form).post(book))
        .route("/rooms/booked", get(booked))
}

fn day(date: &str) -> Option<NaiveDate> {
    date.trim().parse().ok().filter(|day: &NaiveDate| (2000..3000).contains(&day.year()))
}

/// The hall is closed on Sundays. A visitor's own bookings take no room away, so that an answer never depends on them.
fn offers(day: NaiveDate) -> Vec<Offer> {
    let offer = |(id, (name, seats, lowest)): (usize, (&'static str, u32, u32))| {
        let number = number_for(&format!("{} {day} {name}", number_for(&format!("{day} {day}"))));
        // Each room has cents of its own, so no two ever cost the same.
        let price = format!("{}.{}0", lowest + number % 29, id + 1);
        let reference = format!("B-{}", 10_000 + number % 90_000);
        Offer { id, date: day.to_string(), name, seats, price, is_free: number % 7 > 1, reference }
    };
    if day.weekday() == Weekday::Sun { Vec::new() } else { ROOMS.into_iter().enumerate().map(offer).collect() }
}

fn free_offer(date: &str, room: &str) -> Option<Offer> {
    offers(day(date)?).into_iter().nth(room.parse().ok()?).filter(|offer| offer.is_free)
}

/// The visitor's bookings, the latest last.
fn bookings(headers: &HeaderMap) -> Vec<Offer> {
    let entries = cookie(headers, "bookings").unwrap_or_default().split('_');
    entries.filter_map(|entry| entry.split_once('.').and_then(|(date, room)| free_offer(date, room))).collect()
}

async fn list(headers: HeaderMap, Query(Wish { date, .. }): Query<Wish>) -> Response {
    let day = day(&date);
    let is_mistyped = day.is_none() && !date.trim().is_empty();
    let values = json!({
        "date": date.trim(),
        "day": day.map(|day| day.format("%A, %-d %B %Y").to_string()),
        "rooms": day.map(offers),
        "bookings": bookings(&headers),
        "errors": Vec::from_iter(is_mistyped.then_some("Give a date such as 2027-03-15.")),
    });
    page("rooms.html", &headers, values)
}

fn not_free(headers: &HeaderMap) -> Response {
    let errors = ["That room is not free on that day."];
    page("rooms.html", headers, json!({ "date": "", "day": null, "bookings": [], "errors": errors }))
}

async fn form(headers: HeaderMap, Query(wish): Query<Wish>) -> Response {
    match free_offer(&wish.date, &wish.room) {
        Some(room) => page("book.html", &headers, json!({ "room": room, "people": "" })),
        None => not_free(&headers),
    }
}

async fn book(headers: HeaderMap, Form(wish): Form<Wish>) -> Response {
    let Some(room) = free_offer(&wish.date, &wish.room) else { return not_free(&headers) };
    if !wish.people.trim().parse().is_ok_and(|people| (1..=room.seats).contains(&people)) {
        let errors = [format!("Give a number of people from 1 to {}.", room.seats)];
        return page("book.html", &headers, json!({ "room": room, "people": wish.people, "errors": errors }));
    }
    let entry = |offer: &Offer| format!("{}.{}", offer.date, offer.id);
    let mut entries: Vec<_> = bookings(&headers).iter().map(entry).filter(|other| *other != entry(&room)).collect();
    entries.push(entry(&room));
    let kept = &entries[entries.len().saturating_sub(MOST_BOOKINGS)..];
    redirect("/rooms/booked", format!("bookings={}", kept.join("_")))
}

async fn booked(headers: HeaderMap) -> Response {
    let bookings = bookings(&headers);
    match bookings.last() {
        Some(room) => page("booked.html", &headers, json!({ "room": room, "bookings": bookings })),
        None => Redirect::to("/rooms").into_response(),
    }
}
