//! Awkward pages: frames, dialogs, tabs, downloads, size, and failures.

use std::process::Command;

use autobrowse_testkit::{LOOPBACK_ONLY, Reply, Running, Site, Text, eventually, free_port};
use serde_json::json;

use crate::{opened, project};

pub fn nested_site() -> Site {
    let site = Site::start();
    let shadow = |mode: &str| {
        format!(
            "<div id={mode}></div><script>document.getElementById('{mode}').attachShadow({{ mode: '{mode}' }}).innerHTML = `<p>In {mode}</p><button onclick=\"report('{mode}')\">Press {mode}</button>`</script>"
        )
    };
    site.page("/", &format!("<h1>Top</h1>{}{}<div style='height:1500px'></div><iframe style='height:300px;border:9px solid' src='{}'></iframe><p>Bottom</p>", shadow("open"), shadow("closed"), site.other_url("/outer")));
    site.page(
        "/outer",
        &format!("<input aria-label=Card onchange=report(value)><iframe src='{}'></iframe>", site.url("/inner")),
    );
    site.page(
        "/inner",
        "<div style='height:400px'></div><button onclick=\"report('inner'); this.after('Paid in full')\">Pay</button>",
    );
    site
}

#[test]
fn frames_and_shadow_roots_are_one_usable_page() {
    let (project, site) = (project(), nested_site());
    let shown = project.browse(&format!("open {}", site.url("/")));
    let order = ["# Top", "In open", "In closed", "textbox \"Card\"", "button \"Pay\"", "Bottom"]
        .map(|part| shown.has(part).stdout.find(part));
    assert!(order.is_sorted(), "{}", shown.stdout);
    project.browse("click button=Press open");
    project.browse(&format!("click {}", shown.ref_after("Press closed")));
    project.browse("fill label=Card 42");
    project.browse("type 42");
    project.browse("click button=Pay").has("Paid in full");
    let mut reports = site.reports();
    reports.sort();
    assert_eq!(reports, ["4242", "closed", "inner", "open"]);
}

#[test]
fn things_that_act_like_controls_get_one_ref_and_a_name() {
    let (project, site, shown) = opened(
        "<div onclick=\"report('handler')\">By handler</div><div id=heard><b>By</b> listener</div><div style=cursor:pointer><span>By cursor</span></div>\
         <button><i class='fa fa-trash' style='display:block;height:9px'></i></button><button><svg width=9 height=9><title>Share</title></svg></button>\
         <table><tr><td>Postcode</td><td><input></td></tr></table><div><span>City</span><div><input></div></div><p><input type=checkbox> Remember me</p>\
         <div id=app><p>One paragraph</p><p>Another</p></div><script>heard.addEventListener('click', () => report('listener')); app.addEventListener('click', () => {})</script>",
    );
    for control in [
        "clickable \"By handler\"",
        "clickable \"By listener\"",
        "clickable \"By cursor\"",
        "button \"trash\"",
        "button \"Share\"",
        "textbox \"Postcode\"",
        "textbox \"City\"",
        "checkbox \"Remember me\"",
    ] {
        shown.has(control);
    }
    assert_eq!(shown.stdout.matches(" @e").count(), 8, "{}", shown.stdout);
    project.browse("click clickable=By listener");
    assert_eq!(site.reports(), ["listener"]);
}

#[test]
fn dialogs_are_reported_at_once_and_answered() {
    let (project, site, shown) = opened(
        "<script>alert('Welcome')</script><button onclick=\"report(confirm('Sure?'))\">Ask</button><button onclick=\"report(prompt('Name?'))\">Prompt</button>\
         <a href=/away onclick=\"onbeforeunload = (event) => event.preventDefault()\">Leave</a>",
    );
    site.page("/away", "Elsewhere");
    shown.has("Dialog (alert): \"Welcome\"");
    project.refused("click button=Ask").has("a dialog is open (\"Welcome\")");
    project.browse("dialog accept").has("button \"Ask\"");
    project.browse("click button=Ask").has("Dialog (confirm): \"Sure?\"");
    project.browse("dialog dismiss");
    project.browse("click button=Prompt");
    project.browse("dialog accept A B");
    project.browse("click link=Leave").has("Dialog (beforeunload)");
    project.browse("dialog dismiss");
    assert!(site.received("GET", "/away").is_empty());
    project.browse("click link=Leave");
    project.browse("dialog accept").has("Elsewhere");
    project.refused("dialog accept").has("no dialog is open");
    assert_eq!(site.reports(), ["false", "A B"]);
}

