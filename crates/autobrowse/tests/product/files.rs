//! What leaves a page: files, windows and the clipboard.

use autobrowse_testkit::{Project, Reply, Site, Text, eventually};

use crate::{
    drafting::with_job,
    opened, programmed, project,
    replay::{ends, run},
    run_exported,
};

const SIGN_IN: &str = "<form method=post><input name=user><input type=password name=word></form>";
const GET_REPORT: &str = "await page.download('link=Report');";

fn statements() -> Site {
    let site = Site::with("<a href=/may.pdf target=_blank>May</a> <a href=/june.pdf target=_blank>June</a>");
    site.route("/*", |received| Reply::of("application/pdf", format!("%PDF-1.4 {}", received.path)));
    site
}

fn download_both_statements(project: &Project) {
    let site = statements();
    project.browse(&format!("open {}", site.url("/")));
    project.browse("click link=May").has("may.pdf").lacks("Tab 2");
    project.browse("click link=June");
    assert_eq!([project.read("may.pdf"), project.read("june.pdf")], ["%PDF-1.4 /may.pdf", "%PDF-1.4 /june.pdf"]);
    eventually("one tab is left", || project.browse("tab list").stdout.matches("Tab ").count() == 1);
}

#[test]
fn a_pdf_in_a_new_tab_is_downloaded_and_the_list_stays_current() {
    download_both_statements(&project());
}

fn with_pdf_viewer(project: &mut Project) -> &mut Project {
    let browser = ["chromium", "google-chrome-stable"].into_iter().find_map(|name| which::which(name).ok()).unwrap();
    project.set("CHROME_PATH", browser.display())
}

#[test]
fn a_browser_with_a_pdf_viewer_downloads_too() {
    download_both_statements(with_pdf_viewer(&mut project()));
}

#[test]
fn an_exported_script_goes_on_after_a_pdf_in_a_new_tab() {
    let steps = "await page.download('link=May');\nawait page.download('link=June');";
    let site = statements();
    let mut project = programmed(&site, "Get the statements.", steps);
    run_exported(with_pdf_viewer(&mut project), &[]).exits(0);
    assert_eq!(project.read("downloads/june.pdf"), "%PDF-1.4 /june.pdf");
}

fn reports() -> Site {
    let site = Site::with("<a href=/report download=report.csv>Report</a> <a href=/report download>Plain</a>");
    site.reply("/report", Reply::of("text/csv", "a,b")).page("/login", SIGN_IN);
    site
}

#[test]
fn a_download_that_is_the_sign_in_page_fails_and_leaves_no_file() {
    let (site, project) = (reports(), project());
    site.reply("/report", Reply::redirect("/login"));
    project.browse(&format!("open {}", site.url("/")));
    project.refused("click link=Report").has("sign-in page");
    project.refused("click link=Plain").has("sign-in page");
    site.reply("/report", Reply::html(SIGN_IN).header("content-disposition", "attachment"));
    project.refused(&format!("open {}", site.url("/report"))).has("sign-in page");
    assert_eq!(project.files("").len(), 1, "only autobrowse.toml");
}

#[test]
fn a_page_is_kept_only_under_a_name_that_may_be_html() {
    let (project, site, _) = opened("<a href=/t download=t.xls>Sheet</a> <a href=/t download=t.pdf>Print</a>");
    site.page("/t", "<table><tr><td>1</table>");
    project.browse("click link=Sheet");
    project.refused("click link=Print").has("a web page in the file's place");
    project.read("t.xls").has("<table>");
}

#[test]
fn a_program_and_its_export_stop_at_a_download_that_is_the_sign_in_page() {
    let site = reports();
    let mut project = programmed(&site, "Get the report.", GET_REPORT);
    site.reply("/report", Reply::redirect("/login"));
    ends(&run(&project, &[]), "failed", "sign-in page");
    run_exported(&mut project, &[]).exits(1).has("sign-in page");
}

#[test]
fn an_advertisement_does_not_take_a_replay_or_its_export_away() {
    let page = |words: &str| format!("<h1>{words}</h1><button onclick=\"report('{words}')\">Go</button>");
    let site = Site::with(&page("shop"));
    let mut project = programmed(&site, "Go.", "await page.click('button=Go');\nawait page.click('button=Go');");
    site.page("/ad", &page("ad"));
    site.page("/", &(page("shop") + "<script>open('/ad'); onclick = () => open('/ad')</script>"));
    ends(&run(&project, &[]), "ok", "");
    run_exported(&mut project, &[]).exits(0);
    assert_eq!(site.reports(), ["shop"; 4]);
}

#[test]
fn a_window_that_a_page_opens_by_itself_is_told_of_and_not_followed() {
    let (project, site, shown) = opened("<button onclick=report('shop')>Go</button><script>open('/ad')</script>");
    shown.has("opened tab 2 by itself");
    project.browse("click button=Go");
    assert_eq!(site.reports(), ["shop"]);
}

#[test]
fn a_page_may_copy_but_never_reads_the_clipboard() {
    let (project, site, _) = opened(
        "<button onclick=\"navigator.clipboard.writeText('K-77').then(() => report('copied'))\">Copy</button>\
         <button onclick=\"navigator.clipboard.readText().then(report, () => report('denied'))\">Paste</button>",
    );
    for (count, button) in [(1, "Copy"), (2, "Paste")] {
        project.browse(&format!("click button={button}"));
        eventually("the page has reported", || site.reports().len() == count);
    }
    assert_eq!(site.reports(), ["copied", "denied"]);
}

#[test]
fn a_task_with_a_secret_in_its_address_is_refused() {
    let site = Site::with("Staging");
    for address in ["mira:{{password}}@HOST/", "mira:{{word}}@HOST/", "HOST/?key={{password}}"] {
        let address = address.replace("HOST", &format!("127.0.0.1:{}", site.port));
        let source = format!(
            "# Task: Look\n\n## URL\n\nhttp://{address}\n\n## Inputs\n\n- Password: dummy-71\n- Word: dummy-72\n"
        );
        let project = with_job(&source);
        project.run("teach --task job").exits(2).has("never goes into an address");
        assert_eq!(project.files("").iter().filter(|(_, content)| content.contains("dummy-7")).count(), 1);
    }
    assert!(site.log().is_empty());
}
