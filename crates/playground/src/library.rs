//! A catalogue search with pages.

use axum::{Router, extract::Query, response::Response, routing::get};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Language, Visit, number_for, page};

const PAGE_SIZE: usize = 8;
/// Each subject, and how many books the library has on it.
const SUBJECTS: [(&str, usize); 7] =
    [("Rivers", 19), ("Bees", 5), ("Bridges", 11), ("Gardens", 37), ("Clocks", 1), ("Maps", 8), ("Salt & Spice", 10)];
const OPENINGS: [&str; 8] = [
    "A Field Guide to {}",
    "The Secret Life of {}",
    "Drawing {}",
    "A Short History of {}",
    "Notes on {}",
    "Living with {}",
    "An Atlas of {}",
    "The Pocket Book of {}",
];
const ENDINGS: [&str; 5] = ["{}", "{} of the North", "{} in Winter", "{} for Beginners", "{}, Revisited"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Search {
    q: String,
    page: usize,
}

#[derive(Serialize)]
struct Book {
    title: String,
    year: u32,
    shelf: String,
}

pub(crate) fn routes() -> Router<Language> {
    Router::new().route("/library", get(search))
}

fn books(language: Language) -> impl Iterator<Item = Book> {
    SUBJECTS.into_iter().flat_map(move |(subject, count)| {
        (0..count).map(move |index| {
            let (opening, ending) = (OPENINGS[index % OPENINGS.len()], ENDINGS[index / OPENINGS.len()]);
            let title_in =
                |language: Language| language.say_with(opening, &language.say_with(ending, language.say(subject)));
            let number = number_for(&title_in(Language::English));
            let shelf = format!("{}{}", &subject[..1], 100 + number % 900);
            Book { title: title_in(language), year: 1950 + number % 75, shelf }
        })
    })
}

async fn search(visit: Visit, Query(Search { q, page: number }): Query<Search>) -> Response {
    let wanted = q.trim().to_lowercase();
    let found: Vec<_> = books(visit.language).filter(|book| book.title.to_lowercase().contains(&wanted)).collect();
    let pages = found.len().div_ceil(PAGE_SIZE).max(1);
    let number = number.clamp(1, pages);
    let link = |page: usize| {
        format!(
            "/library?{}",
            form_urlencoded::Serializer::new(String::new())
                .append_pair("q", &q)
                .append_pair("page", &page.to_string())
                .finish()
        )
    };
    let values = json!({
        "q": q.trim(),
        "total": found.len(),
        "books": found.chunks(PAGE_SIZE).nth(number - 1).unwrap_or_default(),
        "page": number,
        "pages": pages,
        "previous": (number > 1).then(|| link(number - 1)),
        "next": (number < pages).then(|| link(number + 1)),
    });
    page("library.html", &visit, values)
}