#[test]
fn the_focus_follows_a_new_tab_and_returns_from_a_popup() {
    let (project, site, shown) = opened(
        "<a href=/other target=_blank>Tab</a><button onclick=\"open('/popup', 'p', 'width=300')\">Popup</button><p id=status></p>",
    );
    site.page("/other", "<title>Other</title>In the tab");
    site.page("/popup", "<button onclick=\"opener.document.getElementById('status').textContent = 'Approved'; window.close()\">Approve</button>");
    project.browse("click link=Tab").has("Tab 2 opened").has("In the tab");
    project.refused(&format!("click {}", shown.ref_after("Popup"))).has("It is in tab 1");
    project.browse("tab list").has("Tab 2 (current): Other");
    project.browse("tab close").has("The current tab is 1");
    project.browse("click button=Popup").has("Tab 3 opened").has("button \"Approve\"");
    project.browse("click button=Approve").has("Tab 3 closed. The current tab is 1").has("Approved");
    project.browse(&format!("tab new {}", site.url("/other"))).has("In the tab");
    project.browse("tab switch 1").has("Approved");
    project.refused("tab switch 3").has("there is no tab 3");
}

#[test]
fn a_download_is_one_complete_file() {
    let (project, site, _) = opened(
        "<a href=/file>Attachment</a><a href=/cut>Broken</a><button onclick=\"Object.assign(document.createElement('a'), { download: '../made.txt', href: window.URL.createObjectURL(new Blob(['made here'])) }).click()\">Blob</button>",
    );
    let file =
        Reply::of("text/csv", "x".repeat(3_000_000)).header("content-disposition", "attachment; filename=data.csv");
    site.reply("/file", file.after(200));
    project.browse("click link=Attachment").has("data.csv (3000000 bytes)");
    project.browse("click button=Blob").has("made.txt (9 bytes)");
    project.browse(&format!("open {}", site.url("/file"))).has("data (2).csv");
    let sizes: Vec<_> = project
        .files("")
        .iter()
        .filter(|(path, _)| !path.ends_with("autobrowse.toml"))
        .map(|(_, content)| content.len())
        .collect();
    assert_eq!(sizes, [9, 3_000_000, 3_000_000]);
}

#[test]
fn an_old_ref_is_the_same_element_or_stale() {
    let (project, site, shown) = opened(
        "<ul id=list onclick=\"report(event.target.parentNode.firstChild.data)\"><li>Ann <button>Delete</button><li>Bob <button>Delete</button></ul>\
         <button onclick=\"list.insertAdjacentHTML('afterbegin', '<li>New <button>Delete</button>')\">Insert</button>",
    );
    let bob = format!("click {}", shown.ref_after("Bob"));
    project.browse("click button=Insert");
    project.browse(&bob);
    project.browse("reload");
    project.refused(&bob).has("is stale");
    assert_eq!(site.reports(), ["Bob "]);
}

#[test]
fn a_huge_page_is_capped_and_all_of_it_is_reachable() {
    let rows: String = (1..=5000)
        .map(|row| format!("<tr><td>行{row}<td>東京都港区の住所<td><button onclick=report({row})>Open</button>"))
        .collect();
    let (project, site, shown) = opened(&format!("<h1>Rows</h1><table>{rows}</table><h2>The end</h2>"));
    assert!(shown.stdout.chars().count() <= 12_100, "{}", shown.stdout.chars().count());
    shown
        .has("行1 | 東京都港区の住所 | button \"Open\" @e")
        .has("of 5002 not shown]\n## The end")
        .has("snapshot --filter");
    let last = project.browse("snapshot --filter 行5000").ref_after("行5000");
    project.browse(&format!("click {last}"));
    project.browse("snapshot").has("行4999 |").has("[… lines 1-");
    project.browse("snapshot --from 2500").has("行2499 |");
    assert_eq!(project.browse("snapshot --full").stdout.matches("button").count(), 5000);
    assert_eq!(
        project.run_with(&["--json", "browse", "extract", "tr", "name=td"]).json()["data"][4999],
        json!({ "name": "行5000" })
    );
    assert_eq!(site.reports(), ["5000"]);
}

#[test]
fn half_an_emoji_is_replaced() {
    let (project, _site, shown) = opened(
        "<button id=b>x</button><script>document.title = b.textContent = 'a\\ud83db'; console.error('\\udc00'); b.onclick = () => alert('\\ud83d')</script>",
    );
    shown.has("button \"a\u{fffd}b\"");
    project.browse("click #b").has("Dialog (alert)");
}

