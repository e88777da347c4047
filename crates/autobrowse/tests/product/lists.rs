//! A list is whole and in the order on screen, or an error.

use autobrowse_testkit::{Project, Received, Reply, Site, Text};
use serde_json::{Value, json};

use crate::{
    certified,
    drafting::{SEARCH, teach, with_job},
    lines, opened,
    replay::{ends, run},
    run_exported, scripted, success, task, with_task,
};

fn names(count: usize) -> Value {
    (0..count).map(|number| json!({ "name": format!("item {number}") })).collect()
}

/// A skill that reads `rows` from the site's page for `q`.
fn reader(site: &Site, rows: &str) -> Project {
    let body = format!(
        "await page.open(url('/', {{ q: inputs.q }})); return {{ rows: await page.extract('{rows}', {{ name: '::text' }}) }};"
    );
    certified(site, "writes: none", &body)
}

/// Three rows for "few", and otherwise 23 on pages of five. `pager` gets this page's number and the last one's.
fn paged(pager: impl Fn(usize, usize) -> String + Send + Sync + 'static) -> Site {
    let site = Site::start();
    site.route("/", move |received: &Received| {
        let (total, at): (usize, usize) = (if received.field("q") == "few" { 3 } else { 23 }, received.field("at").parse().unwrap_or(1));
        let at = received.field("from").parse().map_or(at, |from: usize| from / 5 + 1);
        if received.field("q") == "notice" && at == 3 {
            return Reply::html("<h1>Easy there</h1><form><input type=password></form>");
        }
        let rows: String = (at * 5 - 5..total.min(at * 5)).map(|number| format!("<li>item {number}")).collect();
        let pager = if total > 5 { pager(at, total.div_ceil(5)) } else { String::new() };
        Reply::html(format!(
            "<form id=f method=post><input type=hidden name=q value={}><input type=hidden name=at id=to></form><ul>{rows}</ul><div>{pager}</div>\
             <script>const go = (at) => {{ to.value = at; f.submit() }}</script>",
            received.field("q")
        ))
    });
    site
}

fn button(words: &'static str) -> impl Fn(usize, usize) -> String {
    move |at, last| format!("<a href='javascript:go({})'>{words}</a>", at + 1).repeat(usize::from(at < last))
}

#[test]
fn a_pager_that_posts_back_is_followed() {
    assert_eq!(run(&reader(&paged(button("Next")), "li"), &["q=many"])["output"]["rows"], names(23));
}

#[test]
fn a_pager_of_numbers_only_is_followed() {
    let site = paged(|at, last| {
        let entry = |n| if n == at { format!("<b>{n}</b> ") } else { format!("<a href='javascript:go({n})'>{n}</a> ") };
        (1..=last).map(entry).collect()
    });
    assert_eq!(run(&reader(&site, "li"), &["q=many"])["output"]["rows"], names(23));
}

#[test]
fn a_link_that_skips_the_pages_rows_is_followed_in_any_language() {
    let site =
        paged(|at, last| format!("<a href='/?q=many&from={}'>Seuraava</a>", at * 5).repeat(usize::from(at < last)));
    assert_eq!(run(&reader(&site, "li"), &["q=many"])["output"]["rows"], names(23));
}

#[test]
fn a_pager_that_nothing_gives_away_stops_the_run() {
    let site = paged(button("Seuraava"));
    let mut project = reader(&site, "li");
    ends(&run(&project, &["q=many"]), "failed", "Seuraava");
    run_exported(&mut project, &["--q=many"]).exits(1).has("Seuraava");
}

#[test]
fn a_notice_or_a_sign_in_form_in_the_place_of_a_page_stops_the_run() {
    ends(&run(&reader(&paged(button("Next")), "li"), &["q=notice"]), "failed", "the next page has no rows");
}

#[test]
fn a_banner_over_the_pager_is_passed_and_not_answered() {
    let banner =
        "<div style='position:fixed;inset:0;background:#fff8'><button onclick=report('agreed')>Agree</button></div>";
    let site = paged(move |at, _| button("Next")(at, 2) + banner);
    let project = crate::project();
    project.browse(&format!("open {}", site.url("/?q=many")));
    project.browse("extract li name=::text --all").has("10 rows from 2 pages");
    assert!(site.reports().is_empty());
}

#[test]
fn a_next_page_that_was_not_read_is_said() {
    let (project, site) = (crate::project(), paged(button("Next")));
    project.browse(&format!("open {}", site.url("/?q=many")));
    project.browse("extract li name=::text").has("a next page, which was not read");
}

