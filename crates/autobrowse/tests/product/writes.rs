//! What counts as a write, what may leave, and what a run's status says of it. The server's log is the judge.

use autobrowse_testkit::{Output, Project, Reply, Say, Site, Text};
use serde_json::{Value, json};

use crate::{
    guards::{judged, one_by_one},
    project, success, task, with_task,
};

pub const CHECK: &str = "checks:\n  - text: Seat booked";
pub const BOOKING: &str = "Book a seat.\n\n## Inputs\n\n- Guest: Mira";
pub const BOOK: [&str; 2] = ["fill label=Guest Mira", "click button=Book"];
pub const FORM: &str =
    "<h1>Theatre</h1><form method=post action=/book><input name=guest aria-label=Guest><button>Book</button></form>";
const POST: &str = "fetch('/book', { method: 'POST', body: new URLSearchParams({ guest: guest.value }) })";
const CONFIRM: &str = "toast.textContent = 'Seat booked'";

/// A page whose button runs this script.
pub fn scripted_page(script: &str) -> String {
    format!(
        "<h1>Theatre</h1><input id=guest aria-label=Guest><button onclick=\"{script}\">Book</button><p id=toast role=alert></p>"
    )
}

/// A site with this page, which accepts every booking.
pub fn theatre(page: &str) -> Site {
    let site = Site::with(page);
    site.page("/book", "<h1>Seat booked</h1>");
    site
}

/// Teaches one case of `job`, and returns what `done` printed.
pub fn lesson(project: &Project, case: usize, commands: &[&str], answer: &Value) -> Output {
    project.run(&format!("teach --task job --case {case}")).exits(0);
    commands.iter().for_each(|command| _ = project.browse(command));
    project.run_with(&["browse", "done", &answer.to_string()])
}

/// A project whose `job` has been taught and certified.
#[track_caller]
pub fn taught(source: &str, commands: &[&str], answer: &Value) -> Project {
    let project = project();
    project.write("tasks/job/task.md", source);
    lesson(&project, 1, commands, answer).exits(0).has("has graduated");
    project
}

#[track_caller]
pub fn taught_booking(site: &Site) -> Project {
    taught(&task(site, CHECK, BOOKING), &BOOK, &json!({ "success": true }))
}

/// Books for Noor, and returns the status and the reason.
fn book(project: &Project) -> (String, String) {
    let result = project.run("run job --input guest=Noor").json();
    let [status, reason] = ["status", "reason"].map(|name| result[name].as_str().unwrap_or_default().to_owned());
    (status, reason)
}

#[track_caller]
fn assert_booking_ends(project: &Project, status: &str, reason: &str) {
    let ended = book(project);
    assert_eq!(ended.0, status, "{}", ended.1);
    ended.1.has(reason);
}

fn guests(site: &Site) -> Vec<String> {
    site.posted("/book", "guest")
}

/// Rehearses the commands, and asserts that the request to `path` was held and that nothing was sent.
#[track_caller]
fn assert_held(site: &Site, inputs: &str, commands: &[&str], path: &str) {
    let provider = one_by_one(commands.iter().map(ToString::to_string).collect());
    let project = with_task(&provider, &task(site, "writes: rehearse", &format!("Do it.\n\n## Inputs\n\n{inputs}")));
    let result = project.run("evaluate --task job --json").json();
    assert!(site.log().iter().all(|received| received.method == "GET"), "{:?}", site.log());
    assert_eq!(result["writes"][0]["held"], true, "{result}");
    result["writes"][0]["url"].as_str().unwrap().has(path);
}

/// The page, and the other site that takes its bookings.
fn theatre_with_an_agency() -> (Site, Site) {
    let agency = Site::start();
    agency.reply("/book", Reply::json(&json!({})).header("access-control-allow-origin", "*"));
    let post = POST.replace("/book", &agency.other_url("/book"));
    (Site::with(&scripted_page(&format!("{post}.then(() => {CONFIRM})"))), agency)
}

#[test]
fn a_post_to_another_sites_api_is_sent_once_in_training_and_once_in_use() {
    let (site, agency) = theatre_with_an_agency();
    assert_booking_ends(&taught_booking(&site), "ok", "");
    assert_eq!(guests(&agency), ["Mira", "Noor"]);
}

#[test]
fn a_post_to_another_sites_api_is_held_in_a_rehearsal() {
    let (site, agency) = theatre_with_an_agency();
    assert_held(&site, "- Guest: Mira", &BOOK, &agency.other_url("/book"));
    assert!(agency.log().is_empty());
}