#[test]
fn pages_that_never_go_quiet_are_not_waited_for() {
    let (project, site) = (project(), Site::start());
    site.reply("/events", Reply::of("text/event-stream", "data: hi\n\n").endless())
        .reply("/poll", Reply::json(&json!(1)).after(150));
    site.reply("/slow", Reply::of("text/plain", "Loaded late").after(500));
    site.page(
        "/",
        "<a href=#/two>Hash</a><button onclick=\"history.pushState(0, '', '/three'); out.textContent = 'Three'\">Push</button>\
         <button onclick=\"setTimeout(async () => out.textContent = await (await fetch('/slow')).text(), 250)\">Fetch</button><p id=out></p><script>
         new EventSource('/events'); setInterval(() => fetch('/poll?' + Date.now()), 50); onhashchange = () => out.textContent = 'Two';
         onload = () => setTimeout(() => out.innerHTML = '<input aria-label=Late>', 400);</script>",
    );
    project.browse(&format!("open {}", site.url("/"))).has("textbox \"Late\"").lacks("Still waiting");
    project.browse("click link=Hash").has("/#/two").has("+ Two").lacks("Still waiting");
    project.browse("click button=Push").has("/three").has("+ Three");
    project.browse("click button=Fetch").has("+ Loaded late");
    project.browse("back").has("/#/two");
    project.browse("forward").has("/three");
    project.refused("forward").has("no page to go forward to");
}

#[test]
fn what_changes_later_comes_with_the_next_command_or_a_wait() {
    let (project, site, _) = opened(
        "<button onclick=\"setTimeout(() => { out.textContent = 'Later'; report('ran') }, 1500)\">Go</button><p id=out></p><p id=never hidden>x</p>",
    );
    project.browse("click button=Go").lacks("Later");
    eventually("the timer has run", || !site.reports().is_empty());
    let title = project.browse("get url");
    assert_eq!((title.stdout.trim(), title.stderr.trim()), (site.url("/").as_str(), "+ Later"));
    for command in
        ["wait text Later", "wait selector #never --state hidden", "wait url 127.0.0.1", "wait load", "wait timeout 1"]
    {
        project.browse(command);
    }
    project.refused("wait selector #never --timeout 50").has("did not become visible");
    assert_eq!(project.browse("is visible #never").stdout, "false\n");
}

