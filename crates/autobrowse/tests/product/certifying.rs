//! Certification against the record of a run: it proves a program's writes, and sends none of them.

use std::{
    os::unix::fs::PermissionsExt,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use autobrowse_testkit::{LOOPBACK_ONLY, Output, Project, Reply, Site, Text};
use serde_json::{Value, json};

use crate::{
    compiled,
    guards::{assert_no_password, portal, portal_model, portal_task},
    lines, project, scripted, success, task,
    writes::{BOOK, BOOKING, CHECK, FORM, lesson, scripted_page, taught, taught_booking, theatre},
};

const RECORD: &str = "traces/job/run-001/traffic.har";

fn done() -> Value {
    json!({ "success": true })
}

/// Proposes a program that opens the task's page, and then does this.
fn certify(project: &Project, steps: &str) -> Output {
    let program = format!("export default async function ({{ page, inputs }}) {{\nawait page.open();\n{steps}\n}}\n");
    project.write("skills/job/draft.js", program).run("certify job --json")
}

#[test]
fn teaching_sends_each_cases_write_exactly_once() {
    let (site, project) = (theatre(FORM), project());
    let cases = "cases:\n  - inputs: { guest: Mira }\n  - inputs: { guest: Odile }";
    project.write("tasks/job/task.md", task(&site, &format!("{CHECK}\n{cases}"), "Book a seat for {{guest}}."));
    lesson(&project, 1, &BOOK, &done()).exits(0).has("has graduated");
    assert_eq!(site.posted("/book", "guest"), ["Mira", "Odile"]);
    project.run("certify job").exits(0);
    project.run("verify").exits(0);
    assert_eq!(site.posted("/book", "guest"), ["Mira", "Odile"]);
}

#[test]
fn a_change_that_cannot_be_made_twice_is_certified() {
    let (site, seen) = (theatre(FORM), Arc::new(AtomicU32::new(0)));
    site.route("/", move |_| Reply::html(if seen.fetch_add(1, Ordering::SeqCst) == 0 { FORM } else { "Sold out" }));
    taught_booking(&site);
    assert_eq!(site.posted("/book", "guest"), ["Mira"]);
}

#[test]
fn a_program_that_books_one_seat_where_the_run_booked_two_is_refused() {
    let site = theatre(&FORM.replace("<button>", "<input name=seats aria-label=Seats value=1><button>"));
    let source = task(&site, CHECK, &BOOKING.replace("a seat", "2 seats"));
    let project = taught(&source, &[BOOK[0], "fill label=Seats 2", BOOK[1]], &done());
    let result = certify(&project, "await page.fill('label=Guest', inputs.guest);\nawait page.click('button=Book');");
    result.exits(1).json()["reason"].as_str().unwrap().has("`seats` is \"1\", and was \"2\" in the run");
    project.run("run job --input guest=Noor").exits(0);
    assert_eq!(site.posted("/book", "seats"), ["2", "2"]);
}

#[test]
fn a_program_that_leaves_out_the_runs_write_is_refused() {
    let site = theatre(FORM);
    let project = taught(&task(&site, "checks:\n  - url: /", BOOKING), &BOOK, &done());
    certify(&project, "await page.fill('label=Guest', inputs.guest);").exits(1).has("without the run's POST /book");
    assert_eq!(site.posted("/book", "guest"), ["Mira"]);
}

#[test]
fn a_write_cannot_reach_the_site_disguised_as_a_sign_in() {
    let site = theatre(FORM);
    let project = taught_booking(&site);
    let program = "export default async function ({ page, inputs, signIn }) {\nawait signIn(async () => {\n\
        await page.open();\nawait page.fill('label=Guest', inputs.guest);\nawait page.click('button=Book');\n});\n}";
    project.write("skills/job/draft.js", program).run("certify job");
    assert_eq!(site.posted("/book", "guest"), ["Mira"]);
}

#[test]
fn tokens_ids_and_cache_busters_may_differ_from_the_runs() {
    let script = "const fresh = await (await fetch('/token?_=' + Date.now())).json(); \
        const body = { guest: guest.value, csrf: fresh.token, key: crypto.randomUUID(), at: new Date() }; \
        await fetch('/book/' + crypto.randomUUID() + '?r=' + Math.random(), { method: 'PUT', body: JSON.stringify(body) }); \
        toast.textContent = 'Seat booked'";
    let (site, issued) = (Site::with(&scripted_page(&format!("(async () => {{ {script} }})()"))), AtomicU32::new(0));
    site.route("/token", move |_| {
        Reply::json(&json!({ "token": format!("f3a9c1d7e{}", issued.fetch_add(1, Ordering::SeqCst)) }))
    });
    site.reply("/book/*", Reply::json(&json!({})));
    taught_booking(&site).run("run job --input guest=Noor").exits(0);
    let sent = site.log().into_iter().filter(|received| received.method == "PUT").map(|received| received.json());
    let sent: Vec<_> = sent.map(|body| json!([body["guest"], body["csrf"]])).collect();
    assert_eq!(sent, [json!(["Mira", "f3a9c1d7e0"]), json!(["Noor", "f3a9c1d7e1"])]);
}

#[test]
fn a_task_that_writes_by_a_link_or_a_get_form_is_not_repeated() {
    let site = theatre(&FORM.replace("method=post", ""));
    taught_booking(&site).run("certify job").exits(0);
    assert_eq!(site.received("GET", "/book").len(), 1);
}

#[test]
fn a_get_that_writes_is_compared_and_not_sent_when_it_differs() {
    let site = theatre(&FORM.replace("method=post", ""));
    let steps = "await page.fill('label=Guest', inputs.guest + 'bel');\nawait page.click('button=Book');";
    certify(&taught_booking(&site), steps).exits(1).has("`guest` is");
    assert_eq!(site.received("GET", "/book").len(), 1);
}

#[test]
fn a_recorded_page_of_an_intranet_still_loads_its_scripts() {
    let (site, project) = (theatre(&format!("{}<script src=/app.js></script>", scripted_page("book()"))), project());
    let script = "const book = () => fetch('/book', { method: 'POST', body: 'guest=' + guest.value }).then(() => toast.append('Seat booked'))";
    site.reply("/app.js", Reply::of("text/javascript", script));
    let flags = LOOPBACK_ONLY.map(|flag| flag.replace("=MAP", "=MAP theatre.test 127.0.0.1, MAP"));
    let source = task(&site, &format!("{CHECK}\nwrites: allow"), BOOKING).replace("127.0.0.1", "theatre.test");
    project.write("autobrowse.toml", format!("[browser]\nargs = {flags:?}")).write("tasks/job/task.md", source);
    lesson(&project, 1, &BOOK, &done()).exits(0).has("has graduated");
    assert_eq!(site.posted("/book", "guest"), ["Mira"]);
}

#[test]
fn a_rehearsed_write_is_guarded_in_use_and_what_follows_it_is_free() {
    let site = theatre(FORM);
    site.page("/book", "<form method=post action=/pay></form><script>document.forms[0].submit()</script>");
    site.page("/pay", "Seat booked");
    let provider = scripted(lines(&BOOK.join("\n")), success);
    let project = compiled(&provider, &task(&site, &format!("{CHECK}\nwrites: rehearse"), BOOKING));
    project.run("run job --input guest=Noor").exits(0);
    site.page("/", &FORM.replace("<button>", "<button onmouseover=form.reset()>"));
    project.run("run job --input guest=Odile").exits(1).has("`guest` lacks the value");
    assert_eq!((site.posted("/book", "guest"), site.received("POST", "/pay").len()), (vec!["Noor".into()], 1));
}

#[test]
fn a_get_whose_reply_the_page_never_read_is_not_repeated() {
    let site = Site::with(&scripted_page("fetch('/book?guest=' + guest.value).then(() => location = '/ticket')"));
    site.reply("/book", Reply::html("Booked").body_after(2000)).page("/ticket", "Seat booked");
    taught_booking(&site);
    assert_eq!(site.received("GET", "/book").len(), 1);
}

#[test]
fn a_task_that_writes_by_get_and_has_an_answer_is_not_repeated_if_it_allows_writes() {
    let site = Site::with(&FORM.replace("method=post", ""));
    site.page("/book", "<h1>Seat booked</h1><p>Ticket: T-4471</p>");
    let source =
        task(&site, &format!("{CHECK}\nwrites: allow"), &format!("{BOOKING}\n\n## Output\n\n{{ \"ticket\": \"x\" }}"));
    taught(&source, &BOOK, &json!({ "ticket": "T-4471" }));
    assert_eq!(site.received("GET", "/book").len(), 1);
}

#[test]
fn the_cheaper_of_two_choices_is_not_frozen_into_a_program() {
    let row = |name: &str, price: u32| {
        format!("<tr><td><label><input type=radio name=seat id={name} value={name}>In the {name}</label><td>{price} €")
    };
    let rows = row("gallery", 15) + &row("stalls", 40);
    let site = theatre(&format!("<form method=post action=/book><table>{rows}</table><button>Book</button></form>"));
    let project = project();
    project.write("tasks/job/task.md", task(&site, CHECK, "Book whichever seat costs less."));
    lesson(&project, 1, &["click #gallery", BOOK[1]], &done()).has("todo");
    assert!(!project.path("skills/job/skill.json").exists());
    assert_eq!(site.posted("/book", "seat"), ["gallery"]);
}

#[test]
fn with_writes_none_a_post_is_a_read() {
    let site = Site::with(FORM);
    site.route("/book", |received| Reply::html(format!("<p>Visits: {}</p>", 100 + received.field("guest").len())));
    let source = task(&site, "writes: none", &format!("{BOOKING}\n\n## Output\n\n{{ \"visits\": 1 }}"));
    let project = taught(&source, &BOOK, &json!({ "visits": 104 }));
    let result = project.run("run job --input guest=Odile").exits(0).json();
    assert_eq!(result["output"]["visits"], 105);
    assert!(result["writes"].as_array().is_none_or(Vec::is_empty), "{result}");
    site.reply("/book", Reply::html("").status(500));
    assert_eq!(project.run("run job --input guest=Noor").exits(1).json()["status"], "failed");
    assert_eq!(site.posted("/book", "guest"), ["Mira", "Mira", "Odile", "Noor"]);
}

/// Teaches a booking that goes by WebSocket, and returns what `done` printed.
fn taught_over_a_socket(front: &str) -> (Site, Project, Output) {
    let page = scripted_page("socket.send('book ' + guest.value); toast.textContent = 'Seat booked'");
    let opens = "socket.onopen = () => document.querySelector('button').disabled = false";
    let page = page.replace("<button", "<button disabled");
    let site = Site::with(&format!("{page}<script>const socket = new WebSocket('/socket'); {opens}</script>"));
    let project = project();
    project.write("tasks/job/task.md", task(&site, &format!("{CHECK}\n{front}"), BOOKING));
    let printed = lesson(&project, 1, &BOOK, &done());
    (site, project, printed)
}

fn messages(site: &Site) -> Vec<String> {
    site.received("WS", "/socket").into_iter().map(|received| received.body).collect()
}

#[test]
fn a_write_by_socket_is_sent_again_only_when_certify_is_told_to() {
    let (site, project, printed) = taught_over_a_socket("");
    printed.has("--live");
    project.run("certify job").exits(1).has("--live");
    assert_eq!(messages(&site), ["book Mira"]);
    project.run("certify job --live").exits(0);
    project.run("run job --input guest=Noor").exits(0);
    assert_eq!(messages(&site), ["book Mira", "book Mira", "book Noor"]);
}

#[test]
fn a_write_by_socket_is_certified_live_after_the_tasks_setup() {
    let (site, project, printed) = taught_over_a_socket("setup: echo undone >> undone.txt");
    printed.exits(0).has("has graduated");
    assert_eq!(messages(&site), ["book Mira"; 2]);
    assert_eq!(project.read("tasks/job/undone.txt").lines().count(), 2);
}

#[test]
fn verify_notices_that_a_rehearsed_skill_has_lost_its_button() {
    let site = theatre(FORM);
    let provider = scripted(lines(&BOOK.join("\n")), success);
    let project = compiled(&provider, &task(&site, &format!("{CHECK}\nwrites: rehearse"), BOOKING));
    let status = || project.run("verify --json").json()["skills"][0]["status"].take();
    assert_eq!(status(), "ok");
    let without_button = FORM.replace("<button>Book</button>", "");
    for autosave in ["", "/draft", "/book"] {
        let saves = format!(
            "<input oninput=\"'{autosave}' && fetch('{autosave}', {{ method: 'POST', body: 'guest=' + value }})\""
        );
        site.page("/", &without_button.replace("<input", &saves));
        assert_eq!(status(), "drifted", "with an autosave to {autosave:?}");
    }
    assert!(site.log().iter().all(|received| received.method == "GET"));
}

/// Asserts that the object has these fields, each of the kind of its example.
#[track_caller]
fn assert_fields(object: &Value, examples: Value) {
    for (name, example) in examples.as_object().unwrap() {
        assert_eq!(std::mem::discriminant(&object[name]), std::mem::discriminant(example), "`{name}` of {object}");
    }
}

#[test]
fn the_record_has_every_field_that_har_requires() {
    let site = theatre(FORM);
    site.reply("/book", Reply::redirect("/ticket?row=4")).page("/ticket", "Seat booked");
    let log = taught_booking(&site).read_json(RECORD)["log"].take();
    assert_eq!(log["version"], "1.2");
    assert_fields(&log["creator"], json!({ "name": "", "version": "" }));
    let entries = log["entries"].as_array().unwrap();
    for entry in entries {
        chrono::DateTime::parse_from_rfc3339(entry["startedDateTime"].as_str().unwrap()).unwrap();
        assert_fields(entry, json!({ "time": 0, "cache": {} }));
        assert_fields(&entry["timings"], json!({ "send": 0, "wait": 0, "receive": 0 }));
        for message in [&entry["request"], &entry["response"]] {
            assert_fields(
                message,
                json!({ "httpVersion": "", "cookies": [], "headers": [], "headersSize": 0, "bodySize": 0 }),
            );
        }
        assert_fields(&entry["request"], json!({ "method": "", "url": "", "queryString": [] }));
        assert_fields(&entry["response"], json!({ "status": 0, "statusText": "", "redirectURL": "" }));
        assert_fields(&entry["response"]["content"], json!({ "size": 0, "mimeType": "" }));
    }
    let statuses: Vec<_> = entries.iter().map(|entry| &entry["response"]["status"]).collect();
    assert_eq!(statuses, [200, 303, 200]);
    assert_eq!(entries[1]["request"]["postData"]["text"], "guest=Mira");
    assert_eq!(entries[2]["request"]["queryString"], json!([{ "name": "row", "value": "4" }]));
}

#[test]
fn the_record_is_its_owners_and_holds_no_password_cookie_or_authorization() {
    let site = portal(Arc::default());
    let asks = "fetch('/news', { headers: { authorization: ['Bearer', 'k9', 'x2'].join('-') } })";
    site.page("/order", &format!("<h1>Order found</h1><p>State: packed</p><script>{asks}</script>"));
    site.reply("/news", Reply::json(&json!([])).header("set-cookie", "seen=today"));
    let project = compiled(&portal_model(), &portal_task(&site));
    assert_eq!(site.received("GET", "/news")[0].header("authorization"), "Bearer-k9-x2");
    assert_eq!(project.path(RECORD).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let record = project.read(RECORD);
    assert_no_password(&record);
    record.has("/session").has(&site.url("/news")).lacks("session=0").lacks("seen=today").lacks("Bearer-k9");
}

#[test]
fn the_record_goes_with_prune_and_its_write_is_still_not_repeated() {
    let site = theatre(FORM);
    let project = taught_booking(&site);
    assert!(project.path(RECORD).exists());
    project.run("runs prune --older-than 0 --keep 0").exits(0);
    assert!(project.files("").iter().all(|(path, _)| path.extension().is_none_or(|ending| ending != "har")));
    project.run("certify job").exits(1).has("--live");
    assert_eq!(site.posted("/book", "guest"), ["Mira"]);
}
