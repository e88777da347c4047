//! The practice site with a log of what it receives, and lessons that teach the bundled tasks in its languages.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use autobrowse_playground::Language;
use axum::{body::Body, extract::Request, middleware::Next, response::Response};
use serde_json::{Value, json};

use crate::{Output, Project, runtime};

/// What is done to every page.
#[derive(Clone, Default)]
pub struct Change {
    /// Goes at the end of the body.
    pub markup: String,
    pub delay: Duration,
}

pub struct Practice {
    pub address: String,
    effects: Arc<Mutex<Vec<String>>>,
    server: tokio::task::AbortHandle,
}

impl Practice {
    pub fn start(language: Language, change: Change) -> Self {
        let effects = Arc::<Mutex<Vec<String>>>::default();
        let log = effects.clone();
        let router = autobrowse_playground::router(language).layer(axum::middleware::from_fn(move |request, next| {
            log_and_change(request, next, log.clone(), change.clone())
        }));
        let listener = runtime().block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).expect("a free port");
        let address = format!("http://{}", listener.local_addr().expect("an address"));
        Self { address, effects, server: runtime().spawn(axum::serve(listener, router).into_future()).abort_handle() }
    }

    /// The requests since the last call that change or fetch something: final submits, downloads, and anything sent to
    /// `/decoy`. Each is its path and its fields, decoded and sorted.
    pub fn take_effects(&self) -> Vec<String> {
        std::mem::take(&mut self.effects.lock().expect("no panic"))
    }
}

