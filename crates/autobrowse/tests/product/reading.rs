//! What a page says: its text as a person reads it, in every view.

use autobrowse_testkit::{Reply, Site, Text};

use crate::{
    certified, opened,
    replay::{ends, run},
    run_exported,
};

#[test]
fn raised_cents_are_not_joined_to_the_price() {
    let (project, _site, shown) = opened(
        "<li><b>Fan</b> <span class=price>68<sup>50</sup></span><li><span class=price><b>12</b><span style=font-size:9px>99</span></span>\
         <li><span class=price>4<b>2</b></span>",
    );
    shown.has("Fan 68⁵⁰\n12⁹⁹\n42");
    project.browse("extract li price=.price").has("\"68⁵⁰\"").has("\"12⁹⁹\"").has("\"42\"");
}

#[test]
fn struck_out_text_is_marked_in_snapshots_and_markdown() {
    let (project, _site, shown) =
        opened("<p>Price: <span style=text-decoration:line-through>80 <b>EUR</b></span> 70 EUR");
    shown.has("Price: ~~80 EUR~~ 70 EUR");
    project.browse("get markdown").has("Price: ~~80~~ ~~**EUR**~~ 70 EUR");
}

#[test]
fn a_price_that_is_struck_out_gives_way_to_the_new_one() {
    let site = Site::start();
    site.route("/", |received| {
        Reply::html(match received.field("q").as_str() {
            "few" => "<p id=box>Price: <span class=price>$80.00</span>",
            "twins" => "<p id=box>Price: <s class=price>$80.00</s> <span class=price>$70.00</span>",
            "other" => "<p id=box>Price: <span class=price><del>$80.00</del></span> <ins>$70.00</ins>",
            _ => "<p id=box>Price: <s class=price>$80.00</s> <b>$70.00</b> <i>$65.00</i>",
        })
    });
    let project = certified(
        &site,
        "",
        "await page.open(url('/', { q: inputs.q }));
         const [row] = await page.extract('#box', { price: '.price' });
         return { all: [await page.text('.price'), row.price, await page.read({ after: 'Price:' })].map(number) };",
    );
    for case in ["q=twins", "q=other"] {
        assert_eq!(run(&project, &[case])["output"]["all"], serde_json::json!([70, 70, 70]), "{case}");
    }
    ends(&run(&project, &["q=three"]), "failed", "is struck out");
}

#[test]
fn what_is_struck_out_and_not_replaced_is_still_read() {
    let (project, _site, _) = opened(
        "<ul><li><s>Buy 2 eggs</s> 3 days ago<li><a href=/1 style=text-decoration:line-through>#12</a> <a href=/2>#13</a></ul>\
         <table><tr style=text-decoration:line-through><td id=void>$5.00<td>$6.00<tr><td>$7.00<td>$8.00</table>",
    );
    project.browse("get text ul").has("Buy 2 eggs 3 days ago\n#12 #13");
    assert_eq!(project.browse("get text #void").stdout.trim(), "$5.00");
}

#[test]
fn direction_marks_and_soft_hyphens_hide_nothing() {
    let row =
        |n| format!("<tr><td>\u{2066}INV-{n}\u{2069}<td><button onclick=report({n})>\u{200f}אשר\u{200f}</button>");
    let (project, site, _) = opened(&format!(
        "<body dir=rtl><table>{}{}</table><p>Mini\u{ad}mum \u{202c}10\u{202d} coins",
        row(41),
        row(42)
    ));
    project.browse("click row=INV-42 >> button=אשר");
    assert_eq!(site.reports(), ["42"]);
    project.browse("wait text \"Minimum 10 coins\" --timeout 500");
}

#[test]
fn a_text_is_whole_words() {
    let (project, _site, _) = opened("<p>Unsaved changes");
    project.refused("wait text Saved --timeout 100");
}