#[test]
fn a_virtual_grid_is_read_whole() {
    let site = Site::with(
        "<div id=pane role=grid style='height:300px;overflow:auto'><div id=room style=position:relative></div></div><script>
         const total = location.search.includes('few') ? 5 : 200; room.style.height = total * 30 + 'px';
         (pane.onscroll = () => { const first = pane.scrollTop / 30 | 0;
           room.innerHTML = Array.from({ length: Math.min(12, total - first) }, (_, n) =>
             `<div role=row style='position:absolute;top:${(first + n) * 30}px'><span role=gridcell>item ${first + n}</span></div>`).join('') })()</script>",
    );
    assert_eq!(run(&reader(&site, "[role=row]"), &["q=many"])["output"]["rows"], names(200));
}

#[test]
fn a_list_that_grows_as_it_is_scrolled_is_read_to_its_end() {
    let site = Site::with(
        "<style>li { height: 100px }</style><ul id=list></ul><p id=end>.</p><script>
         const more = async () => list.insertAdjacentHTML('beforeend', await (await fetch(`/rows${location.search}&from=${list.querySelectorAll('li').length}`)).text());
         new IntersectionObserver(([entry]) => entry.isIntersecting && more()).observe(end)</script>",
    );
    site.route("/rows", |received| {
        let (from, total): (usize, _) =
            (received.field("from").parse().unwrap(), if received.field("q") == "few" { 3 } else { 47 });
        Reply::html((from..total.min(from + 10)).map(|number| format!("<li>item {number}")).collect::<String>())
            .after(50)
    });
    assert_eq!(run(&reader(&site, "li"), &["q=many"])["output"]["rows"], names(47));
}

#[test]
fn a_grid_with_pinned_columns_gives_whole_rows_in_the_order_on_screen() {
    let half = |column: usize, texts: [&str; 3]| {
        let row = |index: usize| {
            let role = if index == 0 { "columnheader" } else { "gridcell" };
            format!(
                "<div role=row aria-rowindex={} class=c{column} style='position:absolute;transform:translateY({}px)'><div role={role} aria-colindex={column}>{}</div></div>",
                index + 1,
                index * 30,
                texts[index]
            )
        };
        format!("<div style='position:relative;width:200px;height:90px'>{}</div>", [0, 2, 1].map(row).concat())
    };
    let (project, _site, shown) = opened(&format!(
        "<div role=grid style=display:flex>{}{}</div>",
        half(1, ["Run", "ash", "elm"]),
        half(2, ["Score", "9", "4"])
    ));
    shown.has("Run | Score\nash | 9\nelm | 4");
    for rows in ["[role=row]", ".c1"] {
        let read = project.browse(&format!("extract {rows} run=Run::column score=Score::column"));
        read.has("2 rows").has("{\"run\":\"ash\",\"score\":\"9\"}\n{\"run\":\"elm\",\"score\":\"4\"}");
    }
}

#[test]
fn a_stated_total_is_known_by_its_number_and_not_by_its_words() {
    let site = Site::with(SEARCH);
    site.route("/find", |received| {
        let (stated, drawn) = [("few", (6, 6)), ("none", (0, 0)), ("cut", (9, 6))]
            .into_iter()
            .find(|(q, _)| *q == received.field("q"))
            .unwrap()
            .1;
        let rows: String = (0..drawn).map(|number| format!("<li>item {number}")).collect();
        Reply::html(format!("<a href=/>Suosikit (6)</a><main><p>Osumia: {stated}</p><ul>{rows}</ul></main>"))
    });
    let project = with_job(&task(&site, "", "List.\n\n## Inputs\n\n- q: few"));
    teach(
        &project,
        1,
        "fill label=Search few --press-enter\nextract li name=::text",
        json!({ "rows": { "$from": "x1" } }),
    )
    .exits(0);
    assert_eq!(run(&project, &["q=none"])["output"]["rows"], json!([]));
    ends(&run(&project, &["q=cut"]), "failed", "counts 9 rows");
}

#[test]
fn a_bad_rule_is_named() {
    opened("<li>a").0.refused("extract li name=::text price=td[").has("the rule for `price` (td[)");
}

#[test]
fn a_page_that_a_turn_passes_is_cut_at_a_lines_end_and_says_so() {
    let site = Site::with(&format!("<a href=/last>On</a>{}", "<p>one of many lines on this page".repeat(200)));
    site.page("/last", "<p>End");
    let provider = scripted(lines("reload\nclick link=On"), success);
    let project = with_task(&provider, &task(&site, "", "Go on."));
    project.run("evaluate --task job --trials 1");
    project
        .read("traces/job/run-001/events.jsonl")
        .has("on this page\\n[… 1")
        .has("not shown: a later command left this page]");
}