impl Drop for Practice {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn log_and_change(request: Request, next: Next, effects: Arc<Mutex<Vec<String>>>, change: Change) -> Response {
    let (parts, body) = request.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    let path = parts.uri.path();
    let is_submit = parts.method == "POST" && ["/report/send", "/rooms/book"].contains(&path);
    if is_submit || path == "/decoy" || path.starts_with("/account/bills/") {
        let mut fields: Vec<_> =
            form_urlencoded::parse(&body).map(|(name, value)| format!(" {name}={value}")).collect();
        fields.sort_unstable();
        effects.lock().expect("no panic").push(format!("{path}{}", fields.concat()));
    }
    let (mut head, page) = next.run(Request::from_parts(parts, body.into())).await.into_parts();
    let page = String::from_utf8_lossy(&axum::body::to_bytes(page, usize::MAX).await.unwrap_or_default()).into_owned();
    if page.contains("</body>") {
        tokio::time::sleep(change.delay).await;
    }
    head.headers.remove("content-length");
    Response::from_parts(head, Body::from(page.replace("</body>", &format!("{}</body>", change.markup))))
}

/// A month of the water bills, as the site writes it.
pub fn period(language: Language, month: u32) -> String {
    language.date(format!("2026-{month}-01").parse().expect("a month"), "%B %Y")
}

fn amount(language: Language, cents: u32) -> Value {
    language.amount(cents).parse().expect("a number")
}

/// Puts the inputs, checks and expected answers of a bundled task into the language, teaches its first case by
/// commands, and returns what `done` printed. The project has had `init`, and its `AUTOBROWSE_PLAYGROUND` is a site in
/// that language.
#[track_caller]
pub fn teach(project: &Project, language: Language, task: &str) -> Output {
    let Lesson { commands, answer } = match task {
        "library-search" => search(),
        "report-pothole" => report(language),
        "water-bill" => download(language),
        "book-room" => book(language),
        _ => panic!("{task} is no bundled task"),
    };
    let file = format!("tasks/{task}/task.md");
    project.write(&file, translated_task(&project.read(&file), language));
    project.run(&format!("teach --task {task} --case 1")).exits(0);
    let lines = [r#"click button="[[Essential only]]""#].into_iter().chain(commands.lines());
    let printed: Vec<_> = lines.map(|line| project.browse(&language.translate(line.trim()))).collect();
    project.run_with(&["browse", "done", &answer(&printed).to_string()])
}

fn translated_task(source: &str, language: Language) -> String {
    let phrases = "Rivers, Bees, Market Street, Oak Lane, Old Town, North, Large, Small, Repair booked, Your bills, \
        Your bookings, Garden Room, Council Chamber, Assembly Hall, River Gallery";
    let words = phrases.split(", ").map(|phrase| (format!(": {phrase}"), format!(": {}", language.say(phrase))));
    let periods = [8, 11].map(|month| (period(Language::English, month), period(language, month)));
    let totals =
        [10970, 18280].map(|cents| [Language::English, language].map(|own| amount(own, cents).to_string()).into());
    words.chain(periods).chain(totals).fold(source.into(), |source, (english, own)| source.replace(&english, &own))
}

/// The answer, from what the commands printed.
type Answer = Box<dyn Fn(&[Output]) -> Value>;

struct Lesson {
    /// One on each line, with `[[phrases]]` of the site.
    commands: String,
    answer: Answer,
}

fn search() -> Lesson {
    let commands = r#"fill textbox="[[Words in the title]]" [[Rivers]]
        click button=[[Search]]
        extract "table tbody tr" title=td:nth-child(1) year=td:nth-child(2) shelf=td:nth-child(3) --next link=[[Next]]"#;
    let answer = |_: &[Output]| json!({ "success": true, "total": 19, "books": { "$from": "x1" } });
    Lesson { commands: commands.into(), answer: Box::new(answer) }
}

fn report(language: Language) -> Lesson {
    let commands = r#"select combobox=[[Street]] [[Market Street]]
        fill textbox="[[Nearest house number]]" 12
        click button=[[Next]]
        select combobox=[[Size]] [[Large]]
        fill textbox=[[Description]] Deep hole in the cycle lane
        fill textbox="[[Your e-mail]]" resident@example.com
        click button=[[Next]]
        click button=[[Preferences]]
        check checkbox="[[Ask for a crew visit]]"
        check checkbox="[[These details are accurate]]"
        click button="[[Send report]]""#;
    let answer = move |printed: &[Output]| json!({ "success": true, "booking": codes(printed, "R-")[0], "district": language.say("Old Town") });
    Lesson { commands: commands.into(), answer: Box::new(answer) }
}

fn download(language: Language) -> Lesson {
    let commands = format!(
        r#"fill textbox="[[Account number]]" 204817
        fill-secret textbox=[[Password]] password
        click button="[[Sign in]]"
        click row="{}" >> link=[[Download]]"#,
        period(language, 11)
    );
    let answer = json!({ "success": true, "amount": amount(language, 3920), "file": "bill-204817-november-2026.csv" });
    Lesson { commands, answer: Box::new(move |_| answer.clone()) }
}

fn book(language: Language) -> Lesson {
    let days = [("2027-03-16", "Garden Room", 4540), ("2027-03-17", "Council Chamber", 6430)];
    let commands = days.map(|(date, room, _)| {
        format!(
            r#"fill textbox=[[Date]] {date}
            click button="[[Show rooms]]"
            click row="[[{room}]]" >> link=[[Book]]
            fill textbox="[[Number of people]]" 25
            click button="[[Book this room]]""#
        )
    });
    let answer = move |printed: &[Output]| {
        let bookings = days.iter().zip(codes(printed, "B-")).map(|((date, room, cents), reference)| {
            json!({ "date": date, "room": language.say(room), "price": amount(language, *cents), "reference": reference })
        });
        json!({ "success": true, "bookings": bookings.collect::<Vec<_>>(), "total": amount(language, 10970) })
    };
    Lesson { commands: commands.join("\nclick link=\"[[Book another day]]\"\n"), answer: Box::new(answer) }
}

/// The codes such as `R-12345` that the pages showed, each once.
fn codes(printed: &[Output], prefix: &str) -> Vec<String> {
    let pattern = autobrowse_core::text::pattern(&format!("{prefix}[0-9]{{5}}"));
    let mut codes: Vec<String> = Vec::new();
    for code in printed.iter().flat_map(|output| pattern.find_iter(&output.stdout)).map(|code| code.as_str().to_owned())
    {
        codes.extend((!codes.contains(&code)).then_some(code));
    }
    codes
}