#[test]
fn a_post_to_another_sites_api_is_not_repeated_by_resume() {
    let (site, agency) = theatre_with_an_agency();
    let project = taught_booking(&site);
    agency.reply("/book", Reply::html("").status(502).header("access-control-allow-origin", "*"));
    project.write("rows.csv", "guest\nNoor\n").run("run job --inputs rows.csv --out out.jsonl").exits(1);
    project.run("run job --inputs rows.csv --out out.jsonl --resume").exits(1);
    assert_eq!(guests(&agency), ["Mira", "Noor"]);
}

#[test]
fn a_form_that_asks_for_the_password_to_end_an_account_is_held() {
    for button in ["Deactivate account", "Konto löschen", "Supprimer mon compte"] {
        let site = Site::with(&format!(
            "<form method=post action=/leave><input name=mail aria-label=Mail autocomplete=username>\
             <input name=key type=password aria-label=Key autocomplete=current-password><button>{button}</button></form>"
        ));
        let commands = ["fill label=Mail mira@example.org", "fill-secret label=Key password", "click form button"];
        assert_held(&site, "- Mail: mira@example.org\n- Password: plum-tree-41", &commands, "/leave");
    }
}

#[test]
fn signing_in_to_a_visitors_book_is_held() {
    let site = Site::with(
        "<h1>Visitors</h1><form method=post action=/sign-in><input name=guest aria-label=Guest><button>Sign in</button></form>",
    );
    assert_held(&site, "- Guest: Mira", &[BOOK[0], "click button=Sign in"], "/sign-in");
}

#[test]
fn an_autosave_that_follows_a_scroll_is_held() {
    let site = Site::with(&format!(
        "<input id=guest aria-label=Guest><div style=height:300vh></div><script>onscrollend = () => setTimeout(() => {POST}, 700)</script>"
    ));
    assert_held(&site, "- Guest: Mira", &[BOOK[0], "scroll down", "wait timeout 3000"], "/book");
}

#[test]
fn a_socket_message_that_training_never_sent_is_stopped() {
    let page = |more: &str| {
        scripted_page(&format!("{more}; {CONFIRM}")) + "<script>const socket = new WebSocket('/socket')</script>"
    };
    let site = Site::with(&page(""));
    let project = taught_booking(&site);
    site.page("/", &page("socket.onopen = () => socket.send('cancel all'); socket.readyState && socket.onopen()"));
    assert_booking_ends(&project, "failed", "WS /socket was not sent");
    assert!(site.received("WS", "/socket").is_empty());
}

#[test]
fn a_write_that_certification_never_saw_is_stopped() {
    let site = theatre(FORM);
    let project = taught_booking(&site);
    site.page("/", &FORM.replace("/book", "/subscribe"));
    assert_booking_ends(&project, "failed", "certification saw no such write");
    assert!(site.received("POST", "/subscribe").is_empty());
}

#[test]
fn a_write_whose_field_a_late_script_has_reset_is_stopped() {
    let site = theatre(FORM);
    let project = taught_booking(&site);
    site.page("/", &FORM.replace("<button>", "<button onmouseover=\"form.guest.value = 'Anonymous'\">"));
    assert_booking_ends(&project, "failed", "`guest` lacks the value");
    assert_eq!(guests(&site), ["Mira"]);
}

#[test]
fn a_renamed_button_that_writes_is_never_skipped() {
    let site = theatre(&format!("{FORM}<a href=/plan>Plan</a>"));
    site.page("/book", "<h1>Seat booked</h1><a href=/plan>Plan</a>").page("/plan", "<h1>Seating plan</h1>");
    let source = task(&site, "checks:\n  - url: /plan", BOOKING);
    let project = taught(&source, &[BOOK[0], BOOK[1], "click link=Plan"], &json!({ "success": true }));
    site.page("/", &format!("{}<a href=/plan>Plan</a>", FORM.replace(">Book<", ">Reserve<")));
    let (status, reason) = book(&project);
    assert_eq!(status, if guests(&site) == ["Mira", "Noor"] { "ok" } else { "failed" }, "{reason}");
}

#[test]
fn a_post_that_the_browser_sends_again_is_in_doubt() {
    let site = theatre(FORM);
    let (project, seen) = (taught_booking(&site), site.clone());
    site.route("/book", move |_| match guests(&seen).len() {
        2 => Reply::hang_up().after(300),
        _ => Reply::html("<h1>Seat booked</h1>"),
    });
    assert_booking_ends(&project, "in_doubt", "a second time");
    assert_eq!(guests(&site), ["Mira", "Noor", "Noor"]);
}

