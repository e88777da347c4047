//! Nothing is read before it has settled, and nothing that never ends is waited for.

use autobrowse_testkit::{Project, Reply, Site, Text};
use serde_json::json;

use crate::{
    certified, opened,
    replay::{ends, run},
    run_exported,
};

/// A list that a script filters. `delay` is the time in ms until it asks, by the words that were typed.
fn filtered(delay: &str) -> (Site, Project) {
    let site = Site::with(&format!(
        "<input id=q><ul id=list><li>all</ul><script>q.oninput = () => setTimeout(async () => {{
           const reply = await fetch('/rows?q=' + q.value); list.innerHTML = reply.ok ? await reply.text() : '<p>No trees' }}, {delay})</script>"
    ));
    site.route("/rows", |received| match received.field("q").as_str() {
        "slow" => Reply::html("<li>slow oak").after(5500),
        "broken" => Reply::html("").status(500),
        words => Reply::html(format!("<li>{words} oak")),
    });
    let body = "await page.open(); await page.fill('#q', inputs.q);
                return { rows: await page.extract('li', { name: '::text' }, { empty: { text: 'No trees' } }) };";
    let project = certified(&site, "", body);
    (site, project)
}

#[test]
fn a_search_that_is_slow_today_is_awaited() {
    let (_site, project) = filtered("0");
    assert_eq!(run(&project, &["q=slow"])["output"]["rows"], json!([{ "name": "slow oak" }]));
}

#[test]
fn a_filter_that_applies_late_is_awaited() {
    let (_site, project) = filtered("q.value === 'late' ? 3000 : 50");
    assert_eq!(run(&project, &["q=late"])["output"]["rows"], json!([{ "name": "late oak" }]));
}

#[test]
fn a_failed_request_for_rows_is_not_an_empty_list() {
    let (_site, project) = filtered("0");
    ends(&run(&project, &["q=broken"]), "failed", "HTTP 500");
}

#[test]
fn a_figure_that_counts_up_is_read_when_it_has_settled() {
    let site = Site::with(
        "<p>Visitors: <b id=n>0</b><script>fetch('/total').then(() => { const start = performance.now();
           (function draw() { const share = Math.min(1, (performance.now() - start) / 1800); n.textContent = Math.round(4800 * share);
             if (share < 1) requestAnimationFrame(draw) })() })</script>",
    );
    site.page("/total", "");
    let project = crate::project();
    for read in ["get text #n", "extract p n=b"] {
        project.browse(&format!("open {}", site.url("/")));
        project.browse(read).stdout.has("4800");
    }
    let body = "await page.open(url('/', { q: inputs.q })); return { n: await page.read({ after: 'Visitors:' }) };";
    let mut project = certified(&site, "", body);
    assert_eq!(run(&project, &["q=other"])["output"]["n"], "4800");
    assert_eq!(run_exported(&mut project, &["--q=other"]).json()["n"], "4800");
}

#[test]
fn a_ticker_elsewhere_on_the_page_holds_no_reading_up() {
    let (project, _site, _) =
        opened("<p id=n>4800<p id=t><script>setInterval(() => t.textContent = Date.now(), 20)</script>");
    assert_eq!(project.browse("get text #n").stdout.trim(), "4800");
}

#[test]
fn a_long_poll_is_waited_for_in_certification_only() {
    let site = Site::with(
        "<p id=n>7</p><button onclick=\"fetch('/poll').then(() => n.textContent = 'awaited')\">Follow</button>",
    );
    site.reply("/poll", Reply::html("").after(60_000));
    let body =
        "await page.open(url('/', { q: inputs.q })); await page.click('button'); return { n: await page.text('#n') };";
    let project = certified(&site, "", body);
    assert_eq!(project.read_json("skills/job/skill.json")["unending"], json!(["GET /poll"]));
    site.reply("/poll", Reply::html("").after(4500));
    assert_eq!(run(&project, &["q=other"])["output"]["n"], "7");
}

#[test]
fn a_long_poll_holds_up_only_the_first_page_of_a_session() {
    let (project, site) = (crate::project(), Site::with("<p>Inbox<script>fetch('/poll')</script>"));
    site.reply("/poll", Reply::html("").after(60_000));
    project.browse(&format!("open {}", site.url("/"))).has("Still waiting");
    project.browse("reload").lacks("Still waiting");
}

#[test]
fn the_event_stream_of_a_shared_worker_is_not_waited_for() {
    let site = Site::with("<p>Dashboard<script>new SharedWorker('/worker.js').port.start()</script>");
    site.reply("/worker.js", Reply::of("text/javascript", "onconnect = () => new EventSource('/events')"));
    site.reply("/events", Reply::of("text/event-stream", "data: 1\n\n").endless());
    crate::project().browse(&format!("open {}", site.url("/"))).has("Dashboard").lacks("Still waiting");
    autobrowse_testkit::eventually("the worker listens", || !site.received("GET", "/events").is_empty());
}

#[test]
fn a_script_that_comes_late_and_resets_a_field_sends_no_other_value() {
    let site = Site::with(
        "<form method=post action=/order><input id=n name=n value=1 aria-label=Quantity><button id=b disabled>Order</button></form>\
         <script>onload = () => import('/app.js')</script>",
    );
    let script = || Reply::of("text/javascript", "n.value = 1; b.disabled = false").header("cache-control", "no-store");
    site.reply("/app.js", script()).page("/order", "Thank you");
    let body =
        "await page.open(); await page.fill('#n', inputs.q); await page.click('#b', { then: { text: 'Thank you' } });";
    let project = certified(&site, "", body);
    site.reply("/app.js", script().after(3000));
    ends(&run(&project, &["q=40"]), "failed", "lacks the value that was entered");
    assert_eq!(site.posted("/order", "n"), ["few"]);
}

#[test]
fn a_dialog_that_fades_in_some_frames_late_is_in_the_clicks_result() {
    let (project, _site, _) = opened(
        "<button id=b>Add</button><script>b.onclick = () => {
           document.body.insertAdjacentHTML('beforeend', '<div id=d role=dialog style=opacity:0>New alias</div>');
           const after = (frames) => frames ? requestAnimationFrame(() => after(frames - 1)) : d.style.opacity = 1;
           after(6) }</script>",
    );
    project.browse("click #b").has("New alias");
}