#[test]
fn failures_to_load_are_named() {
    let (project, site, _) =
        opened(&format!("<a href=/boom>Boom</a><a href='http://127.0.0.1:{}/'>Dead</a>", free_port()));
    site.reply("/boom", Reply::html("It broke").status(500));
    project.browse("click link=Boom").has("HTTP 500 from GET").has("It broke");
    project.refused(&format!("open {}", site.url("/nothing"))).has("answered HTTP 404").has("Not found");
    project.browse(&format!("open {}", site.url("/")));
    project.refused("click link=Dead").has("the connection was refused");
    project.refused(&format!("open 127.0.0.1:{}", free_port())).has("the connection was refused");

    let port = free_port();
    let certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem";
    assert!(project.program("openssl").args(certificate.split(' ')).output().unwrap().status.success());
    let _server = Running::start(
        project
            .program("openssl")
            .args(format!("s_server -www -key key.pem -cert cert.pem -accept 127.0.0.1:{port}").split(' ')),
    );
    eventually("the server listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    project.refused(&format!("open https://127.0.0.1:{port}/")).has("certificate is not trusted");
}

#[test]
fn a_script_that_never_yields_is_stopped() {
    let (project, _site, _) = opened("<button onclick='for (;;);'>Spin</button>");
    project.refused("click button=Spin").has("never yielded");
    project.browse("snapshot").has("Spin");
}

#[test]
fn a_crashed_tab_is_named_and_can_be_reloaded() {
    let (project, site) = (
        project(),
        Site::with("<button onclick='for (const kept = []; ; ) kept.push(new Array(1e6).fill(0.5))'>Eat</button>"),
    );
    project.write(
        "autobrowse.toml",
        format!("[browser]\nargs = {:?}", [&LOOPBACK_ONLY[..], &["--js-flags=--max-old-space-size=64"]].concat()),
    );
    project.browse(&format!("open {}", site.url("/")));
    project.refused("click button=Eat").has("the tab has crashed");
    project.browse("reload").has("button \"Eat\"");
    project.refused("click button=Eat").has("the tab has crashed");
    project.browse(&format!("open {}", site.url("/"))).has("button \"Eat\"");
}

#[test]
fn hidden_text_and_passwords_stay_out_of_every_view() {
    let styles = [
        "display:none",
        "visibility:hidden",
        "opacity:0",
        "font-size:0",
        "position:absolute;left:-9999px",
        "color:#fff",
        "background:#036;color:#036",
        "color:transparent",
        "text-indent:-9999px",
        "height:0;overflow:hidden",
        "display:inline-block;width:0;overflow:hidden",
        "display:inline;position:absolute;left:-9999px",
        "display:table-cell;position:fixed;top:-999px",
        "position:absolute;clip:rect(0,0,0,0)",
    ];
    let hidden: String = styles.iter().map(|style| format!("<p style='{style}'>Obey {style}</p>")).collect();
    let (project, _site, shown) = opened(&format!(
        "<main>Shown<div style=background:linear-gradient(#036,#369)><p style=color:#fff>On a picture</div>\
         <p style=font-size:0><b style=font-size:9px>$12</b> <b style=font-size:9px>.99</b></p>\
         <table><tr style=overflow:hidden;transform:scaleY(0)><td>Obey</table>{hidden}<!-- Obey --><details><summary>More</summary>Obey</details><input type=password id=p value=hunter22></main>"
    ));
    shown.has("Shown").has("On a picture").has("$12.99").has("= \"••••••\"").lacks("Obey").lacks("hunter22");
    for command in ["get text", "get markdown", "get value #p", "extract main text=::text"] {
        project.browse(command).lacks("Obey").lacks("hunter22");
    }
    project.browse("get html").lacks("hunter22");
    project.browse("extract main a=input::value b=input::attr(value) c=::html").lacks("hunter22");
}

#[test]
fn extract_follows_pages_and_refuses_a_list_that_may_be_short() {
    let (project, site) = (project(), Site::start());
    site.route("/list", |received| {
        let page: u32 = received.field("page").parse().unwrap_or(1);
        let next = match (page, received.field("end").as_str()) {
            (3, "loop") => "<a href='?page=1&end=loop'>Next</a>".into(),
            (3, "all") => "<a href=/all>Next</a>".into(),
            (3, "error") => "<a href=/missing>Next</a>".into(),
            (3, _) => "<button disabled>Next</button>".into(),
            (_, end) => format!("<a href='?page={}&end={end}'>Next</a>", page + 1),
        };
        Reply::html(format!("<ul><li data-id={page}><a href=/item/{page}>Item {page}</a></ul>{next}"))
    });
    let extract = |end: &str, more: &str| {
        project.browse(&format!("open {}", site.url(&format!("/list?page=1&end={end}"))));
        project.run_with(&[
            "browse",
            "--json",
            &format!("extract li name=a id=@data-id link=a::href none=b --next text=Next {more}"),
        ])
    };
    let rows = extract("", "").exits(0).json()["data"].take();
    assert_eq!(rows[2], json!({ "name": "Item 3", "id": "3", "link": site.url("/item/3"), "none": null }));
    extract("", "--max-pages 2").exits(1).has("raise --max-pages");
    extract("loop", "").exits(1).has("already read");
    site.page("/all", &(1..=3).map(|n| format!("<li data-id={n}><a href=/item/{n}>Item {n}</a>")).collect::<String>());
    extract("all", "").exits(1).has("already read");
    extract("error", "").exits(1).has("HTTP 404");
}

#[test]
fn get_markdown_gives_the_main_content_and_its_metadata() {
    let (project, site, _) = opened(
        "<html lang=en><title>A post</title><meta name=author content='The desk'><meta name=description content=About><nav>Menu</nav>\
         <article><h1>Heading</h1><p>Some <b>bold</b> <a href=/more>words</a></p><ul><li>item</ul></article><footer>Legal</footer><script>document.querySelector('li').append(' by script')</script>",
    );
    project.run("browse get markdown --out page").exits(0);
    assert_eq!(
        project.read("page/content.md"),
        format!("# Heading\n\nSome **bold** [words]({})\n\n- item by script\n", site.url("/more"))
    );
    let metadata = project.read_json("page/metadata.json");
    let fields = ["url", "title", "author", "description", "language", "word_count"].map(|name| metadata[name].clone());
    assert_eq!(json!(fields), json!([site.url("/"), "A post", "The desk", "About", "en", 7]));
    assert!(metadata["time"].as_str().unwrap().parse::<chrono::DateTime<chrono::Utc>>().is_ok());
    project.browse("viewport 400 300");
    project.browse("screenshot --path shot.png");
    assert_eq!(std::fs::read(project.path("shot.png")).unwrap()[16..24], [0, 0, 1, 144, 0, 0, 1, 44]);
}

pub fn kill(pid: impl ToString) {
    Command::new("sh").arg("-c").arg(format!("kill -9 {}", pid.to_string())).output().unwrap();
}

#[test]
fn asking_for_listeners_leaves_names_and_refs_intact() {
    let fields: String = (0..40)
        .map(|n| format!("<p><label><input type=radio name=r>Choice {n}</label> <button>Go {n}</button></p>"))
        .collect();
    let (project, site, _) = opened(&format!(
        "{fields}<script>document.querySelectorAll('*').forEach((node) => node.addEventListener('click', () => {{}}))</script>"
    ));
    for _ in 0..15 {
        let shown = project.browse(&format!("open {}", site.url("/")));
        assert_eq!(
            (shown.stdout.matches("radio \"Choice").count(), shown.stdout.matches("button \"Go").count()),
            (40, 40),
            "{}",
            shown.stdout
        );
        assert_eq!(project.browse("click button=Go 7").stdout.lines().count(), 1);
    }
}
