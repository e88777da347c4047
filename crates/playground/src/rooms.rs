//! The town hall's rooms. Which are free, and at what price, changes from day to day.

use axum::{
    Form, Router,
    extract::Query,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use chrono::{Datelike, NaiveDate, Weekday};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Language, Visit, cookie, number_for, page, redirect};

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
    /// The date as the language writes it.
    day: String,
    name: &'static str,
    seats: u32,
    price: String,
    is_free: bool,
    reference: String,
}

pub(crate) fn routes() -> Router<Language> {
    Router::new()
        .route("/rooms", get(list))
        .route("/rooms/book", get(form).post(book))
        .route("/rooms/booked", get(booked))
}

fn day(date: &str) -> Option<NaiveDate> {
    date.trim().parse().ok().filter(|day: &NaiveDate| (2000..3000).contains(&day.year()))
}

/// The hall is closed on Sundays. A visitor's own bookings take no room away, so that an answer never depends on them.
fn offers(day: NaiveDate, language: Language) -> Vec<Offer> {
    let offer = |(id, (name, seats, lowest)): (usize, (&'static str, u32, u32))| {
        let number = number_for(&format!("{} {day} {name}", number_for(&format!("{day} {day}"))));
        // Each room has cents of its own, so no two ever cost the same.
        let price = language.money((lowest + number % 29) * 100 + (id as u32 + 1) * 10);
        let reference = format!("B-{}", 10_000 + number % 90_000);
        let (date, day, name) = (day.to_string(), language.date(day, "%Y-%m-%d"), language.say(name));
        Offer { id, date, day, name, seats, price, is_free: number % 7 > 1, reference }
    };
    if day.weekday() == Weekday::Sun { Vec::new() } else { ROOMS.into_iter().enumerate().map(offer).collect() }
}

fn free_offer(date: &str, room: &str, language: Language) -> Option<Offer> {
    offers(day(date)?, language).into_iter().nth(room.parse().ok()?).filter(|offer| offer.is_free)
}

/// The visitor's bookings, the latest last.
fn bookings(visit: &Visit) -> Vec<Offer> {
    let entries = cookie(visit, "bookings").unwrap_or_default().split('_');
    entries
        .filter_map(|entry| entry.split_once('.').and_then(|(date, room)| free_offer(date, room, visit.language)))
        .collect()
}

async fn list(visit: Visit, Query(Wish { date, .. }): Query<Wish>) -> Response {
    let day = day(&date);
    let is_mistyped = day.is_none() && !date.trim().is_empty();
    let values = json!({
        "date": date.trim(),
        "day": day.map(|day| visit.language.date(day, "%A, %-d %B %Y")),
        "rooms": day.map(|day| offers(day, visit.language)),
        "bookings": bookings(&visit),
        "errors": Vec::from_iter(is_mistyped.then_some(visit.language.say("Give a date such as 2027-03-15."))),
    });
    page("rooms.html", &visit, values)
}

fn not_free(visit: &Visit) -> Response {
    let errors = [visit.language.say("That room is not free on that day.")];
    page("rooms.html", visit, json!({ "date": "", "day": null, "bookings": [], "errors": errors }))
}

async fn form(visit: Visit, Query(wish): Query<Wish>) -> Response {
    match free_offer(&wish.date, &wish.room, visit.language) {
        Some(room) => page("book.html", &visit, json!({ "room": room, "people": "" })),
        None => not_free(&visit),
    }
}

async fn book(visit: Visit, Form(wish): Form<Wish>) -> Response {
    let Some(room) = free_offer(&wish.date, &wish.room, visit.language) else { return not_free(&visit) };
    if !wish.people.trim().parse().is_ok_and(|people| (1..=room.seats).contains(&people)) {
        let errors = [visit.language.say_with("Give a number of people from 1 to {}.", &room.seats.to_string())];
        return page("book.html", &visit, json!({ "room": room, "people": wish.people, "errors": errors }));
    }
    let entry = |offer: &Offer| format!("{}.{}", offer.date, offer.id);
    let mut entries: Vec<_> = bookings(&visit).iter().map(entry).filter(|other| *other != entry(&room)).collect();
    entries.push(entry(&room));
    let kept = &entries[entries.len().saturating_sub(MOST_BOOKINGS)..];
    redirect("/rooms/booked", format!("bookings={}", kept.join("_")))
}

async fn booked(visit: Visit) -> Response {
    let bookings = bookings(&visit);
    match bookings.last() {
        Some(room) => page("booked.html", &visit, json!({ "room": room, "bookings": bookings })),
        None => Redirect::to("/rooms").into_response(),
    }
}