#[test]
fn a_write_whose_connection_ends_for_good_is_in_doubt() {
    let site = theatre(&scripted_page(&format!("{POST}; {CONFIRM}")));
    let project = taught_booking(&site);
    site.reply("/book", Reply::hang_up());
    assert_booking_ends(&project, "in_doubt", "before a reply came");
    assert!(guests(&site).contains(&"Noor".into()));
}

#[test]
fn a_slow_write_on_a_connection_of_its_own_is_not_taken_for_a_second_one() {
    let site = Site::start();
    site.reply("/", Reply::html(FORM).header("connection", "close"));
    site.reply("/book", Reply::html("<h1>Seat booked</h1>").after(300));
    assert_booking_ends(&taught_booking(&site), "ok", "");
    assert_eq!(guests(&site), ["Mira", "Noor"]);
}

#[test]
fn an_error_after_a_writes_redirect_is_in_doubt() {
    let site = Site::with(&scripted_page(&format!("{POST}; {CONFIRM}")));
    site.reply("/book", Reply::redirect("/ticket")).page("/ticket", "Row 4");
    let project = taught_booking(&site);
    site.reply("/ticket", Reply::html("").status(500));
    assert_booking_ends(&project, "in_doubt", "HTTP 500");
    assert_eq!(guests(&site), ["Mira", "Noor"]);
}

#[test]
fn a_failed_write_is_noticed_among_many_console_errors() {
    let noise = "for (const n of Array(40).keys()) console.error('Deprecated ' + n)";
    let site = theatre(&scripted_page(&format!("{noise}; {POST}; {CONFIRM}")));
    let project = taught_booking(&site);
    site.reply("/book", Reply::html("").status(500));
    assert_booking_ends(&project, "in_doubt", "HTTP 500");
    assert_eq!(guests(&site), ["Mira", "Noor"]);
}

#[test]
fn an_agent_does_not_pass_on_a_hopeful_page_whose_write_failed() {
    let site = Site::with(&scripted_page(&format!("{POST}; {CONFIRM}")));
    site.reply("/book", Reply::html("").status(500));
    let provider = one_by_one(BOOK.map(String::from).into());
    with_task(&provider, &task(&site, CHECK, BOOKING)).run("evaluate --task job").exits(1).has("HTTP 500");
    assert_eq!(guests(&site), ["Mira"]);
}

#[test]
fn a_mutation_whose_reply_lists_errors_is_not_ok_however_late_they_come() {
    let body = "JSON.stringify({ query: 'mutation Book($guest: String) { book(guest: $guest) }', variables: { guest: guest.value } })";
    let site = Site::with(&scripted_page(&format!(
        "fetch('/graphql', {{ method: 'POST', body: {body} }}).then((reply) => reply.json()); {CONFIRM}"
    )));
    site.reply("/graphql", Reply::json(&json!({ "data": { "book": true } })));
    let project = taught_booking(&site);
    assert_booking_ends(&project, "ok", "");
    for delay in [0, 1500] {
        site.reply("/graphql", Reply::json(&json!({ "errors": [{ "message": "Sold out" }] })).body_after(delay));
        assert_booking_ends(&project, "in_doubt", "Sold out");
    }
    assert_eq!(site.received("POST", "/graphql").len(), 4);
}

#[test]
fn an_accepted_write_with_a_reworded_toast_is_in_doubt() {
    let page = scripted_page(&format!("{POST}.then(() => {CONFIRM})"));
    let site = theatre(&page);
    let project = taught_booking(&site);
    site.page("/", &page.replace("Seat booked", "Enjoy the show"));
    assert_booking_ends(&project, "in_doubt", "Enjoy the show");
    assert_eq!(guests(&site), ["Mira", "Noor"]);
}

/// A theatre whose form posts to its own address, and comes back under these words.
fn answer_with_the_form(site: &Site, before: &'static str, after: &'static str) {
    site.route("/", move |received| {
        Reply::html(format!("{}{}", if received.method == "POST" { after } else { before }, FORM.replace("/book", "/")))
    });
}

fn taught_with_a_returning_form() -> (Site, Project) {
    let site = Site::start();
    answer_with_the_form(&site, "", "<p>Seat booked</p>");
    let project = taught_booking(&site);
    (site, project)
}