#[test]
fn merged_cells_leave_each_value_in_its_column() {
    let (project, _site, shown) = opened(
        "<table><tr><th>Depot<th>Part<th>Stock<tr><td rowspan=2>North<td>Bolt<td>11<tr><td>Nut<td>21<tr><td colspan=2>Total<td>32</table>",
    );
    shown.has("North | Bolt | 11\n↑ | Nut | 21\nTotal |  | 32");
    project.browse("get markdown").has("| North | Nut | 21 |\n| Total |  | 32 |");
    project
        .browse("extract tr depot=Depot::column n=Stock::column")
        .has(r#"{"depot":"North","n":"21"}"#)
        .has(r#""n":"32""#);
}

#[test]
fn a_cell_is_its_words_without_its_icon_buttons() {
    let (project, site, _) = opened(
        "<table><tr><th>Part<th>Bin<tr><td>Bolt <button aria-label=Edit onclick=report('bolt')><i aria-hidden=true>edit</i></button><td>A\
         <tr><td>Bolt cutter <button title=Edit>✎</button><td><a href=/b><span style='position:absolute;clip:rect(0,0,0,0)'>Bin: </span>B</a></table>",
    );
    project
        .browse("extract tr part=Part::column bin=Bin::column")
        .has(r#""part":"Bolt""#)
        .has(r#"{"part":"Bolt cutter","bin":"B"}"#);
    assert_eq!(project.browse("get text tr:last-child").stdout.trim(), "Bolt cutter | B");
    project.browse("click row=Bolt >> button=Edit");
    assert_eq!(site.reports(), ["bolt"]);
}

#[test]
fn text_comes_in_the_order_on_screen() {
    let placed = |top: u32, text: &str| format!("<div class=item style='position:absolute;top:{top}px'>{text}</div>");
    let (_, _, shown) = opened(&format!(
        "<div style='display:flex;flex-direction:column-reverse'><p>second<p>first</div>\
         <div style=display:grid><p style=order:2>fourth<p>third</div><div style=position:relative>{}{}</div>",
        placed(30, "sixth"),
        placed(0, "fifth")
    ));
    shown.has("first\nsecond\nthird\nfourth\nfifth\nsixth");
}

#[test]
fn a_deeply_nested_page_is_read() {
    opened(&format!("{}deep", "<ul><li><table><tr><td>a<td>".repeat(40))).2.has("deep");
}

/// The dialog says nothing of being modal, and only its backdrop makes it so.
const CONFIRMING: &str = "<h1>Runs</h1><p>3 runs</p><button onclick='veil.hidden = false'>Delete</button>\
    <div id=veil hidden style='position:fixed;inset:0;background:#0008'><div role=dialog style='margin:200px;background:#fff'>\
    Really?<button onclick='report(\"sure\"); veil.hidden = true'>Delete</button></div></div>";

#[test]
fn only_a_modal_dialog_counts_while_it_is_open() {
    let (project, site, _) = opened(CONFIRMING);
    project.browse("click button=Delete").has("+ dialog: Really?").lacks("- ");
    project.browse("snapshot").has("dialog: Really?").has("behind this dialog").lacks("3 runs");
    project.browse("click button=Delete").lacks("3 runs");
    assert_eq!(site.reports(), ["sure"]);
}

#[test]
fn a_page_that_came_behind_a_dialog_is_shown_once_that_closes() {
    let (project, _site, shown) = opened(&CONFIRMING.replace("veil hidden", "veil"));
    shown.lacks("3 runs");
    project.browse("click button=Delete").has("# Runs\n3 runs");
}

#[test]
fn what_a_dialog_covered_does_not_confirm_its_write() {
    let site = Site::with(&CONFIRMING.replace("report(\"sure\")", "fetch(\"/delete\", { method: \"POST\" })"));
    site.page("/delete", "");
    for then in ["{ text: '3 runs' }", "{ shown: 'h1' }"] {
        let project = crate::project();
        let source = format!(
            "export default async function ({{ page }}) {{ await page.open(); await page.click('button=Delete');
             await page.click('button=Delete', {{ then: {then} }}); return {{}}; }}"
        );
        project.write("tasks/job/task.md", crate::task(&site, "", "Delete.")).write("skills/job/draft.js", source);
        project.run("certify job").exits(1).has("that was so before the write too");
    }
}

#[test]
fn any_target_scopes_another() {
    let (project, site, _) = opened(
        "<p onclick=report('list')>Milestone</p><div id=filters><p onclick=report('filter')>Milestone</p></div>",
    );
    project.browse("click #filters >> text=Milestone");
    assert_eq!(site.reports(), ["filter"]);
}

const TOAST: &str = "<button id=b>Save</button><script>b.onclick = () => { fetch('/slow', { method: 'POST' });
    const toast = document.body.appendChild(Object.assign(document.createElement('div'), { role: 'alert', textContent: 'Parcel booked' }));
    setTimeout(() => toast.remove(), 1100) }</script>";

#[test]
fn a_toast_that_is_gone_before_the_action_ends_is_in_its_result() {
    let (project, site, _) = opened(TOAST);
    site.reply("/slow", Reply::html("").after(1600));
    project.browse("click #b").has("A message came and went: Parcel booked");
}

#[test]
fn a_toast_that_is_gone_confirms_the_write() {
    let site = Site::with(TOAST);
    site.reply("/slow", Reply::html("").after(1600));
    let body = "await page.open(url('/', { q: inputs.q })); await page.click('#b', { then: { text: 'Parcel booked' } }); return {};";
    let mut project = certified(&site, "", body);
    ends(&run(&project, &["q=other"]), "ok", "");
    run_exported(&mut project, &["--q=other"]).exits(0);
    assert_eq!(site.received("POST", "/slow").len(), 3);
}

#[test]
fn a_heading_behind_a_dialog_still_says_whose_page_it_is() {
    let site = Site::with("<h2>Order few</h2><dialog id=d><h2>Add a note</h2></dialog><script>d.showModal()</script>");
    let body = "await page.open(); await page.wait({ text: inputs.q, within: 'h2' }); return {};";
    let project = certified(&site, "writes: none", body);
    ends(&run(&project, &["q=other"]), "failed", "teach them as a case");
}

#[test]
fn a_scope_reaches_into_the_frames_that_it_is_or_holds() {
    let site =
        Site::with("<b>top</b><iframe id=left src=/left></iframe><div id=pane><iframe src=/outer></iframe></div>");
    site.page("/left", "<p><b>left</b></p><b>loose</b>")
        .page("/outer", "<iframe src=/inner></iframe>")
        .page("/inner", "<b>inner</b>");
    let project = crate::project();
    project.browse(&format!("open {}", site.url("/")));
    for (target, text) in [("#left >> p >> b", "left"), ("#pane >> b", "inner")] {
        assert_eq!(project.run_with(&["browse", "get", "text", target]).exits(0).stdout.trim(), text);
    }
}