#[test]
fn a_standing_error_banner_is_no_refusal() {
    let (site, project) = taught_with_a_returning_form();
    answer_with_the_form(&site, "<p class=error>3 bills are due</p>", "<p class=error>4 bills are due</p>Seat booked");
    assert_booking_ends(&project, "ok", "");
    assert_eq!(site.posted("/", "guest"), ["Mira", "Noor"]);
}

#[test]
fn an_error_beside_a_success_is_no_refusal() {
    let (site, project) = taught_with_a_returning_form();
    answer_with_the_form(&site, "", "<p role=status>Seat booked</p><p class=error>No mail could be sent</p>");
    assert_booking_ends(&project, "ok", "");
    assert_eq!(site.posted("/", "guest"), ["Mira", "Noor"]);
}

#[test]
fn a_form_that_comes_back_with_only_a_complaint_has_failed() {
    let (site, project) = taught_with_a_returning_form();
    answer_with_the_form(&site, "", "<p class=error>That guest is barred</p>");
    assert_booking_ends(&project, "failed", "That guest is barred");
    assert_eq!(site.posted("/", "guest"), ["Mira", "Noor"]);
}

#[test]
fn a_confirmation_that_comes_late_is_awaited() {
    let page = |delay: u32| scripted_page(&format!("{POST}.then(() => setTimeout(() => {CONFIRM}, {delay}))"));
    let site = theatre(&page(0));
    let project = taught_booking(&site);
    site.page("/", &page(2000));
    assert_booking_ends(&project, "ok", "");
    assert_eq!(guests(&site), ["Mira", "Noor"]);
}

#[test]
fn an_agents_timeout_is_not_undone_by_a_refusal_of_its_second_try() {
    let site = theatre(FORM);
    let provider = judged(|asked| match asked.turn {
        0 | 1 => Say::run(BOOK),
        _ => Say::answer(json!({ "success": false })),
    });
    let (project, seen) = (taught_booking(&site).with_model(&provider), site.clone());
    site.route("/book", move |_| Reply::html(FORM).status(if guests(&seen).len() == 2 { 504 } else { 409 }));
    assert_eq!(project.run("run job --agent --input guest=Mira").exits(1).json()["status"], "in_doubt");
    assert_eq!(guests(&site).len(), 3);
}

#[test]
fn a_popup_that_training_never_saw_does_not_take_the_write() {
    let site = theatre(FORM);
    let project = taught_booking(&site);
    site.page("/", &FORM.replace("<input", "<input oninput=\"window.shown ??= window.open('/offer')\""));
    site.page("/offer", &FORM.replace("/book", "/offer"));
    assert_booking_ends(&project, "ok", "");
    assert_eq!((guests(&site), site.received("GET", "/offer").len()), (vec!["Mira".into(), "Noor".into()], 1));
}

#[test]
fn a_text_check_does_not_hold_on_part_of_a_word() {
    let site = Site::with("<input aria-label=Guest oninput=\"this.after('Unbooked seat')\">");
    let provider = judged(|asked| if asked.turn == 0 { Say::run([BOOK[0]]) } else { Say::answer(success(asked)) });
    let project = with_task(&provider, &task(&site, "checks:\n  - text: Booked", BOOKING));
    project.run("evaluate --task job").exits(1).has("check 1");
}

#[test]
fn rows_whose_request_failed_are_no_empty_list() {
    let site = Site::with(
        "<table><thead><tr><th>Play</thead><tbody id=plays></tbody></table><p id=none>Nothing is on</p><script>\
         fetch('/plays').then((reply) => reply.json()).then((all) => { none.hidden = all.length > 0; \
         plays.innerHTML = all.map((play) => '<tr><td>' + play).join('') })</script>",
    );
    site.reply("/plays", Reply::json(&json!(["Faust", "Medea"])));
    let source = task(&site, "", "List the plays.\n\n## Output\n\n{ \"plays\": [{ \"name\": \"x\" }] }");
    let project = taught(&source, &["extract \"#plays tr\" name=td"], &json!({ "plays": { "$from": "x1" } }));
    let program = "export default async function ({ page }) {\n  await page.open();\n  \
        return { plays: await page.extract('#plays tr', { name: 'td' }, { empty: { text: 'Nothing is on' } }) };\n}";
    project.write("skills/job/draft.js", program).run("certify job").exits(0);
    site.reply("/plays", Reply::html("").status(500));
    project.run("run job").exits(1).has("HTTP 500");
    site.reply("/plays", Reply::json(&json!([])));
    assert_eq!(project.run("run job").exits(0).json()["output"]["plays"], json!([]));
}
